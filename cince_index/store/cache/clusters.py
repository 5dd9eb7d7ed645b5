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
_TRIAL_QUERIES = 256
_TRIAL_NEIGHBOURS = 12  # The ten nearest, and the two vectors that the query is made of.
_TRIAL_DEPTH = 2048
_USUAL_DEPTH = 40  # How far down the codes' ranking those neighbours lie, among typical embeddings.
_WANTED_RECALL = 0.99


class Passing(NamedTuple):
    """Says which vectors a search may find."""

    bitmap: NDArray[np.uint8]
    sizes: Ints  # How many of them each cluster has.


class Clusters:
    """Holds each vector as 4-bit codes in its cluster (FAISS's IVF-PQ FastScan).

    How far a search must look is measured on the vectors. If they don't cluster, it scans them all.

    Attributes:
        labels: The cluster of each vector.
        probes: The number of clusters to scan.
        blur: How many times more candidates than usual a search takes, as the codes rank only roughly.
    """

    # Before 1.16, which has no wheel for macOS 14, FAISS can't scan its 4-bit codes under a filter.
    take_a_filter = not faiss.__version__.startswith("1.15.")

    def __init__(self, index: Any, labels: NDArray[np.uint16], probes: int, blur: int) -> None:
        self._index = index
        self._centroids: Floats = index.quantizer.reconstruct_n(0, index.nlist)
        self._sizes = np.bincount(labels, minlength=index.nlist)
        self.labels = labels
        self.probes = probes
        self.blur = blur

    @classmethod
    def of(cls, vectors: Floats, *, margin: int = 1) -> Self:
        """Index some vectors. A search will scan `margin` times the clusters that the trial needed."""
        rng = np.random.default_rng(0)
        index = _trained(vectors, rng)
        for start in range(0, len(vectors), _VECTORS_PER_ADD):
            index.add(_even_width(vectors[start : start + _VECTORS_PER_ADD]))
        labels = np.empty(len(vectors), dtype=np.uint16)
        for cluster in range(index.nlist):
            if size := index.invlists.list_size(cluster):
                labels[faiss.rev_swig_ptr(index.invlists.get_ids(cluster), size)] = cluster
        probes, blur = _trial(index, labels, vectors, rng)
        return cls(index, labels, margin * probes, blur)

    @classmethod
    def from_arrays(cls, index: NDArray[np.uint8], labels: NDArray[np.uint16], settings: Ints) -> Self:
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(index), index.size)
        clusters = cls(faiss.read_index(reader), labels, *settings.tolist())
        clusters._index.referenced_objects = [index]  # It may point into those bytes.
        return clusters

    def to_arrays(self) -> list[np.ndarray]:
        return [faiss.serialize_index(self._index), self.labels, np.array([self.probes, self.blur])]

    def passing(self, mask: Mask) -> Passing:
        sizes = self._sizes - np.bincount(self.labels[~mask], minlength=len(self._sizes))
        return Passing(np.packbits(mask, bitorder="little"), sizes)

    def search(self, queries: Floats, depth: int, passing: Passing | None) -> tuple[Floats, Ints]:
        """Return each query's `depth` best products by the codes, and their positions, or -1 for none."""
        queries = _even_width(queries)
        mean_size = len(self.labels) / len(self._sizes)
        probes = max(self.probes, math.ceil(_SCANNED_PER_CANDIDATE * depth / mean_size))
        if passing is None:
            return self._scan(queries, depth, probes, selector=None)
        selector = faiss.IDSelectorBitmap(passing.bitmap)
        products = np.empty((len(queries), depth), dtype=np.float32)
        positions = np.empty((len(queries), depth), dtype=np.int64)
        for at, query in enumerate(queries):
            needed = self._probes_holding(probes * mean_size, query, passing)
            products[at], positions[at] = self._scan(query[None], depth, needed, selector)
        return products, positions

    def _probes_holding(self, count: float, query: Floats, passing: Passing) -> int:
        """Count the nearest clusters that hold so many passing vectors, which may all lie far away."""
        nearest_first = np.argsort(-row_dots(self._centroids, query))
        return 1 + int(np.searchsorted(np.cumsum(passing.sizes[nearest_first]), count))

    def _scan(self, queries: Floats, depth: int, probes: int, selector: Any) -> tuple[Floats, Ints]:
        # FAISS returns nonsense if it is told to scan more clusters than there are.
        parameters = faiss.SearchParametersIVF(nprobe=min(probes, len(self._sizes)), sel=selector)
        with one_thread():
            products, positions = self._index.search(queries, depth, params=parameters)
        return products, positions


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


def _trained(vectors: Floats, rng: np.random.Generator) -> Any:
    cluster_count = _CLUSTERS_PER_ROOT * math.isqrt(len(vectors))
    sample_size = min(_SAMPLES_PER_CLUSTER * cluster_count, len(vectors))
    sample = _even_width(vectors[rng.choice(len(vectors), sample_size, replace=False)])
    width = sample.shape[1]
    index = faiss.index_factory(width, f"IVF{cluster_count},PQ{width // 2}x4fsr", faiss.METRIC_INNER_PRODUCT)
    for clustering in (index.cp, index.pq.cp):
        clustering.niter = _TRAINING_ROUNDS
        clustering.max_points_per_centroid = _SAMPLES_PER_CLUSTER
        clustering.min_points_per_centroid = 1  # Or FAISS prints a warning.
    index.train(sample)
    return index


def _trial(
    index: Any, labels: NDArray[np.uint16], vectors: Floats, rng: np.random.Generator
) -> tuple[int, int]:
    """Measure the `probes` and the `blur` that find nearly all true neighbours.

    A real query lies further from every document than documents do from each other. So does the sum of two.
    """
    queries = unit(vectors[rng.choice(len(vectors), (2, _TRIAL_QUERIES))].sum(axis=0))
    _, neighbours = faiss.knn(queries, vectors, _TRIAL_NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
    queries = _even_width(queries)

    _, nearest_clusters = index.quantizer.search(queries, index.nlist)
    cluster_ranks = np.take_along_axis(np.argsort(nearest_clusters), labels[neighbours], axis=1)
    probes = 1 + int(np.quantile(cluster_ranks, _WANTED_RECALL))

    _, rankings = index.search(queries, _TRIAL_DEPTH, params=faiss.SearchParametersIVF(nprobe=probes))
    _, _, code_ranks = np.nonzero(neighbours[:, :, None] == rankings[:, None, :])
    depth = np.quantile(code_ranks, _WANTED_RECALL) if len(code_ranks) else 0
    return probes, max(round(depth / _USUAL_DEPTH), 1)
