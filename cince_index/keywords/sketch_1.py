"""Holds the sketch of the first rules, in which every term is hashed and every document has unit length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cince_index.arrays import Floats, Ints, unit
from cince_index.keywords import bm25
from cince_index.keywords.frequencies import Frequencies
from cince_index.keywords.hashing import SHARE_PER_SLOT, hashed_slots
from cince_index.keywords.terms import Terms, flatten, term_counts

_DOCUMENT_IDF_POWER = 0.75  # The query side has the rest, so that a product holds the IDF once.
_LENGTH = 0.7  # in a document's vector, where the meaning has length 1
_USUAL_WIDTH = 768
_TINY_WIDTH = 64


@dataclass(frozen=True)
class FirstSketch:
    """Has the methods of `Sketch`. Its last slot marks a text without keywords."""

    width: int
    frequencies: Frequencies
    mean_norm: float  # of a text's term weights

    @classmethod
    def fit(cls, texts: Sequence[Terms], width: int, prior: Self) -> Self:
        owners, terms = flatten(texts)
        if not len(terms):
            return replace(prior, width=width)
        sketch = cls(width, Frequencies.fit(texts, prior.frequencies), mean_norm=1.0)
        norms = np.sqrt(np.bincount(owners, sketch.document_weights(owners, terms) ** 2, len(texts)))
        return replace(sketch, mean_norm=float(norms.mean()))

    @property
    def keyword_width(self) -> int:
        return self.width

    def document_vectors(self, meanings: Floats, texts: Sequence[Terms]) -> Floats:
        owners, terms = flatten(texts)
        sketches = self._hashed(len(texts), owners, terms, self.document_weights(owners, terms))
        sketches[:, -1] = ~sketches.any(axis=1)
        return unit(np.hstack([meanings, unit(sketches) * np.float32(_LENGTH)]))

    def queries(self, texts: Sequence[Terms], weight: float) -> Floats:
        owners, terms = flatten(texts)
        idfs = self._idfs(terms)
        scales = self.mean_norm / np.sqrt(np.bincount(owners, idfs)[owners])
        sketches = self._hashed(len(texts), owners, terms, idfs ** (1 - _DOCUMENT_IDF_POWER) * scales)
        # A narrow sketch is noisy, and a tiny one little else.
        reliability = math.sqrt(min(self.width / _USUAL_WIDTH, 1)) * min(self.width / _TINY_WIDTH, 1)
        return sketches * np.float32(reliability * weight / _LENGTH)

    def document_weights(self, owners: Ints, terms: Terms) -> Floats:
        saturations = bm25.saturation(term_counts(terms), self.frequencies.relative_lengths(owners, terms))
        return saturations * self._idfs(terms) ** np.float32(_DOCUMENT_IDF_POWER)

    def _idfs(self, terms: Terms) -> Floats:
        return self.frequencies.idfs(self.frequencies.positions(terms))

    def _hashed(self, text_count: int, owners: Ints, terms: Terms, weights: Floats) -> Floats:
        columns, is_positive = np.divmod(hashed_slots(terms, self.width - 1), 2)
        cells = owners[:, None] * self.width + columns
        values = weights[:, None] * np.where(is_positive, SHARE_PER_SLOT, -SHARE_PER_SLOT)
        sums = np.bincount(cells.ravel(), values.ravel(), text_count * self.width)
        return sums.astype(np.float32).reshape(text_count, self.width)
