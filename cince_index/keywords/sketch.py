"""Hashes a text's terms into a short dense vector, the sketch, whose dot products estimate BM25."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cince_index.arrays import Floats, Ints, unit
from cince_index.keywords import bm25
from cince_index.keywords.terms import Terms, flatten, term_counts, term_hashes

SMALLEST_WIDTH = 5

# Each term has one signed slot in each quarter of the sketch, picked by its hash times one of these.
_MULTIPLIERS = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F], np.uint64
)
_DOCUMENT_IDF_POWER = 0.75  # The query side has the rest, so that a product holds the IDF once.
_PRIOR_TEXTS = 100  # How many of the user's texts the general frequencies are worth.


@dataclass(frozen=True)
class Sketch:
    """The last slot marks a text without keywords. A term that no fitted text had gets the highest IDF."""

    width: int
    hashes: Terms  # of the fitted texts' terms, sorted
    shares: Floats  # of the fitted texts that have each of those terms
    texts: float  # The number of texts that the shares stand for.
    mean_length: float  # of a text, in terms
    mean_norm: float  # of a text's term weights

    @classmethod
    def fit(cls, texts: Sequence[Terms], width: int, prior: Self | None) -> Self:
        """Count the texts that have each term, and shrink those frequencies towards the `prior`'s."""
        owners, terms = flatten(texts)
        if prior and not len(terms):
            return replace(prior, width=width)
        hashes = term_hashes(terms)
        frequencies = np.ones(len(terms))
        total = float(len(texts))
        text_count = float(len(texts))
        if prior:
            hashes = np.append(hashes, prior.hashes)
            frequencies = np.append(frequencies, prior.shares * _PRIOR_TEXTS)
            total += _PRIOR_TEXTS
            text_count += prior.texts * _PRIOR_TEXTS / total
        hashes, positions = np.unique(hashes, return_inverse=True)
        shares = (np.bincount(positions, frequencies) / total).astype(np.float32)
        mean_length = float(term_counts(terms).sum()) / len(texts)
        sketch = cls(width, hashes, shares, text_count, mean_length, mean_norm=1.0)
        norms = np.sqrt(np.bincount(owners, sketch.document_weights(owners, terms) ** 2, len(texts)))
        return replace(sketch, mean_norm=float(norms.mean()))

    def documents(self, texts: Sequence[Terms]) -> Floats:
        """Return (n, width) unit vectors."""
        owners, terms = flatten(texts)
        sketches = self._hashed(len(texts), owners, terms, self.document_weights(owners, terms))
        sketches[:, -1] = ~sketches.any(axis=1)
        return unit(sketches)

    def queries(self, texts: Sequence[Terms]) -> Floats:
        """Return (n, width) vectors. A dot product with a document is about BM25 / sqrt(the sum of IDFs)."""
        owners, terms = flatten(texts)
        idfs = self._idfs(terms)
        scales = self.mean_norm / np.sqrt(np.bincount(owners, idfs)[owners])
        return self._hashed(len(texts), owners, terms, idfs ** (1 - _DOCUMENT_IDF_POWER) * scales)

    def document_weights(self, owners: Ints, terms: Terms) -> Floats:
        """Weigh each of the flattened terms of some documents."""
        counts = term_counts(terms)
        lengths = np.bincount(owners, counts)[owners].astype(np.float32)
        saturations = bm25.saturation(counts, lengths / np.float32(self.mean_length))
        return saturations * self._idfs(terms) ** np.float32(_DOCUMENT_IDF_POWER)

    def _idfs(self, terms: Terms) -> Floats:
        hashes = term_hashes(terms)
        positions = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        shares = np.where(self.hashes[positions] == hashes, self.shares[positions], 0)
        return bm25.idf(shares * self.texts, self.texts).astype(np.float32)

    def _hashed(self, text_count: int, owners: Ints, terms: Terms, weights: Floats) -> Floats:
        """Add each term's weight to its four slots, halved so that the term's length is its weight."""
        bits = ((term_hashes(terms)[:, None] * _MULTIPLIERS) >> np.uint64(40)).astype(np.int64)
        quarter_edges = np.arange(5) * (self.width - 1) // 4
        slots = quarter_edges[:-1] + (bits >> 1) % np.diff(quarter_edges)
        signed_halves = (bits & 1) - 0.5
        cells = owners[:, None] * self.width + slots
        values = weights[:, None] * signed_halves
        sums = np.bincount(cells.ravel(), values.ravel(), text_count * self.width)
        return sums.astype(np.float32).reshape(text_count, self.width)
