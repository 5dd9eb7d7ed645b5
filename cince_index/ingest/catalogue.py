"""Remembers each indexed file: where it is, how it was read, and how to tell that it hasn't changed."""

import os
import stat
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import file_digest
from pathlib import Path
from typing import Any

import xxhash

from cince_index.ingest import places
from cince_index.ingest.entry import UsedColumns
from cince_index.ingest.options import ReadingOptions
from cince_index.ingest.readers import MAX_FILE_BYTES
from cince_index.store.tables import Tables

# The coarsest clock of a file system. A file that is younger could change again, and keep its times.
_TICK_NANOSECONDS = 2_000_000_000


@dataclass(eq=False)
class IndexedFile:
    """Holds what the index knows of a file. docs/format.md describes the fields. All paths are absolute."""

    number: int
    path: str
    name: str = ""
    source: str = ""
    mount: str = ""
    root: str = ""
    root_as_named: str = ""
    index_folder: str = ""
    options: ReadingOptions = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    used_columns: UsedColumns = field(default_factory=dict)
    moving_tags: dict[str, dict[str, Any]] = field(default_factory=dict)
    records: int = 0
    has_taken_ids: bool = False
    status: list[int] = field(default_factory=list)
    digest: str = ""
    readers_version: int = 0
    format_1_source: str = ""
    format_1_doubtful_ids: list[str] = field(default_factory=list)
    is_current: bool = False

    def follow(self, old_folder: str, new_folder: str) -> None:
        """Note that a folder which holds the file and its root has moved."""
        self.path = places.moved(self.path, old_folder, new_folder)
        if self.root:
            self.source = places.moved(self.source, old_folder, new_folder)
            if places.is_within(self.mount, old_folder):
                self.mount = places.moved(self.mount, old_folder, new_folder)
            self.root = places.moved(self.root, old_folder, new_folder)
            self.root_as_named = self.root


class Catalogue:
    """Holds all indexed files by their numbers, and saves those that have changed."""

    def __init__(self, tables: Tables | None) -> None:
        self.files: dict[int, IndexedFile] = {}
        if tables and tables.is_migrated:
            with tables.decoding():
                for number, state, is_current in tables.origins.files():
                    self.files[number] = IndexedFile(number, **state, is_current=is_current)
        self._saved = {number: vars(file).copy() for number, file in self.files.items()}
        self._last_number = max(self.files, default=0)

    def new_file(self, path: str) -> IndexedFile:
        """Return a file with a number of its own. It is not yet among `files`."""
        self._last_number += 1
        return IndexedFile(self._last_number, path)

    def unsaved(self, files: Iterable[IndexedFile]) -> list[IndexedFile]:
        return [file for file in files if vars(file) != self._saved.get(file.number)]

    def save(self, tables: Tables, files: Iterable[IndexedFile]) -> None:
        for file in files:
            state = vars(file).copy()
            del state["number"], state["is_current"]
            tables.origins.save_file(file.number, state, is_current=file.is_current)
            self._saved[file.number] = vars(file).copy()


def file_status(path: str) -> list[int]:
    """Return a file's size and times, which change whenever it does; or nothing, if it has none."""
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if stat.S_ISREG(status.st_mode) else []


def settled_status(path: str) -> list[int]:
    """Return a file's status only if its next change is sure to give another."""
    status = file_status(path)
    return status if status and max(status[1:]) < time.time_ns() - _TICK_NANOSECONDS else []


def content_digest(path: str) -> str:
    """Return a hash of a file's bytes, or an empty string if it can't be read. Reading it says why."""
    status = file_status(path)
    if not status or status[0] > MAX_FILE_BYTES:
        return ""
    try:
        with Path(path).open("rb", buffering=0) as file:
            return str(file_digest(file, xxhash.xxh3_128).hexdigest())
    except OSError:
        return ""
