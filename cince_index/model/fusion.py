"""Joins the encoders' output into the portable vector: first the meaning, then the keyword sketch."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cince_index.arrays import Floats, unit
from cince_index.encoders.encoder_set import Encoded, EncoderSet
from cince_index.errors import InputError
from cince_index.keywords.sketch import SMALLEST_WIDTH, Sketch
from cince_index.model.combiner import Combiner
from cince_index.model.moments import Moments
from cince_index.model.weights import Weights

MAX_DIM = 16_384

_USUAL_DIM = 1024
_USUAL_MEANING_WIDTH = 256  # Meaning gains little past this, while a sketch needs hundreds of columns.
_USUAL_SKETCH_WIDTH = 768
_TINY_SKETCH_WIDTH = 64
_SKETCH_LENGTH = 0.7  # in a document's vector, where the meaning has length 1
_WORDLESS_MEANING = 0.25  # Encoders place blank texts anywhere, so their meaning has only this length.
_SIMILARITY_KEYWORDS = 0.1  # Shared words say less about two sentences than about a query and a document.


@dataclass(frozen=True)
class Fusion:
    """A fusion is all that a fit learned. With no combiner or sketch, it passes one encoder through."""

    dim: int
    combiner: Combiner | None
    sketch: Sketch | None

    @classmethod
    def fit(
        cls,
        encoders: EncoderSet,
        documents: Encoded,
        queries: Encoded,
        dim: int | None,
        *,
        prior_moments: Moments | None,
        prior_sketch: Sketch | None,
    ) -> Self:
        meaning_width, sketch_width = divide_width(encoders, dim)
        combiner = None
        if meaning_width:
            views = encoders.split(documents.views)
            query_views = encoders.split(queries.views)
            combiner = Combiner.fit(views, meaning_width, query_views=query_views, prior=prior_moments)
            combiner = combiner.sharpened(documents.views)
        sketch = Sketch.fit(documents.terms, sketch_width, prior_sketch) if sketch_width else None
        return cls(meaning_width + sketch_width, combiner, sketch)

    @property
    def is_passthrough(self) -> bool:
        return not (self.combiner or self.sketch)

    @property
    def meaning_width(self) -> int:
        return self.dim - self.sketch.width if self.sketch else self.dim

    def document_vectors(self, documents: Encoded) -> Floats:
        """Return (n, dim) unit vectors."""
        meanings = self.document_meanings(documents)
        if not self.sketch:
            return meanings
        sketches = self.sketch.documents(documents.terms) * np.float32(_SKETCH_LENGTH)
        return unit(np.hstack([meanings, sketches]))

    def query_vectors(self, queries: Encoded, weights: Weights) -> Floats:
        """Return (n, dim) unit vectors."""
        return self.with_query_sketches(self.query_meanings(queries, weights), queries, weights)

    def document_meanings(self, documents: Encoded) -> Floats:
        """Return (n, meaning_width) vectors, each at most 1 long."""
        if not self.combiner:
            return documents.views
        meanings = unit(self.combiner.centred(documents.views) @ self.combiner.projection)
        if self.sketch:
            is_wordless = [len(terms) == 0 for terms in documents.terms]
            meanings[is_wordless] *= _WORDLESS_MEANING
        return meanings

    def query_meanings(self, queries: Encoded, weights: Weights) -> Floats:
        """Return (n, meaning_width) unit vectors, or zeros for a query that no dense encoder read."""
        if not self.combiner:
            return queries.views
        centred = self.combiner.centred(queries.views, queries=True, weights=weights.encoders)
        return unit(centred @ self.combiner.projection)

    def with_query_sketches(self, meanings: Floats, queries: Encoded, weights: Weights) -> Floats:
        """Complete the `query_meanings` of these queries to their `query_vectors`."""
        if not self.sketch:
            return meanings
        scale = _reliability(self.sketch) * weights.sketch / _SKETCH_LENGTH
        sketches = self.sketch.queries(queries.terms) * np.float32(scale)
        sketches[:, -1] = ~(meanings.any(axis=1) | sketches.any(axis=1))
        return unit(np.hstack([meanings, sketches]))

    def meanings_of(self, vectors: Floats) -> Floats:
        """Recover `document_meanings` from `document_vectors`."""
        meanings, sketches = self._split(vectors)
        if not self.sketch:
            return meanings
        scales = _SKETCH_LENGTH / np.sqrt(np.vecdot(sketches, sketches))
        return np.asarray(meanings * scales[:, None])

    def for_similarity(self, vectors: Floats) -> Floats:
        """Weigh `document_vectors` anew, so that the cosine of two says how alike their texts are."""
        meanings, sketches = self._split(vectors)
        if self.combiner:
            meanings = meanings / self.combiner.gains
        sketches = unit(sketches) * np.float32(math.sqrt(_SIMILARITY_KEYWORDS))
        return unit(np.hstack([unit(meanings), sketches]))

    def _split(self, vectors: Floats) -> tuple[Floats, Floats]:
        return vectors[:, : self.meaning_width], vectors[:, self.meaning_width :]


def divide_width(encoders: EncoderSet, dim: int | None) -> tuple[int, int]:
    """Return the widths of the meaning and of the sketch, or refuse a `dim` that can't be had."""
    total_width = sum(encoders.widths)
    if dim is None:
        dim = _default_dim(encoders)
    least = SMALLEST_WIDTH + 1 if encoders.keywords else 1
    most = MAX_DIM if encoders.keywords else total_width
    if not isinstance(dim, int | np.integer) or not least <= dim <= most:
        raise InputError(
            f"dim={dim!r} isn't possible with these encoders: it must be from {least} to {most}."
        )
    dim = int(dim)
    if not encoders.keywords:
        return dim, 0
    wanted_meaning = max(_USUAL_MEANING_WIDTH, dim - _USUAL_SKETCH_WIDTH)
    least_sketch = max(dim // 16, SMALLEST_WIDTH)
    meaning_width = min(wanted_meaning, total_width, dim - least_sketch)
    return meaning_width, dim - meaning_width


def _default_dim(encoders: EncoderSet) -> int:
    widest = max(encoders.widths, default=0)
    if not encoders.keywords:
        return widest
    return _USUAL_DIM if widest <= _USUAL_SKETCH_WIDTH else widest + _USUAL_SKETCH_WIDTH


def _reliability(sketch: Sketch) -> float:
    """Say from 0 to 1 how far to trust a sketch: a narrow one is noisy, and a tiny one little else."""
    narrowness = math.sqrt(min(sketch.width / _USUAL_SKETCH_WIDTH, 1))
    return narrowness * min(sketch.width / _TINY_SKETCH_WIDTH, 1)
