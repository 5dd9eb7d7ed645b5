"""Nearest neighbours among a fixed set of unit vectors, from FAISS."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, unit
from cince_index.store.filters import Mask

faiss: Any = import_module("faiss")  # Its type stubs lack much of what we use.

# A forked child has none of its parent's OpenMP threads, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=partial(faiss.omp_set_num_threads, 1))

_FEWEST_TO_COMPRESS = 1024
_WANTED_RECALL = 0.99
_LEAST_DEPTH = 256


class Neighbours:
    """Exact; or a scan of short codes whose best `depth` are compared again by 8-bit vectors.

    The scan covers every vector, so recall doesn't rest on how well they cluster.
    """

    def __init__(self, index: Any, depth: int, memory: object = None) -> None:
        self._index, self.depth = index, depth
        self._memory = memory  # What `index` points into.

    @classmethod
    def build(cls, vectors: Floats, *, exact: bool) -> "Neighbours":
        count, width = vectors.shape
        if exact or count < _FEWEST_TO_COMPRESS:
            flat = faiss.IndexFlatIP(width)
            flat.add(vectors)
            return cls(flat, 0)
        random = np.random.default_rng(0)
        # Distance ranks like the cosine only among unit vectors. A random one, like zero, is near nothing.
        zeros = ~vectors.any(axis=1)
        vectors[zeros] = unit(random.standard_normal((zeros.sum(), width)))
        rotated_width = 1 << max(width - 1, 1).bit_length()
        parts = max(min(rotated_width // 2, 256), rotated_width // 4)
        index = faiss.index_factory(width, f"HR,PQ{parts}x4fs,Refine(SQ8)")
        codes = faiss.downcast_index(faiss.downcast_index(index.base_index).index)
        codes.pq.cp.niter = 6
        index.base_index.train(vectors[random.choice(count, _FEWEST_TO_COMPRESS, replace=False)])
        index.refine_index.train(np.stack([vectors.min(axis=0), vectors.max(axis=0)]))
        index.is_trained = True
        for start in range(0, count, 8192):
            index.add(vectors[start : start + 8192])
        return cls(index, _needed_depth(index.base_index, vectors, random))

    @classmethod
    def from_bytes(cls, data: NDArray[np.uint8], depth: int) -> "Neighbours":
        """Uses `data` in place, so that a mapped file is read only where a search goes."""
        return cls(faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size)), depth, data)

    def to_bytes(self) -> NDArray[np.uint8]:
        return faiss.serialize_index(self._index)  # type: ignore[no-any-return]

    def vectors(self, positions: Ints) -> Floats:
        return self._index.reconstruct_batch(positions)  # type: ignore[no-any-return]

    def search(self, query: Floats, k: int, allowed: Mask | None) -> tuple[Floats, Ints]:
        """Cosines and positions of the k nearest that are allowed, best first."""
        count = self._index.ntotal if allowed is None else int(np.count_nonzero(allowed))
        if not (k := min(k, count)):
            return np.empty(0, np.float32), np.empty(0, np.int64)
        selector = (
            None if allowed is None else faiss.IDSelectorBitmap(np.packbits(allowed, bitorder="little"))
        )
        index, parameters = self._index, None if selector is None else faiss.SearchParameters(sel=selector)
        if self.depth:
            depth = max(self.depth, 4 * k)
            if count <= 8 * depth:  # Few enough to compare all by their 8-bit vectors.
                index = index.refine_index
            else:
                parameters = faiss.IndexRefineSearchParameters(
                    k_factor=depth / k, base_index_params=parameters
                )
        with _one_thread():
            found, positions = index.search(query[None], k, params=parameters)
        filled = positions[0] >= 0
        return (1 - found[0] / 2 if self.depth else found[0])[filled], positions[0][filled]


@contextmanager
def _one_thread() -> Iterator[None]:
    """One query gains nothing from FAISS's threads, which would fight NumPy's for the cores."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def _needed_depth(codes: Any, vectors: Floats, random: np.random.Generator) -> int:
    """How far down the codes' ranking the true ten nearest lie, for stored vectors as queries, doubled."""
    queries = vectors[random.choice(len(vectors), 64)]
    cosines = queries @ vectors.T
    tenth = np.partition(cosines, -11, axis=1)[:, -11, None]  # A query also finds itself.
    ranking = codes.search(queries, min(len(vectors), 8192))[1]
    found = np.cumsum(np.take_along_axis(cosines, ranking, axis=1) >= tenth - 1e-6, axis=1)
    recall = np.minimum(found, 11).mean(axis=0) / 11
    return max(2 * int(np.searchsorted(recall, _WANTED_RECALL)), _LEAST_DEPTH)
