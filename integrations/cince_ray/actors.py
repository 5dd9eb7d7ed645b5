"""Defines the actors that hold encoders, and decides how many of them a cluster gets."""

import math
import os
from collections.abc import Callable
from typing import NamedTuple, Self

import pyarrow as pa

from cince_index import CinceModel, EncoderSet, InputError
from cince_ray.columns import texts_of, with_vectors

# Reserving only half a CPU leaves room for a lost node's actors to restart elsewhere.
_MAX_DEFAULT_CPUS = 0.5


class Worker:
    """Adds the model's vectors to a table or, with no model yet, the encoders' own vectors side by side."""

    def __init__(
        self, unpack_encoders: Callable[[], EncoderSet], model: bytes | None, column: str, *, use_gpu: bool
    ) -> None:
        if not use_gpu:  # Ray shows a node's GPUs to actors that reserved none. This process is ours alone.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._encoders = unpack_encoders()
        self._model = CinceModel.from_bytes(model, self._encoders) if model else None
        self._column = column

    def __call__(self, table: pa.Table) -> pa.Table:
        texts = texts_of(table, self._column)
        if self._model is None:
            return with_vectors(table, self._encoders.encode_views(texts, "document"))
        return with_vectors(table, self._model.encode_documents(texts))


class Pool(NamedTuple):
    """Holds the number of actors, and the CPUs and GPUs that each reserves."""

    workers: int
    num_cpus: float
    num_gpus: float

    @classmethod
    def plan(cls, workers: int | None, num_cpus: float | None, num_gpus: float) -> Self:
        """Fill in what the caller left open from the cluster's resources, starting Ray if need be."""
        too_few_workers = workers is not None and workers < 1
        negative_cpus = num_cpus is not None and num_cpus < 0
        if too_few_workers or negative_cpus or num_gpus < 0:
            raise InputError("`workers` must be at least 1, and `num_cpus` and `num_gpus` can't be negative.")

        cluster = _Cluster.inspect()
        if workers is None:
            workers = cluster.workers_for_gpus(num_gpus) if num_gpus else cluster.workers_for_cpus(num_cpus)
        if num_cpus is None:
            # Round down, or they won't fit.
            even_share = math.floor(100 * cluster.spare_cpus / workers) / 100
            num_cpus = min(_MAX_DEFAULT_CPUS, even_share)
        return cls(workers, num_cpus, num_gpus)


class _Cluster(NamedTuple):
    """Holds the resources of all living nodes together. Actors may reserve only the `spare_cpus`."""

    cpus: float
    spare_cpus: float
    gpus: float

    @classmethod
    def inspect(cls) -> Self:
        import ray

        if not ray.is_initialized():
            ray.init()
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cpus_by_node = [node["CPU"] for node in nodes if node.get("CPU")]
        # Reading and writing need a whole free CPU on some node, or the job never moves.
        spare_cpus = sum(cpus_by_node) - len(cpus_by_node)
        gpus = sum(node.get("GPU", 0) for node in nodes)
        return cls(sum(cpus_by_node), spare_cpus, gpus)

    def workers_for_gpus(self, num_gpus: float) -> int:
        """Return how many actors the GPUs have room for."""
        workers = int(self.gpus / num_gpus)
        if workers == 0:
            raise InputError(f"This cluster has no room for num_gpus={num_gpus}. Leave that option out.")
        return workers

    def workers_for_cpus(self, num_cpus: float | None) -> int:
        """Return one actor per core, or fewer if their reservations wouldn't fit, but at least one."""
        workers = self.cpus
        if num_cpus:
            workers = min(workers, self.spare_cpus / num_cpus)
        return max(int(workers), 1)
