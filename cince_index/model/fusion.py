"""Joins the encoders' output into the portable vector: first the meaning, then the keyword sketch."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cince_index.arrays import Floats, unit
from cince_index.encoders.encoded import Encoded, PartViews
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.errors import InputError
from cince_index.keywords.rules import FIRST_RULES
from cince_index.keywords.sketch import SMALLEST_WIDTH, USUAL_WIDTH, Sketch
from cince_index.keywords.sketch_1 import FirstSketch
from cince_index.model.combiner import Combiner
from cince_index.model.moments import Moments
from cince_index.model.weights import Weights

MAX_DIM = 16_384

_USUAL_DIM = 1024
_USUAL_MEANING_WIDTH = 256  # Meaning gains little past this, while a sketch needs hundreds of columns.
_NARROW_MEANING_SHARE = 0.375  # of a `dim` that has no room for the usual meaning and a useful sketch
_NARROWEST_MEANING = 128
_WORDLESS_MEANING = 0.25  # Encoders place blank texts anywhere, so their meaning has only this length.
_SIMILARITY_KEYWORDS = 0.1  # Shared words say less about two sentences than about a query and a document.
_LOOKUP_KEYWORDS = 0.02


@dataclass(frozen=True)
class Fusion:
    """A fusion is all that a fit learned. With no combiner or sketch, it passes one encoder through."""

    dim: int
    combiner: Combiner | None
    sketch: Sketch | FirstSketch | None

    @classmethod
    def fit(
        cls,
        encoders: EncoderSet,
        documents: Encoded,
        queries: Encoded,
        dim: int | None,
        *,
        prior_moments: Moments | None,
        prior_sketch: Sketch | FirstSketch,
    ) -> Self:
        meaning_width, sketch_width = divide_width(encoders, dim)
        combiner = None
        if meaning_width:
            views = encoders.split(documents.views)
            query_views = encoders.split(queries.views)
            combiner = Combiner.fit(views, meaning_width, query_views=query_views, prior=prior_moments)
            combiner = combiner.sharpened(documents.views)
        dense = cls(meaning_width, combiner, sketch=None)
        if not sketch_width:
            return dense
        sketch: Sketch | FirstSketch
        if isinstance(prior_sketch, FirstSketch):
            sketch = FirstSketch.fit(documents.terms, sketch_width, prior_sketch)
        else:
            sketch = Sketch.fit(
                documents.terms, dense.document_meanings(documents), sketch_width, prior_sketch
            )
        return cls(meaning_width + sketch_width, combiner, sketch)

    @property
    def is_passthrough(self) -> bool:
        return not (self.combiner or self.sketch)

    @property
    def meaning_width(self) -> int:
        return self.dim - self.sketch.width if self.sketch else self.dim

    @property
    def filler_width(self) -> int:
        return self.sketch.width - self.sketch.keyword_width if self.sketch else 0

    def document_vectors(self, documents: Encoded) -> Floats:
        """Return (n, dim) unit vectors."""
        return self.with_document_sketches(self.document_meanings(documents), documents)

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

    def part_meanings(self, parts: PartViews) -> Floats:
        """Return (len(parts), meaning_width) unit vectors, or zeros for a part that no encoder read."""
        assert self.combiner  # Only a model with dense encoders and keywords makes parts.
        return unit(self.combiner.centred(parts.astype(np.float32)) @ self.combiner.projection)

    def query_meanings(self, queries: Encoded, weights: Weights) -> Floats:
        """Return (n, meaning_width) unit vectors, or zeros for a query that no dense encoder read."""
        if not self.combiner:
            return queries.views
        centred = self.combiner.centred(queries.views, queries=True, weights=weights.encoders)
        return unit(centred @ self.combiner.projection)

    def with_document_sketches(self, meanings: Floats, documents: Encoded) -> Floats:
        """Complete the `document_meanings` of these documents to their `document_vectors`."""
        return self.sketch.document_vectors(meanings, documents.terms) if self.sketch else meanings

    def with_query_sketches(self, meanings: Floats, queries: Encoded, weights: Weights) -> Floats:
        """Complete the `query_meanings` of these queries to their `query_vectors`."""
        if not self.sketch:
            return meanings
        sketches = self.sketch.queries(queries.terms, weights.sketch)
        sketches[:, -1] = ~(meanings.any(axis=1) | sketches.any(axis=1))
        return unit(np.hstack([meanings, sketches]))

    def for_similarity(self, vectors: Floats) -> Floats:
        """Weigh `document_vectors` anew, so that the cosine of two says how alike their texts are."""
        return self._reweighed(vectors, self.combiner.gains if self.combiner else 1, _SIMILARITY_KEYWORDS)

    def for_lookup(self, vectors: Floats) -> Floats:
        """Make queries of `document_vectors`, which rank other documents much as `for_similarity` does."""
        return self._reweighed(vectors, 1, _LOOKUP_KEYWORDS)

    def _reweighed(self, vectors: Floats, gains: Floats | int, keyword_weight: float) -> Floats:
        meanings = unit(vectors[:, : self.meaning_width] / gains)
        if not self.sketch:
            return meanings
        sketches = vectors[:, self.meaning_width :].copy()
        has_content = vectors[:, : self.meaning_width + self.sketch.keyword_width].any(axis=1)
        sketches[has_content, self.sketch.keyword_width :] = 0  # The filler says nothing about a text.
        return unit(np.hstack([meanings, unit(sketches) * np.float32(math.sqrt(keyword_weight))]))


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
    wanted_meaning = max(_USUAL_MEANING_WIDTH, dim - USUAL_WIDTH)
    if encoders.rules != FIRST_RULES and dim < _USUAL_DIM:
        wanted_meaning = min(wanted_meaning, max(int(_NARROW_MEANING_SHARE * dim), _NARROWEST_MEANING))
    least_sketch = max(dim // 16, SMALLEST_WIDTH)
    meaning_width = min(wanted_meaning, total_width, dim - least_sketch)
    return meaning_width, dim - meaning_width


def _default_dim(encoders: EncoderSet) -> int:
    widest = max(encoders.widths, default=0)
    if not encoders.keywords:
        return widest
    return _USUAL_DIM if widest <= USUAL_WIDTH else widest + USUAL_WIDTH
