"""Puts records in one order for a query, lazily, which is the same however much of it is read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cince_index.arrays import Mask, angular_score, top_positions
from cince_index.search.scoring import Scorer

# An exact search scores every record anyway, so a long round costs little more than a short one.
_SHORTEST_EXACT_ROUND = 256
_GROWTH = 4


class Match(NamedTuple):
    row: int
    score: float


class Ranking:
    """Ranks in rounds. Each takes the best of the records that earlier rounds left, and looks further.

    The rounds don't depend on `k` or `offset`. That is why pages never overlap or skip, even where the
    candidates are found approximately.
    """

    def __init__(self, scorer: Scorer, threshold: float | None) -> None:
        self._scorer = scorer
        self._threshold = threshold or 0.0
        self._pool = scorer.pool

    def rounds(self) -> Iterator[Iterator[Match]]:
        """Yield each round's matches, best first, until no record is left or reaches the threshold."""
        scorer = self._scorer
        candidates = scorer.first_candidates
        ranked = np.empty(0, np.int64)
        count = scorer.first_count  # How many will have been ranked after this round.
        while True:
            is_exact = len(candidates.rows) == self._pool.size
            if is_exact:
                count = max(count, _SHORTEST_EXACT_ROUND)
            similarities = scorer.similarities(candidates)
            left = np.arange(len(candidates.rows))
            if len(ranked):
                left = left[~np.isin(candidates.rows, ranked)]
            best = left[top_positions(similarities[left], count - len(ranked))]
            rows = candidates.rows[best]
            scores = angular_score(similarities[best])
            passes = scores >= self._threshold
            yield map(Match, rows[passes].tolist(), scores[passes].tolist())
            # An approximate round misses records near its end, so go on if many still passed.
            if (is_exact and len(best) == len(left)) or np.count_nonzero(passes) < len(best) / 2:
                return
            ranked = np.append(ranked, rows)
            count *= _GROWTH
            candidates = scorer.candidates(count, self._pool)

    def exclude(self, rows: Mask) -> None:
        """Keep some rows out of all later rounds."""
        self._pool = self._pool.narrowed(~rows)
