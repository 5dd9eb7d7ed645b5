"""Encodes Parquet files into a folder, which also holds all that a rerun after a crash needs."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.dataset
import xxhash

from cince_index import CinceModel, InputError, StorageError
from cince_ray.columns import require_column
from cince_ray.datasets import encode, unwrapped_errors
from cince_ray.storage import Location

_MODEL_FILE = "cince-model.safetensors"
_JOB_FILE = "job.json"
_SUCCESS_FILE = "_SUCCESS"
_VECTORS_FOLDER = "vectors"
_CHECKPOINT_FOLDER = "checkpoint"
_MAX_SHUFFLE_TASKS = 200


class Job:
    """Encodes one column of `source` into `target`, carrying on from an earlier run if there was one.

    `settings` holds what decides the model. A rerun must have the same settings, column and source files.
    Making a Job checks all this, and neither starts Ray nor writes anything.
    """

    def __init__(self, source: str, target: str, column: str, settings: dict[str, Any]) -> None:
        source_location = Location(source)
        self._target = Location(target)
        self._column = column
        if self._target.is_inside(source_location):
            raise InputError(f"{target!r} is inside the source. Write to a folder outside it.")
        self._source, self.rows = _open_parquet(source_location)
        require_column(self._source.schema.names, column)
        self._description = {"source": _listing_digest(self._source), "column": column, **settings}
        self._check_target()

    @property
    def finished(self) -> bool:
        return self._target.has_file(_SUCCESS_FILE)

    def read(self) -> Any:
        """Return the source as a `ray.data.Dataset`."""
        import ray.data

        return ray.data.read_parquet(
            self._source.files, filesystem=self._source.filesystem, file_extensions=None, merge_schema=True
        )

    def saved_model(self) -> CinceModel | None:
        """Return the model that an earlier run left in the target, if any."""
        if not self._target.has_file(_MODEL_FILE):
            return None
        return CinceModel.from_bytes(self._target.read(_MODEL_FILE), place=self._target.name)

    def run(self, model: CinceModel, *, rows_per_file: int, **pool_options: Any) -> None:
        """Write the model, and the rows that are still missing. `pool_options` are passed to `encode`."""
        from ray.data import DataContext

        # A rerun groups the finished rows by source file, by default in 200 tasks however few the files are.
        shuffle_tasks = min(_MAX_SHUFFLE_TASKS, len(self._source.files))
        DataContext.get_current().default_hash_shuffle_parallelism = shuffle_tasks
        encoded = encode(self.read(), model, self._column, **pool_options)

        self._target.filesystem.create_dir(self._target.path)
        self._target.write(_JOB_FILE, json.dumps(self._description).encode())
        self._target.write(_MODEL_FILE, model.to_bytes())
        self._write_vectors(encoded, rows_per_file)
        self._check_row_count()
        self._target.write(_SUCCESS_FILE, b"")
        self._target.filesystem.delete_dir(self._target.child(_CHECKPOINT_FOLDER))

    def _check_target(self) -> None:
        """Raise InputError unless the target is empty, or belongs to an earlier run of this same job."""
        if not self._target.has_file(_JOB_FILE):
            if not self._target.is_empty():
                raise InputError(f"{self._target.name!r} holds other files. Write to a new or empty folder.")
            return
        earlier = json.loads(self._target.read(_JOB_FILE))
        changed = [key for key, value in self._description.items() if earlier.get(key) != value]
        if changed:
            raise InputError(
                f"{self._target.name!r} was started with another {' and '.join(changed)}. "
                "Repeat that command on the same files, or write to a new folder."
            )

    def _write_vectors(self, encoded: Any, rows_per_file: int) -> None:
        """Run the `encoded` dataset into Parquet files, skipping rows that the checkpoint has as finished."""
        from ray.data.checkpoint import CheckpointConfig

        filesystem = self._target.filesystem
        filesystem.create_dir(self._target.child(_VECTORS_FOLDER))
        encoded.context.checkpoint_config = CheckpointConfig(
            generated_id_column=self._id_column(),
            checkpoint_path=self._target.child(_CHECKPOINT_FOLDER),
            override_filesystem=filesystem,
            delete_checkpoint_on_success=False,  # A crash just then would have every row written again.
        )
        with unwrapped_errors(encoded):
            encoded.write_parquet(
                self._target.child(_VECTORS_FOLDER),
                filesystem=filesystem,
                try_create_dir=False,  # A node that can't see the folder must fail, not make its own.
                min_rows_per_file=rows_per_file,
            )

    def _id_column(self) -> str:
        """Return an unused name for the rows' ids. The source may be an earlier run's output."""
        name = "source_row"
        while name in self._source.schema.names:
            name += "_"
        return name

    def _check_row_count(self) -> None:
        output = pyarrow.dataset.dataset(
            self._target.child(_VECTORS_FOLDER), filesystem=self._target.filesystem
        )
        written = output.count_rows()
        if written != self.rows:
            raise StorageError(
                f"{self._target.name!r} has {written:,} rows, not {self.rows:,}: "
                "something else has changed it. Run again into a new folder."
            )


def _open_parquet(source: Location) -> tuple[pyarrow.dataset.FileSystemDataset, int]:
    """Return the Parquet files at a location, and their number of rows."""
    try:
        dataset = pyarrow.dataset.dataset(source.path, filesystem=source.filesystem, format="parquet")
        rows = dataset.count_rows()
    except (FileNotFoundError, pa.ArrowInvalid) as error:
        raise InputError(f"{source.name!r} must be a Parquet file or a folder of them: {error!r}") from error
    if rows == 0:
        raise InputError(f"{source.name!r} has no rows. Pass a Parquet file or a folder of them.")
    return dataset, rows


def _listing_digest(dataset: pyarrow.dataset.FileSystemDataset) -> str:
    """Return a digest of the files' paths, sizes and times.

    Ray knows finished rows by their file and position, which mean nothing once a file has changed.
    """
    files = dataset.filesystem.get_file_info(dataset.files)
    listing = sorted((file.path, file.size, file.mtime_ns) for file in files)
    return xxhash.xxh3_128_hexdigest(json.dumps(listing).encode())
