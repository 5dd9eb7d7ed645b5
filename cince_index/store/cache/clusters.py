"""Sorts many vectors into clusters with FAISS, so that a search need only scan the nearest ones."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, Mask, row_dots, unit

faiss: Any = import_module("faiss")  # Its type stubs lack much of what we use.

# A forked child has none of its parent's OpenMP threads, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=partial(faiss.omp_set_num_threads, 1))

_CLUSTERS_PER_ROOT = 2  # times the square root of the number of vectors
_SAMPLES_PER_CLUSTER = 40
_TRAINING_ROUNDS = 6
_VECTORS_PER_ADD = 16_384
_SCANNED_PER_CANDIDATE = 10
_MARGIN_FOR_FILTERS = 2
_TRIAL_QUERIES = 256
_TRIAL_NEIGHBOURS = 12  # The ten nearest, and the two vectors that the query is made of.
_FIRST_TRIAL_DEPTH = 128
_LAST_TRIAL_DEPTH = 8192
_TIE = 1e-6
_WANTED_RECALL = 0.995  # in each of the two steps that can lose a neighbour


class Passing(NamedTuple):
    """Says which vectors a search may find."""

    bitmap: NDArray[np.uint8]
    sizes: Ints  # How many of them each cluster has.
    margin: float  # They may be on other subjects than a query, so a search looks this many times further.


class Clusters:
    """Holds each vector as 4-bit codes in its cluster (FAISS's IVF-PQ FastScan).

    How far a search must look is measured on the vectors. If they don't cluster, it scans them all.

    Attributes:
        labels: The cluster of each vector.
        probes: The number of clusters to scan.
        extra_depth: The number of further candidates to take, as the codes rank only roughly.
    """

    # Before 1.16, which has no wheel for macOS 14, FAISS can't scan its 4-bit codes under a filter.
    take_a_filter = not faiss.__version__.startswith("1.15.")

    def __init__(self, index: Any, labels: NDArray[np.uint16], probes: int, extra_depth: int) -> None:
        self._index = index
        self._centroids: Floats = index.quantizer.reconstruct_n(0, index.nlist)
        self._sizes = np.bincount(labels, minlength=index.nlist)
        self.labels = labels
        self.probes = probes
        self.extra_depth = extra_depth

    @classmethod
    def of(cls, vectors: Floats, *, margin: float) -> Self:
        """Index some vectors. A search will scan `margin` times the clusters that the trial needed."""
        rng = np.random.default_rng(0)
        index = _trained(vectors, rng)
        for start in range(0, len(vectors), _VECTORS_PER_ADD):
            index.add(_to_index(vectors[start : start + _VECTORS_PER_ADD], rng))
        labels = np.empty(len(vectors), dtype=np.uint16)
        for cluster in range(index.nlist):
            if size := index.invlists.list_size(cluster):
                labels[faiss.rev_swig_ptr(index.invlists.get_ids(cluster), size)] = cluster
        probes, extra_depth = _trial(index, labels, vectors, rng)
        return cls(index, labels, round(margin * probes), extra_depth)

    @classmethod
    def from_arrays(cls, index: NDArray[np.uint8], labels: NDArray[np.uint16], settings: Ints) -> Self:
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(index), index.size)
        clusters = cls(faiss.read_index(reader), labels, *settings.tolist())
        clusters._index.referenced_objects = [index]  # It may point into those bytes.
        return clusters

    def to_arrays(self) -> list[np.ndarray]:
        return [faiss.serialize_index(self._index), self.labels, np.array([self.probes, self.extra_depth])]

    def passing(self, mask: Mask) -> Passing:
        sizes = self._sizes - np.bincount(self.labels[~mask], minlength=len(self._sizes))
        margin = min(len(mask) / sizes.sum(), _MARGIN_FOR_FILTERS)
        return Passing(np.packbits(mask, bitorder="little"), sizes, margin)

    def search(self, queries: Floats, depth: int, passing: Passing | None) -> tuple[Floats, Ints]:
        """Return each unit query's `depth` best cosines by the codes, and their positions, or -1."""
        queries = _even_width(queries)
        mean_size = len(self.labels) / len(self._sizes)
        probes = max(self.probes, math.ceil(_SCANNED_PER_CANDIDATE * depth / mean_size))
        if passing is None:
            return self._scan(queries, depth, probes, selector=None)
        selector = faiss.IDSelectorBitmap(passing.bitmap)
        products = np.empty((len(queries), depth), dtype=np.float32)
        positions = np.empty((len(queries), depth), dtype=np.int64)
        for at, query in enumerate(queries):
            needed = self._probes_holding(passing.margin * probes * mean_size, query, passing)
            products[at], positions[at] = self._scan(query[None], depth, needed, selector)
        return products, positions

    def _probes_holding(self, count: float, query: Floats, passing: Passing) -> int:
        """Count the nearest clusters that hold so many passing vectors."""
        nearest_first = np.argsort(-row_dots(self._centroids, query))
        return 1 + int(np.searchsorted(np.cumsum(passing.sizes[nearest_first]), count))

    def _scan(self, queries: Floats, depth: int, probes: int, selector: Any) -> tuple[Floats, Ints]:
        # FAISS returns nonsense if it is told to scan more clusters than there are.
        parameters = faiss.SearchParametersIVF(nprobe=min(probes, len(self._sizes)), sel=selector)
        with one_thread():
            squared_distances, positions = self._index.search(queries, depth, params=parameters)
        return 1 - squared_distances / 2, positions


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep this thread's FAISS calls from taking the cores of other searches, or of NumPy's threads."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def _even_width(vectors: Floats) -> Floats:
    """Each code stands for two columns."""
    return np.pad(vectors, [(0, 0), (0, 1)]) if vectors.shape[1] % 2 else vectors


def _to_index(vectors: Floats, rng: np.random.Generator) -> Floats:
    """Distance ranks like the product only among unit vectors. A random one replaces a short one."""
    is_short = np.vecdot(vectors, vectors) < 0.5
    if is_short.any():
        vectors = vectors.copy()
        vectors[is_short] = unit(rng.standard_normal(vectors[is_short].shape))
    return _even_width(vectors)


def _trained(vectors: Floats, rng: np.random.Generator) -> Any:
    cluster_count = _CLUSTERS_PER_ROOT * math.isqrt(len(vectors))
    sample_size = min(_SAMPLES_PER_CLUSTER * cluster_count, len(vectors))
    sample = _to_index(vectors[rng.choice(len(vectors), sample_size, replace=False)], rng)
    width = sample.shape[1]
    # Codes rank close vectors far better by distance than by product.
    index = faiss.index_factory(width, f"IVF{cluster_count},PQ{width // 2}x4fs", faiss.METRIC_L2)
    index.cp.spherical = True
    for clustering in (index.cp, index.pq.cp):
        clustering.niter = _TRAINING_ROUNDS
        clustering.max_points_per_centroid = _SAMPLES_PER_CLUSTER
        clustering.min_points_per_centroid = 1  # Or FAISS prints a warning.
    index.train(sample)
    return index


def _trial(
    index: Any, labels: NDArray[np.uint16], vectors: Floats, rng: np.random.Generator
) -> tuple[int, int]:
    """Measure the `probes` and the `extra_depth` that find nearly all true neighbours.

    A real query lies further from every document than documents do from each other. So does the sum of two.
    """
    queries = unit(vectors[rng.choice(len(vectors), (2, _TRIAL_QUERIES))].sum(axis=0))
    true_products, neighbours = faiss.knn(queries, vectors, _TRIAL_NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
    _, nearest_clusters = index.quantizer.search(_even_width(queries), index.nlist)
    cluster_ranks = np.take_along_axis(np.argsort(nearest_clusters), labels[neighbours], axis=1)
    probes = 1 + int(np.quantile(cluster_ranks, _WANTED_RECALL))

    # Some neighbours are lost with their clusters. Of the others, nearly all should be among the candidates.
    wanted = _WANTED_RECALL * np.count_nonzero(cluster_ranks < probes)
    depth = _FIRST_TRIAL_DEPTH
    while True:
        _, rankings = index.search(
            _even_width(queries), depth, params=faiss.SearchParametersIVF(nprobe=probes)
        )
        products = np.array(
            [row_dots(vectors[ranking], query) for ranking, query in zip(rankings, queries, strict=True)]
        )
        is_neighbour = (products >= true_products[:, -1:] - _TIE) & (rankings >= 0)
        found_by_depth = np.minimum(is_neighbour.cumsum(axis=1), _TRIAL_NEIGHBOURS).sum(axis=0)
        if found_by_depth[-1] >= wanted or depth >= _LAST_TRIAL_DEPTH:
            return probes, int(np.searchsorted(found_by_depth, wanted))
        depth *= 8
