"""Reads the folder that `python -m cince_ray` wrote. It needs no Ray."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs

from cince_index import CinceModel, EncoderError, InputError, Record, checked_records
from cince_pgvector import rows
from cince_pgvector.table import Table

_EMBEDDING = "embedding"


class RayOutput:
    """Stands for a finished job's folder. `id` and `metadata` name the columns to read."""

    def __init__(
        self, folder: str | os.PathLike[str], id: str | None, metadata: Iterable[str] | None
    ) -> None:
        if isinstance(metadata, str):
            raise InputError(f"`metadata` must be a list of columns, such as [{metadata!r}].")
        self._name = os.fspath(folder)
        self._id = id
        self._metadata = None if metadata is None else list(metadata)

    def batches(self, table: Table) -> rows.Batches:
        try:
            yield from self._batches(table)
        except (OSError, pa.ArrowException, json.JSONDecodeError) as error:
            raise InputError(f"{self._name!r} can't be read ({error}). Pass cince_ray's target.") from error

    def _batches(self, table: Table) -> rows.Batches:
        uri = self._name if "://" in self._name else Path(self._name).resolve()
        filesystem, path = pyarrow.fs.FileSystem.from_uri(uri)

        def read(name: str) -> bytes:
            with filesystem.open_input_file(f"{path}/{name}") as file:
                return bytes(file.read())

        text = json.loads(read("job.json"))["column"]
        if not filesystem.get_file_info(f"{path}/_SUCCESS").is_file:
            raise InputError(f"{self._name!r} is unfinished. Run its cince_ray command again.")
        if not _is_same_model(read("cince-model.safetensors"), table.model):
            raise InputError(
                f"{self._name!r} holds another model's vectors. Create an index with the model that is in "
                "it, or encode again with the index's model as --model."
            )
        # A file at a time, because a data set would show only the columns of its first file.
        for file in pyarrow.dataset.dataset(f"{path}/vectors", filesystem=filesystem).get_fragments():
            for batch in file.to_batches(batch_size=rows.BATCH_SIZE):
                if len(batch):
                    vectors = batch[_EMBEDDING].flatten().to_numpy().reshape(len(batch), -1)
                    yield rows.from_vectors(table, self._records(batch, text), vectors)

    def _records(self, batch: pa.RecordBatch, text: str) -> list[Record]:
        names = batch.schema.names
        keys = self._metadata
        if keys is None:
            # The job adds underscores to this column's name until no column of the source has it.
            positions = max((name for name in names if re.fullmatch("source_row_*", name)), default=None)
            keys = [name for name in names if name not in (self._id, text, _EMBEDDING, positions)]
        for name in keys if self._id is None else [self._id, *keys]:
            if name not in names:
                raise InputError(
                    f"{self._name!r} has no column {name!r}. Choose `id` and `metadata` from {names}, "
                    "or pass id=None for new ids."
                )
        cells = batch.select(keys).to_pylist()
        metadatas = [{key: value for key, value in row.items() if value is not None} for row in cells]
        return list(checked_records(batch[text].to_pylist(), self._ids(batch), metadatas))

    def _ids(self, batch: pa.RecordBatch) -> list[str] | None:
        if self._id is None:
            return None
        column = batch[self._id]
        if column.null_count:
            raise InputError(f"The column {self._id!r} has nulls. Fill them, or pass id=None for new ids.")
        return [str(id) if isinstance(id, int) else id for id in column.to_pylist()]


def _is_same_model(data: bytes, model: CinceModel) -> bool:
    try:
        return CinceModel.from_bytes(data, model.encoders).fingerprint == model.fingerprint
    except EncoderError:
        return False
