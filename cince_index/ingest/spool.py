"""Keeps the rows of a large file on disk while they are needed."""

import pickle
import weakref
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Generic, TypeVar

from cince_index.errors import InputError

_ITEMS_PER_BATCH = 256
_MOST_BYTES_IN_MEMORY = 16_000_000

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """A spool is a list that can only be added to and iterated. Its file has no name, and ends with it."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._file = SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._batch_starts: list[int] = []
        self._end = 0
        self._last_batch: list[Item] = []
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        self._last_batch.append(item)
        if len(self._last_batch) == _ITEMS_PER_BATCH:
            self._write_last_batch()

    def __len__(self) -> int:
        return len(self._batch_starts) * _ITEMS_PER_BATCH + len(self._last_batch)

    def __iter__(self) -> Iterator[Item]:
        for start in self._batch_starts:
            self._file.seek(start)
            yield from pickle.load(self._file)
        yield from self._last_batch

    def _write_last_batch(self) -> None:
        try:
            self._file.seek(self._end)
            pickle.dump(self._last_batch, self._file)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Its rows can't be kept in {gettempdir()}: {error.strerror}. Set TMPDIR to another folder."
            ) from error
        self._batch_starts.append(self._end)
        self._end = self._file.tell()
        self._last_batch = []
