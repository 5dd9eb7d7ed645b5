"""Keywords as a short dense vector whose dot products estimate BM25."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cince_index.arrays import Floats, Ints, unit
from cince_index.keywords.terms import (
    Terms,
    flatten,
    inverse_frequency,
    saturation,
    term_counts,
    term_hashes,
)

SMALLEST_WIDTH = 5

# Each term has one signed slot in each quarter of the sketch, picked by its hash times one of these.
_MIXERS = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F], np.uint64
)
_DOCUMENT_SHARE = 0.75  # of the power of a term's rarity. The query side has the rest.
_PRIOR_TEXTS = 100  # How many of the user's texts the general frequencies are worth.


@dataclass(frozen=True)
class Sketch:
    """The last slot marks a text without keywords. A term that no fitted text had counts as the rarest."""

    width: int
    hashes: Terms  # Sorted.
    shares: Floats  # of the texts that have each term
    texts: float
    mean_length: float
    mean_norm: float

    @classmethod
    def fit(cls, texts: Sequence[Terms], width: int, prior: Self | None) -> Self:
        owners, found = flatten(texts)
        if prior and not len(found):
            return replace(prior, width=width)
        hashes, weights = term_hashes(found), np.ones(len(found))
        seen = worth = float(len(texts))
        if prior:
            hashes, weights = np.append(hashes, prior.hashes), np.append(weights, prior.shares * _PRIOR_TEXTS)
            worth += _PRIOR_TEXTS
            seen += prior.texts * _PRIOR_TEXTS / worth
        hashes, places = np.unique(hashes, return_inverse=True)
        shares = (np.bincount(places, weights) / worth).astype(np.float32)
        sketch = cls(width, hashes, shares, seen, float(term_counts(found).sum()) / len(texts), 1.0)
        norms = np.sqrt(np.bincount(owners, sketch._document_weights(owners, found) ** 2, len(texts)))
        return replace(sketch, mean_norm=float(norms.mean()))

    def documents(self, texts: Sequence[Terms]) -> Floats:
        """(n, width) unit vectors."""
        owners, found = flatten(texts)
        sketches = self._spread(len(texts), owners, found, self._document_weights(owners, found))
        sketches[:, -1] = ~sketches.any(axis=1)
        return unit(sketches)

    def queries(self, texts: Sequence[Terms]) -> Floats:
        """(n, width). Its dot product with a document is about its BM25 / sqrt(the query's total rarity)."""
        owners, found = flatten(texts)
        rarities = self._rarities(found)
        scales = self.mean_norm / np.sqrt(np.bincount(owners, rarities)[owners])
        return self._spread(len(texts), owners, found, rarities ** (1 - _DOCUMENT_SHARE) * scales)

    def _rarities(self, found: Terms) -> Floats:
        hashes = term_hashes(found)
        places = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        shares = np.where(self.hashes[places] == hashes, self.shares[places], 0)
        return inverse_frequency(shares * self.texts, self.texts).astype(np.float32)

    def _document_weights(self, owners: Ints, found: Terms) -> Floats:
        counts = term_counts(found)
        lengths = np.bincount(owners, counts)[owners].astype(np.float32) / np.float32(self.mean_length)
        return saturation(counts, lengths) * self._rarities(found) ** np.float32(_DOCUMENT_SHARE)

    def _spread(self, count: int, owners: Ints, found: Terms, weights: Floats) -> Floats:
        mixed = ((term_hashes(found)[:, None] * _MIXERS) >> np.uint64(40)).astype(np.int64)
        edges = np.arange(5) * (self.width - 1) // 4
        slots = owners[:, None] * self.width + edges[:-1] + (mixed >> 1) % np.diff(edges)
        values = weights[:, None] * ((mixed & 1) - 0.5)
        sums = np.bincount(slots.ravel(), values.ravel(), count * self.width)
        return sums.astype(np.float32).reshape(count, self.width)
