"""Finds candidates for a query's nearest neighbours, among the visible ones of some vectors."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from cince_index.arrays import Floats, Ints, Mask, chosen_row_dots, top_positions

if TYPE_CHECKING:  # FAISS is loaded with the first large segment, not with the package.
    from cince_index.store.cache.clusters import Clusters

FEWEST_TO_CLUSTER = 4096  # vectors. Comparing fewer one by one is about as quick.
MARGIN = 1.5  # times the clusters that a trial needed. Real queries are harder than the trial's.
_NARROWEST_TO_CLUSTER = 16  # Narrower vectors have too few different codes.

Found = tuple[Floats, Ints]  # The products of some vectors with a query, and their rows.


def clustered(vectors: Floats, *, margin: float = MARGIN) -> "Clusters | None":
    """Return the vectors' clusters, if they are worth having."""
    if len(vectors) < FEWEST_TO_CLUSTER or vectors.shape[1] < _NARROWEST_TO_CLUSTER:
        return None
    from cince_index.store.cache.clusters import Clusters

    return Clusters.of(vectors, margin=margin)


class Neighbours:
    """Works out once what a mask means for a search. Without a mask, all vectors are visible."""

    def __init__(
        self, vectors: Floats, rows_at: Callable[[Ints], Ints], clusters: "Clusters | None", mask: Mask | None
    ) -> None:
        self._vectors = vectors
        self._rows_at = rows_at
        self._mask = mask
        self._count = len(vectors) if mask is None else int(np.count_nonzero(mask))
        self._clusters = clusters if self._count >= FEWEST_TO_CLUSTER else None
        if mask is not None and clusters and not clusters.take_a_filter:
            self._clusters = None
        self._passing = self._clusters.passing(mask) if self._clusters and mask is not None else None

    def needed_depth(self, depth: int) -> int:
        """Return how many candidates it takes to have the `depth` nearest among them."""
        if not self._clusters:
            return depth
        margin = self._passing.margin if self._passing else 1
        return max(depth, depth // 2 + round(margin * self._clusters.extra_depth))

    def search(self, queries: Floats, depth: int) -> list[Found]:
        """Return about the `depth` nearest for each query. Their products may be rough."""
        if self._clusters and 4 * depth < self._count:
            products, positions = self._clusters.search(queries, depth, self._passing)
            are_filled = enumerate(positions >= 0)
            return [(products[at, filled], self._rows_at(positions[at, filled])) for at, filled in are_filled]
        visible = np.arange(self._count) if self._mask is None else np.flatnonzero(self._mask)
        found = []
        for query in queries:
            products = chosen_row_dots(self._vectors, visible, query)
            best = top_positions(products, depth)
            found.append((products[best], self._rows_at(visible[best])))
        return found
