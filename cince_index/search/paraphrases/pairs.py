"""Finds the close pairs among many unit vectors, and makes groups of them."""

from collections.abc import Iterator

import faiss
import numpy as np
import scipy.sparse

from cince_index.arrays import Floats, Ints, row_dots
from cince_index.errors import InputError
from cince_index.progress import report

ALL_PAIRS_UP_TO = 15_000  # vectors
MAX_PAIRS = 100_000_000
_BLOCK = 2048
_CLUSTER_SIZE = 128
_CLUSTERS_PROBED = 8

Comparison = tuple[Ints, Ints]  # Each vector on the left is compared with each on the right.


def close_pairs(
    vectors: Floats, least: float, *, cluster_width: int, exact: bool = False
) -> scipy.sparse.csr_array:
    """Return a symmetric matrix that is true for each pair whose cosine is `least` or more.

    Many vectors are clustered by their first `cluster_width` columns, and compared only with near clusters.
    """
    count = len(vectors)
    comparisons = _all_comparisons(count) if exact else _comparisons(vectors, cluster_width)
    batches = [np.empty((2, 0), np.int32)]
    total = 0
    for left, right in comparisons:
        in_left, in_right = np.nonzero(vectors[left] @ vectors[right].T >= least)
        batches.append(np.stack([left[in_left], right[in_right]]).astype(np.int32))
        total += len(in_left)
        if total > MAX_PAIRS:
            raise InputError(
                f"Over {MAX_PAIRS:,} pairs of different texts pass the threshold. Raise it, or add a filter."
            )
    pairs = np.concatenate(batches, axis=1)
    pairs = pairs[:, pairs[0] != pairs[1]]
    matrix = scipy.sparse.csr_array((np.ones(pairs.shape[1], dtype=bool), tuple(pairs)), shape=(count, count))
    return matrix + matrix.T


def nearest_earlier(vectors: Floats, count: int, *, cluster_width: int) -> tuple[Ints, Floats]:
    """Return the positions and cosines of the `count` nearest vectors before each one, nearest first.

    Where there are too few, the cosine is minus infinity. Many vectors are clustered as for `close_pairs`.
    """
    positions = np.zeros((len(vectors), count), np.int64)
    cosines = np.full((len(vectors), count), -np.inf, np.float32)
    for left, right in _comparisons(vectors, cluster_width):
        new_cosines = vectors[right] @ vectors[left].T
        new_cosines[right[:, None] <= left] = -np.inf
        all_cosines = np.hstack([cosines[right], new_cosines])
        all_positions = np.hstack([positions[right], np.broadcast_to(left, new_cosines.shape)])
        best = np.argpartition(-all_cosines, count - 1, axis=1)[:, :count]
        cosines[right] = np.take_along_axis(all_cosines, best, axis=1)
        positions[right] = np.take_along_axis(all_positions, best, axis=1)
    order = np.lexsort((positions, -cosines), axis=1)
    return np.take_along_axis(positions, order, axis=1), np.take_along_axis(cosines, order, axis=1)


def tight_groups(vectors: Floats, pairs: scipy.sparse.csr_array, least: float) -> list[list[int]]:
    """Divide the vectors into groups, in each of which every two have a cosine of `least` or more.

    The vectors with the closest neighbours get the first choice.
    """
    neighbours = np.split(pairs.indices, pairs.indptr[1:-1])
    best_cosines = np.array(
        [(vectors[near] @ vector).max(initial=-1) for vector, near in zip(vectors, neighbours, strict=True)]
    )
    is_free = np.ones(len(vectors), dtype=bool)
    groups = []
    for leader in np.argsort(-best_cosines, kind="stable").tolist():
        if is_free[leader]:
            near = neighbours[leader]
            group = _grow_group(vectors, leader, near[is_free[near]], least)
            is_free[group] = False
            groups.append(group)
    return groups


def _grow_group(vectors: Floats, leader: int, candidates: Ints, least: float) -> list[int]:
    """Take the candidates, nearest to the leader first, that are close to every member so far."""
    group = [leader]
    cosines = row_dots(vectors[candidates], vectors[leader])
    candidates = candidates[np.argsort(-cosines, kind="stable")]
    for block in _blocks(candidates):
        fits = (vectors[block] @ vectors[group].T).min(axis=1) >= least
        are_close = vectors[block] @ vectors[block].T >= least
        for position, candidate in enumerate(block.tolist()):
            if fits[position]:
                group.append(candidate)
                fits &= are_close[position]
    return group


def _comparisons(vectors: Floats, cluster_width: int) -> Iterator[Comparison]:
    if len(vectors) <= ALL_PAIRS_UP_TO:
        return _all_comparisons(len(vectors))
    return _clustered_comparisons(np.ascontiguousarray(vectors[:, :cluster_width]))


def _all_comparisons(count: int) -> Iterator[Comparison]:
    blocks = _blocks(np.arange(count))
    for position, left in enumerate(blocks):
        report("Comparing", position, len(blocks))
        for right in blocks[position:]:
            yield left, right


def _clustered_comparisons(vectors: Floats) -> Iterator[Comparison]:
    """Compare each cluster's members with all vectors that have it among their nearest clusters."""
    count, width = vectors.shape
    cluster_count = min(max(count // _CLUSTER_SIZE, _CLUSTERS_PROBED), 4 * int(count**0.5))
    kmeans = faiss.Kmeans(width, cluster_count, niter=6, spherical=True, seed=0, max_points_per_centroid=40)
    kmeans.cp.min_points_per_centroid = 1  # Or FAISS prints a warning.
    kmeans.train(vectors)
    _, probed_clusters = kmeans.index.search(vectors, _CLUSTERS_PROBED)

    # A probe is a position in the flattened (vector, rank of the cluster) table.
    probes = np.argsort(probed_clusters, axis=None, kind="stable")
    edges = np.searchsorted(probed_clusters.ravel()[probes], np.arange(1, cluster_count))
    for cluster, cluster_probes in enumerate(np.split(probes, edges)):
        report("Comparing", cluster, cluster_count)
        probing, ranks = np.divmod(cluster_probes, _CLUSTERS_PROBED)
        members = probing[ranks == 0]
        for left in _blocks(members):
            for right in _blocks(probing):
                yield left, right


def _blocks(positions: Ints) -> list[Ints]:
    return [positions[start : start + _BLOCK] for start in range(0, len(positions), _BLOCK)]
