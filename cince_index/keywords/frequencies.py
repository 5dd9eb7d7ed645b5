"""Learns how common each term is, which is all that BM25 needs to know of a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cince_index.arrays import Floats, Ints
from cince_index.keywords import bm25
from cince_index.keywords.terms import Terms, flatten, term_counts, term_hashes

PRIOR_TEXTS = 100  # How many of the user's texts the general statistics are worth.


@dataclass(frozen=True)
class Frequencies:
    """A term that no fitted text had gets the highest IDF."""

    hashes: Terms  # of the fitted texts' terms, sorted
    shares: Floats  # of the fitted texts that have each of those terms
    texts: float  # The number of texts that the shares stand for.
    mean_length: float  # of a text, in terms

    @classmethod
    def fit(cls, texts: Sequence[Terms], prior: Self | None) -> Self:
        """Count the texts that have each term, and shrink those frequencies towards the `prior`'s."""
        _, terms = flatten(texts)
        if prior and not len(terms):
            return prior
        hashes = term_hashes(terms)
        frequencies = np.ones(len(terms))
        total = float(len(texts))
        text_count = float(len(texts))
        if prior:
            hashes = np.append(hashes, prior.hashes)
            frequencies = np.append(frequencies, prior.shares * PRIOR_TEXTS)
            total += PRIOR_TEXTS
            text_count += prior.texts * PRIOR_TEXTS / total
        hashes, positions = np.unique(hashes, return_inverse=True)
        shares = (np.bincount(positions, frequencies) / total).astype(np.float32)
        mean_length = float(term_counts(terms).sum()) / len(texts)
        return cls(hashes, shares, text_count, mean_length)

    def positions(self, terms: Terms) -> Ints:
        """Return where each term stands in `hashes`, or -1 for an unknown one."""
        hashes = term_hashes(terms)
        positions = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        return np.where(self.hashes[positions] == hashes, positions, -1)

    def shares_at(self, positions: Ints) -> Floats:
        """Return the share of texts that have each of the terms at these `positions`."""
        return np.where(positions >= 0, self.shares[positions], 0)

    def idfs(self, positions: Ints) -> Floats:
        """Return the IDF of the terms at these `positions`."""
        return bm25.idf(self.shares_at(positions) * self.texts, self.texts).astype(np.float32)

    def relative_lengths(self, owners: Ints, terms: Terms) -> Floats:
        """Return, for each of some flattened terms, the length of its text over the mean length."""
        lengths = np.bincount(owners, term_counts(terms))[owners].astype(np.float32)
        return lengths / np.float32(self.mean_length)
