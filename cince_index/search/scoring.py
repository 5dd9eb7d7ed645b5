"""Finds a query's candidates, and gives each a similarity from -1 to 1, from which its score comes."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, Mask
from cince_index.encoders.encoder_set import Encoded
from cince_index.keywords import bm25
from cince_index.keywords.terms import Terms, term_hashes
from cince_index.store.snapshot import Snapshot
from cince_index.store.store import Reader
from cince_index.store.vectors import RowVectors

Similarities = NDArray[np.floating]

_FEEDBACK_RECORDS = 3
_PRESENCE = 0.3  # The least that a match is worth, as in BM25+: one mention in a long text is still found.


class Scorer(ABC):
    """Scores records for one query. A record's similarity doesn't depend on how many hits are wanted."""

    first_count: int  # How many of the best records `first_candidates` can be trusted to hold.

    def __init__(self, reader: Reader, allowed: Mask | None) -> None:
        self.reader = reader
        self.allowed = allowed

    @cached_property
    def first_candidates(self) -> RowVectors:
        return self.candidates(self.first_count, self.allowed)

    def candidates(self, count: int, allowed: Mask | None) -> RowVectors:
        """Return allowed rows that should hold the best `count`. In an exact snapshot, that is all."""
        snapshot = self.reader.snapshot
        rows = snapshot.live_rows(allowed) if snapshot.exact else self._shortlist(count, allowed)
        return snapshot.vectors(self.reader.tables, rows)

    @abstractmethod
    def similarities(self, candidates: RowVectors) -> Similarities: ...

    @abstractmethod
    def _shortlist(self, count: int, allowed: Mask | None) -> Ints: ...


class VectorScorer(Scorer):
    """The similarity is the cosine of the portable vectors, as in any other store."""

    first_count = 10

    def __init__(self, reader: Reader, vector: Floats, allowed: Mask | None) -> None:
        super().__init__(reader, allowed)
        self._vector = vector

    def similarities(self, candidates: RowVectors) -> Similarities:
        return candidates.dot(self._vector)

    def _shortlist(self, count: int, allowed: Mask | None) -> Ints:
        return self.reader.snapshot.nearest_rows(self._vector, count, allowed)


class HybridScorer(Scorer):
    """The similarity is a weighted mean of three parts, each at most 1: meaning, BM25 and feedback."""

    first_count = 32

    def __init__(self, reader: Reader, query: Encoded, allowed: Mask | None) -> None:
        super().__init__(reader, allowed)
        self._query = query
        self._fusion = reader.model.fusion
        self._weights = reader.model.weights
        self.meaning = self._fusion.query_meanings(query, self._weights)[0]
        self.term_scores = term_scores(reader.snapshot, query.terms[0])
        row_count = len(reader.snapshot.alive)
        sums = np.bincount(self.term_scores.rows, self.term_scores.scores, row_count)
        self._bm25 = sums.astype(np.float64, copy=False)
        if self.meaning.any():
            self.feedback = self._feedback()
            self.total_weight = 1 + self._weights.keywords + self._weights.feedback
        else:  # No dense encoder read the query, so keywords are all that there is.
            self.feedback = np.zeros_like(self.meaning)
            self.total_weight = self._weights.keywords or 1

    def similarities(self, candidates: RowVectors) -> Similarities:
        expanded = self.meaning + self._weights.feedback * self.feedback
        return self._weighted_sum(candidates, expanded) / self.total_weight

    def _weighted_sum(self, candidates: RowVectors, meaning: Floats) -> Similarities:
        return candidates.meanings_dot(meaning) + self._weights.keywords * self._bm25[candidates.rows]

    def _feedback(self) -> Floats:
        """Average the meanings of the best records by the other two parts (pseudo-relevance feedback)."""
        candidates = self.first_candidates
        first_pass = self._weighted_sum(candidates, self.meaning)
        best = np.sort(top_positions(first_pass, _FEEDBACK_RECORDS))
        meanings = candidates.subset(candidates.rows[best]).meanings()
        # Each record counts as far as it matched, so a query that matches nothing gets next to no feedback.
        shares = first_pass[best].clip(0, 1) / _FEEDBACK_RECORDS
        return np.asarray(shares @ meanings, dtype=np.float32)

    def _shortlist(self, count: int, allowed: Mask | None) -> Ints:
        """Take twice `count` by the portable vector, and as many by BM25."""
        by_vector = self.reader.snapshot.nearest_rows(self._vector, 2 * count, allowed)
        has_keywords = self._bm25 > 0
        matching = np.flatnonzero(has_keywords if allowed is None else has_keywords & allowed)
        by_keywords = matching[top_positions(self._bm25[matching], 2 * count)]
        return np.union1d(by_vector, by_keywords)

    @cached_property
    def _vector(self) -> Floats:
        [vector] = self._fusion.with_query_sketches(self.meaning[None], self._query, self._weights)
        return np.asarray(vector)


def query_scorer(reader: Reader, query: Encoded, allowed: Mask | None, *, vector_only: bool) -> Scorer:
    """Choose how to score one encoded query: with exact keywords and feedback, if the model has keywords."""
    model = reader.model
    if model.encoders.keywords and not vector_only:
        return HybridScorer(reader, query, allowed)
    return VectorScorer(reader, model.fusion.query_vectors(query, model.weights)[0], allowed)


class TermScores(NamedTuple):
    """Each position stands for one of the query's terms in one row. A row's scores add up to less than 1."""

    terms: Ints  # Positions among the query's terms.
    rows: Ints
    scores: NDArray[np.float64]


def term_scores(snapshot: Snapshot, query: Terms) -> TermScores:
    """Compute BM25 term by term, divided by the sum of the query's IDFs."""
    terms, rows, counts = snapshot.occurrences(term_hashes(query))
    idfs = bm25.idf(np.bincount(terms, minlength=len(query)), snapshot.write.size)
    strengths = _PRESENCE + (1 - _PRESENCE) * bm25.saturation(counts, snapshot.relative_lengths[rows])
    return TermScores(terms, rows, idfs[terms] / idfs.sum() * strengths)


def top_positions(values: Similarities, count: int) -> Ints:
    """Return the positions of the `count` largest values, largest first. A tie goes to the earlier one."""
    positions = np.arange(len(values))
    if len(values) > count:
        positions = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return positions[np.argsort(-values[positions], kind="stable")[:count]]
