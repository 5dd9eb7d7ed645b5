"""From the encoders' output to one vector: the canonical part ("meaning"), then the keyword sketch."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cince_index.arrays import Floats, unit
from cince_index.encoders.encoder_set import Encoded, EncoderSet
from cince_index.errors import InputError
from cince_index.keywords.sketch import SMALLEST_WIDTH, Sketch
from cince_index.model.combiner import Combiner, Moments
from cince_index.texts import Role

MAX_DIM = 16_384

_FULL_SKETCH = 768
_SKETCH_LENGTH = 0.7  # in a document's vector, where the meaning has length 1
_WORDLESS_MEANING = 0.25  # Encoders place blank texts anywhere, so their meaning has only this length.
_SIMILARITY_KEYWORDS = 0.1  # Shared words say less about two sentences than about a query and a document.


@dataclass(frozen=True)
class Weights:
    """How much each part of a query counts. Documents' vectors don't depend on these."""

    encoders: tuple[float, ...]  # One per dense encoder.
    sketch: float = 0.09
    keywords: float = 0.9  # Exact keywords and feedback, in `Index.search`. The cosine counts 1.
    feedback: float = 0.8

    def __post_init__(self) -> None:
        if not all(
            0 <= weight < math.inf for weight in (*self.encoders, self.sketch, self.keywords, self.feedback)
        ):
            raise InputError(f"Weights must be finite and not negative: {self}.")


@dataclass(frozen=True)
class Fusion:
    """With neither a combiner nor a sketch, it passes one encoder's unit vectors through."""

    dim: int
    combiner: Combiner | None
    sketch: Sketch | None
    weights: Weights

    @classmethod
    def fit(
        cls,
        encoders: EncoderSet,
        documents: Encoded,
        queries: Encoded,
        dim: int | None,
        priors: tuple[Moments | None, Sketch | None],
    ) -> Self:
        meaning_width, sketch_width = divide_width(encoders, dim)
        combiner = None
        if meaning_width:
            views, query_views = encoders.split(documents.views), encoders.split(queries.views)
            combiner = Combiner.fit(views, meaning_width, query_views=query_views, prior=priors[0])
            combiner = combiner.sharpened(documents.views)
        sketch = Sketch.fit(documents.terms, sketch_width, priors[1]) if sketch_width else None
        return cls(meaning_width + sketch_width, combiner, sketch, Weights((1.0,) * len(encoders.dense)))

    @property
    def meaning_width(self) -> int:
        return self.dim - (self.sketch.width if self.sketch else 0)

    def vectors(self, encoded: Encoded, role: Role) -> Floats:
        """(n, dim) unit vectors."""
        meaning = self.meaning(encoded, role)
        if not self.sketch:
            return meaning
        if role == "document":
            keywords = self.sketch.documents(encoded.terms) * np.float32(_SKETCH_LENGTH)
        else:
            width = self.sketch.width  # A narrow sketch is noisy, and a very narrow one little else.
            trust = math.sqrt(min(width / _FULL_SKETCH, 1)) * min(width / 64, 1)
            keywords = self.sketch.queries(encoded.terms) * np.float32(
                trust * self.weights.sketch / _SKETCH_LENGTH
            )
            keywords[:, -1] = ~(meaning.any(axis=1) | keywords.any(axis=1))
        return unit(np.hstack([meaning, keywords]))

    def meaning(self, encoded: Encoded, role: Role) -> Floats:
        """(n, meaning_width), at most 1 long."""
        if not self.combiner:
            return encoded.views
        weights = self.weights.encoders if role == "query" else 1
        centred = self.combiner.centred(encoded.views, queries=role == "query", weights=weights)
        meaning = unit(centred @ self.combiner.projection)
        if self.sketch and role == "document":
            meaning[[not len(terms) for terms in encoded.terms]] *= _WORDLESS_MEANING
        return meaning

    def meaning_of(self, documents: Floats) -> Floats:
        """`meaning` again, from documents' vectors."""
        meaning, keywords = documents[:, : self.meaning_width], documents[:, self.meaning_width :]
        if not self.sketch:
            return meaning
        scaled: Floats = meaning * (_SKETCH_LENGTH / np.linalg.norm(keywords, axis=1, keepdims=True))
        return scaled

    def for_similarity(self, documents: Floats) -> Floats:
        """Documents' vectors, weighted so that their cosine says how alike two texts are."""
        meaning, keywords = documents[:, : self.meaning_width], documents[:, self.meaning_width :]
        if self.combiner:
            meaning = meaning / self.combiner.gains
        return unit(np.hstack([unit(meaning), unit(keywords) * np.float32(math.sqrt(_SIMILARITY_KEYWORDS))]))


def divide_width(encoders: EncoderSet, dim: int | None) -> tuple[int, int]:
    """The widths of the meaning and of the sketch."""
    widest, total = max(encoders.widths, default=0), sum(encoders.widths)
    if dim is None:
        dim = widest if not encoders.keywords else 1024 if widest <= 768 else widest + _FULL_SKETCH
    least, most = (SMALLEST_WIDTH + 1, MAX_DIM) if encoders.keywords else (1, total)
    if not isinstance(dim, int | np.integer) or not least <= dim <= most:
        raise InputError(
            f"dim={dim!r} isn't possible with these encoders: it must be from {least} to {most}."
        )
    dim = int(dim)
    if not encoders.keywords:
        return dim, 0
    # Meaning gains little past 256 columns, while a sketch needs hundreds to be of much use.
    wanted = max(256, dim - _FULL_SKETCH)
    meaning = min(wanted, total, dim - max(dim // 16, SMALLEST_WIDTH))
    return meaning, dim - meaning
