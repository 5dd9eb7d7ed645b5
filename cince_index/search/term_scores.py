"""Computes BM25 from the statistics of the records that a call may see, and of no others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Ints
from cince_index.keywords import bm25
from cince_index.keywords.rules import FIRST_RULES
from cince_index.keywords.terms import Terms
from cince_index.model import general
from cince_index.store.cache.snapshot import Snapshot

_ENOUGH_RECORDS = 100  # Fewer say little about how rare a word is, so general English makes up the rest.

Scores = NDArray[np.float64]


class TermScores(NamedTuple):
    """Each position stands for one of the query's terms in one row. A row's scores add up to at most 1."""

    terms: Ints  # Positions among the query's distinct terms.
    rows: Ints
    scores: Scores

    def by_row(self, row_count: int) -> Scores:
        return np.bincount(self.rows, self.scores, row_count).astype(np.float64, copy=False)

    def at(self, rows: Ints) -> Scores:
        """Return `by_row` for some sorted rows. It is quicker if the scores are few."""
        if not len(rows):
            return np.empty(0)
        places = np.minimum(np.searchsorted(rows, self.rows), len(rows) - 1)
        return np.bincount(places, self.scores * (rows[places] == self.rows), len(rows)).astype(np.float64)


NO_SCORES = TermScores(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


def bm25_scores(snapshot: Snapshot, hashes: Terms, rules: int) -> tuple[TermScores, Scores]:
    """Return BM25 term by term, and each term's share of the query's IDFs."""
    terms, rows, counts, lengths = snapshot.occurrences(hashes)
    idfs = _idfs(hashes, np.bincount(terms, minlength=len(hashes)), snapshot.size, rules)
    shares = idfs / idfs.sum()
    strengths = bm25.strength(counts, lengths / np.float32(snapshot.mean_length), rules)
    return TermScores(terms, rows, shares[terms] * strengths), shares


def _idfs(hashes: Terms, frequencies: Ints, record_count: int, rules: int) -> Scores:
    if record_count >= _ENOUGH_RECORDS or rules == FIRST_RULES:
        return bm25.idf(frequencies, record_count)
    english = general.prior_sketch(rules).frequencies
    general_frequencies = english.shares_at(english.positions(hashes)) * (_ENOUGH_RECORDS - record_count)
    return bm25.idf(frequencies + general_frequencies, _ENOUGH_RECORDS)
