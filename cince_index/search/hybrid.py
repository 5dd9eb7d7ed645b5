"""Scores records by meaning, exact keywords, the nearness of those keywords, and feedback."""

import numpy as np

from cince_index.arrays import Floats, Ints, row_dots, sorted_distinct, top_positions
from cince_index.keywords.rules import FIRST_RULES
from cince_index.keywords.terms import distinct, term_hashes
from cince_index.model.fusion import Fusion
from cince_index.search.proximity import close_pairs
from cince_index.search.queries import Query
from cince_index.search.scoring import Scorer, Similarities
from cince_index.search.term_scores import NO_SCORES, TermScores, bm25_scores
from cince_index.store.cache.part_meanings import BestParts
from cince_index.store.cache.snapshot import Snapshot
from cince_index.store.cache.vectors import RowVectors
from cince_index.store.store import Reader

_CANDIDATES_PER_HIT = 6  # by each of meaning, keywords and parts
_FEEDBACK_RECORDS = 3
_SECURE_RECORDS = 2  # Feedback can't displace this many of the best records.
_PROXIMITY_RECORDS = 64
_LUCK_OF_MANY_PARTS = 0.03  # The best of n unrelated parts gains about this cosine, times log(n).


class HybridScorer(Scorer):
    """The similarity is a weighted mean of four parts, each at most 1.

    A first pass ranks by meaning and BM25. A second adds the proximity of its best records, and the last adds
    feedback from the very best.
    """

    first_count = 32

    def __init__(self, reader: Reader, query: Query, *, exact: bool, nearest: Ints | None = None) -> None:
        self._weights = weights = reader.model.weights
        self._rules = reader.model.encoders.rules
        # Terms under the first rules don't keep their places, so their proximity is unknown.
        self.proximity_weight = 0.0 if self._rules == FIRST_RULES else weights.proximity
        meaning_weights = 1 + weights.feedback if query.meaning.any() else 0
        self.total_weight = (meaning_weights + weights.keywords + self.proximity_weight or 1) / query.trust

        self.hashes = term_hashes(distinct(query.encoded.terms[0]))
        self.term_scores, self._idf_shares = bm25_scores(reader.snapshot, self.hashes, self._rules)
        self._bm25 = self.term_scores.by_row()
        super().__init__(reader, query.pool, query.meaning, exact=exact, nearest=nearest)

        first_pass = self._meaning_and_bm25(self.first_candidates)
        self.proximity_scores = self._proximity_scores(first_pass)
        self._second_pass = first_pass + self._proximity(self.first_candidates)
        self._feedback, self._most_feedback = self._feedback_from(self._second_pass)

    @staticmethod
    def depth(count: int, pool: Snapshot, fusion: Fusion) -> int:
        return _CANDIDATES_PER_HIT * count

    def similarities(self, candidates: RowVectors) -> Similarities:
        if candidates is self.first_candidates:
            matches = self._second_pass
        else:
            matches = self._meaning_and_bm25(candidates) + self._proximity(candidates)
        return np.asarray((matches + self.feedback_for(candidates)) / self.total_weight)

    def feedback_for(self, candidates: RowVectors) -> Similarities:
        """Return each candidate's weighted likeness to the best records."""
        return self._weights.feedback * np.minimum(
            candidates.meanings_dot(self._feedback), self._most_feedback
        )

    def _meaning_and_bm25(self, candidates: RowVectors) -> Similarities:
        cosines = candidates.meanings_dot(self.meaning)
        best_parts = candidates.best_parts(self.meaning)
        if best_parts is not None:
            cosines = np.maximum(cosines, part_scores(best_parts))
        return cosines + self._weights.keywords * self._bm25.at(candidates.rows)

    def _proximity(self, candidates: RowVectors) -> Similarities:
        return self.proximity_weight * self.proximity_scores.by_row().at(candidates.rows)

    def _proximity_scores(self, first_pass: Similarities) -> TermScores:
        """Credit each two close terms with the smaller of their shares, half to each."""
        if len(self.hashes) < 2 or not self.proximity_weight:
            return NO_SCORES
        rows = self._leading_rows(first_pass)
        pairs = close_pairs(self.hashes, self.pool.vectors(rows))
        records = pairs[:, 0]
        terms = pairs[:, 1:]
        scores = self._idf_shares[terms].min(axis=1)
        scores /= np.maximum(np.bincount(records, scores), 1)[records]
        return TermScores(terms.ravel(), np.repeat(rows[records], 2), np.repeat(scores / 2, 2))

    def _leading_rows(self, first_pass: Similarities) -> Ints:
        """Return the best rows that have a keyword, sorted. Rows that tie are all in, or all out."""
        best = top_positions(first_pass, _PROXIMITY_RECORDS + 1)
        if len(best) > _PROXIMITY_RECORDS:
            best = best[first_pass[best] > first_pass[best[-1]]]
        rows = self.first_candidates.rows[np.sort(best)]
        return np.asarray(rows[self._bm25.at(rows) > 0])

    def _feedback_from(self, matches: Similarities) -> tuple[Floats, float]:
        """Average the best records' meanings (pseudo-relevance feedback), and say how far that may count.

        It helps to find more relevant records. But if just one is relevant, it would lift that one's rivals,
        which resemble each other. So no record gets more of it than the very best ones all get.
        """
        candidates = self.first_candidates
        if not (self.meaning.any() and len(matches)):
            return np.zeros_like(self.meaning), 0.0
        ranked = top_positions(matches, _FEEDBACK_RECORDS)
        best = np.sort(ranked)
        meanings = self.pool.vectors(candidates.rows[best]).meanings()
        # Each record counts as far as it matched, so a query that matches nothing gets next to no feedback.
        shares = matches[best].clip(0, 1) / _FEEDBACK_RECORDS
        feedback = np.asarray(shares @ meanings, dtype=np.float32)
        if self._rules == FIRST_RULES:  # Its weights were chosen without a limit.
            return feedback, 1.0
        secure = meanings[np.isin(best, ranked[:_SECURE_RECORDS])]
        return feedback, float(row_dots(secure, feedback).min())

    def _shortlist(self, nearest: Ints | None, depth: int, pool: Snapshot) -> RowVectors:
        """Add as many rows by BM25, and as many by their best parts."""
        shortlists = [self._best_by_keywords(depth, pool)]
        if nearest is not None:
            shortlists += [nearest, *pool.rows_of_nearest_parts(self.meaning[None], depth)]
        return pool.vectors(sorted_distinct(shortlists))

    def _best_by_keywords(self, count: int, pool: Snapshot) -> Ints:
        rows, scores = self._bm25
        if pool is not self.reader.snapshot:
            scores = scores[pool.visible[rows]]
            rows = rows[pool.visible[rows]]
        return rows[top_positions(scores, count)]


def part_scores(best_parts: BestParts) -> Floats:
    """Return each record's best part's cosine less what luck explains, or -1 if that leaves nothing."""
    luck = _LUCK_OF_MANY_PARTS * np.log(np.maximum(best_parts.counts, 1), dtype=np.float32)
    return np.where(best_parts.cosines > luck, best_parts.cosines - luck, -1)
