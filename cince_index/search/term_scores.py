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

_ENOUGH_RECORDS = 20  # Fewer say little about how rare a word is, so general English makes up the rest.

Scores = NDArray[np.float64]


class RowScores(NamedTuple):
    """Gives some sorted rows a score each. All others have 0."""

    rows: Ints
    scores: Scores

    def at(self, rows: Ints) -> Scores:
        if not len(self.rows):
            return np.zeros(len(rows))
        places = np.minimum(self.rows.searchsorted(rows), len(self.rows) - 1)
        return np.where(self.rows[places] == rows, self.scores[places], 0)


class TermScores(NamedTuple):
    """Each position stands for one of the query's terms in one row. A row's scores add up to at most 1."""

    terms: Ints  # Positions among the query's distinct terms.
    rows: Ints
    scores: Scores

    def by_row(self) -> RowScores:
        order = np.argsort(self.rows, kind="stable")  # This is quick, as each term's rows are in order.
        rows = self.rows[order]
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        return RowScores(rows[starts], np.add.reduceat(self.scores[order], starts))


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
