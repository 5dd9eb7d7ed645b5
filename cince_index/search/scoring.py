"""Finds a query's candidates, and gives each a similarity from -1 to 1, from which its score comes."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints
from cince_index.model.fusion import Fusion
from cince_index.store.cache.snapshot import Snapshot
from cince_index.store.cache.vectors import RowVectors
from cince_index.store.store import Reader

Similarities = NDArray[np.floating]

_CANDIDATES_PER_HIT = 4
_CANDIDATES_PER_ROOT = 2  # times the square root of the number of rows


class Scorer(ABC):
    """Scores records for one query. A record's similarity doesn't depend on how many hits are wanted.

    Args:
        reader: The state of the index.
        pool: The rows that may be hits.
        meaning: The query's.
        exact: Whether all of the pool are candidates, even if it is large.
        nearest: What `pool.nearest_rows` gives at the first round's `depth`, if that is known.
    """

    first_count: int  # How many of the best records `first_candidates` can be trusted to hold.

    def __init__(
        self, reader: Reader, pool: Snapshot, meaning: Floats, *, exact: bool, nearest: Ints | None = None
    ) -> None:
        self.reader = reader
        self.pool = pool
        self.meaning = meaning
        self._exact = exact
        self._nearest = nearest

    @cached_property
    def first_candidates(self) -> RowVectors:
        return self.candidates(self.first_count, self.pool, self._nearest)

    @staticmethod
    @abstractmethod
    def depth(count: int, pool: Snapshot, fusion: Fusion) -> int:
        """Return how many rows to take by their meanings, to have the best `count` among the candidates."""

    def candidates(self, count: int, pool: Snapshot, nearest: Ints | None = None) -> RowVectors:
        """Return rows of the pool that should hold the best `count`. Of a small pool, that is all."""
        depth = self.depth(count, pool, self.reader.model.fusion)
        if self._exact or pool.is_small or depth >= pool.size:
            return pool.all_vectors()
        if nearest is None and self.meaning.any():
            [nearest] = pool.nearest_rows(self.meaning[None], depth)
        return self._shortlist(nearest, depth, pool)

    @abstractmethod
    def similarities(self, candidates: RowVectors) -> Similarities: ...

    @abstractmethod
    def _shortlist(self, nearest: Ints | None, depth: int, pool: Snapshot) -> RowVectors:
        """Complete the rows that are nearest by meaning, or None if the query has none, to candidates."""


class VectorScorer(Scorer):
    """The similarity is the cosine of the portable vectors, as in any other store."""

    first_count = 10

    def __init__(
        self, reader: Reader, pool: Snapshot, vector: Floats, *, exact: bool, nearest: Ints | None = None
    ) -> None:
        self._vector = vector
        meaning = vector[: reader.model.fusion.meaning_width]
        super().__init__(reader, pool, meaning, exact=exact, nearest=nearest)

    @staticmethod
    def depth(count: int, pool: Snapshot, fusion: Fusion) -> int:
        """A sketch lifts rows from far down the ranking by meaning, and from further if there are more."""
        for_sketch = round(_CANDIDATES_PER_ROOT * math.sqrt(pool.size)) if fusion.sketch else 0
        return for_sketch + _CANDIDATES_PER_HIT * count

    def similarities(self, candidates: RowVectors) -> Similarities:
        return candidates.dot(self._vector)

    def _shortlist(self, nearest: Ints | None, depth: int, pool: Snapshot) -> RowVectors:
        return pool.all_vectors() if nearest is None else pool.vectors(nearest)
