"""Close pairs among many unit vectors, and groups of them."""

from collections.abc import Iterator

import faiss
import numpy as np
import scipy.sparse

from cince_index.arrays import Floats, Ints
from cince_index.errors import InputError
from cince_index.progress import report

ALL_PAIRS_UP_TO = 15_000  # vectors
MAX_PAIRS = 100_000_000
_BLOCK = 2048
_CELL_SIZE = 128
_CELLS_VISITED = 8


def close_pairs(
    vectors: Floats, least: float, *, guide_width: int, exact: bool = False
) -> scipy.sparse.csr_array:
    """A symmetric matrix that is true for each pair whose cosine is `least` or more.

    Among many vectors, each meets only those in the cells nearest to its first `guide_width` columns.
    """
    count = len(vectors)
    meetings = (
        _all_meetings(count)
        if exact or count <= ALL_PAIRS_UP_TO
        else _near_meetings(vectors[:, :guide_width])
    )
    found, total = [np.empty((2, 0), np.int32)], 0
    for hosts, guests in meetings:
        left, right = np.nonzero(vectors[hosts] @ vectors[guests].T >= least)
        found.append(np.stack([hosts[left], guests[right]]).astype(np.int32))
        if (total := total + len(left)) > MAX_PAIRS:
            raise InputError(
                f"Over {MAX_PAIRS:,} pairs of different texts pass the threshold. Raise it, or add a filter."
            )
    pairs = np.concatenate(found, axis=1)
    pairs = pairs[:, pairs[0] != pairs[1]]
    matrix = scipy.sparse.csr_array((np.ones(pairs.shape[1], dtype=bool), tuple(pairs)), shape=(count, count))
    return matrix + matrix.T


def tight_groups(vectors: Floats, pairs: scipy.sparse.csr_array, least: float) -> list[list[int]]:
    """Disjoint groups that cover all vectors. In a group, every two have a cosine of `least` or more."""
    free = np.ones(len(vectors), dtype=bool)
    close = np.split(pairs.indices, pairs.indptr[1:-1])
    closest = [(vectors[near] @ vectors[at]).max() if len(near) else -1 for at, near in enumerate(close)]
    groups = []
    for leader in np.argsort(-np.array(closest), kind="stable").tolist():
        if not free[leader]:
            continue
        group, waiting = [leader], close[leader][free[close[leader]]]
        waiting = waiting[np.argsort(-(vectors[waiting] @ vectors[leader]), kind="stable")]
        for start in range(0, len(waiting), _BLOCK):
            some = waiting[start : start + _BLOCK]
            fits = (vectors[some] @ vectors[group].T >= least).all(axis=1)
            agree = vectors[some] @ vectors[some].T >= least
            for at, member in enumerate(some.tolist()):
                if fits[at]:
                    group.append(member)
                    fits &= agree[at]
        free[group] = False
        groups.append(group)
    return groups


def _all_meetings(count: int) -> Iterator[tuple[Ints, Ints]]:
    blocks = np.split(np.arange(count), range(_BLOCK, count, _BLOCK))
    for at, hosts in enumerate(blocks):
        report("Comparing", at, len(blocks))
        yield from ((hosts, guests) for guests in blocks[at:])


def _near_meetings(guides: Floats) -> Iterator[tuple[Ints, Ints]]:
    guides = np.ascontiguousarray(guides)
    cell_count = max(len(guides) // _CELL_SIZE, _CELLS_VISITED)
    cell_count = min(cell_count, 4 * int(len(guides) ** 0.5))
    cells = faiss.Kmeans(
        guides.shape[1], cell_count, niter=6, spherical=True, seed=0, max_points_per_centroid=40
    )
    cells.cp.min_points_per_centroid = 1  # Or FAISS prints a warning.
    cells.train(guides)
    visited = cells.index.search(guides, _CELLS_VISITED)[1]
    visits = np.argsort(visited, axis=None, kind="stable")
    edges = np.searchsorted(visited.ravel()[visits], np.arange(1, cell_count))
    for cell, in_cell in enumerate(np.split(visits, edges)):
        report("Comparing", cell, cell_count)
        guests, rank = np.divmod(in_cell, _CELLS_VISITED)
        for hosts in np.array_split(guests[rank == 0], len(guests) // (8 * _BLOCK) + 1):
            yield from ((hosts, guests[start : start + _BLOCK]) for start in range(0, len(guests), _BLOCK))
