"""Keeps finished segments under their names: as files where it can, or else in memory."""

import os
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cince_index.files import staged
from cince_index.store.cache.segment import Segment

FOLDER = "faiss-cache"

_VERSION = 2  # It is in each file's name, so that no release reads a file of another layout.
_FILE_NAME = re.compile(rf"(\d+)-(\d+)-(\d+)-(\d+)-(\d+)-(\d+)\.{_VERSION}\.segment")


class SegmentName(NamedTuple):
    """Says that a segment has the `size` rows from `start` to before `stop` that were live at some write.

    `terms` counts the mentions of keywords in them.
    """

    start: int
    stop: int
    size: int
    terms: int
    write_number: int
    write_stamp: int


class SegmentFiles:
    """Threads and processes share it without a lock. Any segment may vanish, which only costs time."""

    def __init__(self, index_folder: Path | None) -> None:
        self.folder = index_folder / FOLDER if index_folder else None
        self._loaded: dict[SegmentName, Segment] = {}
        self._arriving: set[SegmentName] = set()

    def names(self) -> set[SegmentName]:
        matches = map(_FILE_NAME.fullmatch, self._file_names())
        in_files = {SegmentName(*map(int, match.groups())) for match in matches if match}
        return (in_files - self._arriving) | set(self._loaded.copy())

    def get(self, name: SegmentName) -> Segment | None:
        """Return a segment, or None if it has vanished or is damaged."""
        segment = self._loaded.get(name)
        if segment or not self.folder:
            return segment
        try:
            return self._loaded.setdefault(name, Segment.read(_path(self.folder, name)))
        except (OSError, RuntimeError):  # The latter is FAISS, given a later release's file.
            self.remove([name])
            return None

    def put(self, name: SegmentName, segment: Segment) -> Segment:
        """Return the segment as it is kept. A large file is mapped, and not held in memory."""
        self._arriving.add(name)  # Or a search would find the file, and stop to check it.
        try:
            if self.folder:
                path = _path(self.folder, name)
                with (
                    suppress(OSError),
                    staged(path) as draft,
                ):  # A folder that can't be written only costs time.
                    segment.write(draft)
                with suppress(OSError):
                    segment = Segment.read(path)
            self._loaded[name] = segment
        finally:
            self._arriving.discard(name)
        return segment

    def remove(self, names: Iterable[SegmentName]) -> None:
        for name in names:
            self._loaded.pop(name, None)
            if self.folder:
                with suppress(OSError):
                    _path(self.folder, name).unlink()

    def sweep(self, drafts_older_than: float) -> None:
        """Remove files of other layouts, and the drafts of killed writers, whose age is in seconds."""
        if not self.folder:
            return
        for path in map(self.folder.joinpath, self._file_names()):
            with suppress(OSError):
                if path.suffix == ".segment" and not _FILE_NAME.fullmatch(path.name):
                    path.unlink()
                elif path.match(".partial-*") and time.time() - path.stat().st_mtime >= drafts_older_than:
                    shutil.rmtree(path)

    def unload(self) -> None:
        self._loaded = {}

    def _file_names(self) -> list[str]:
        try:
            return os.listdir(self.folder) if self.folder else []  # noqa: PTH208 (Paths are slow to make.)
        except OSError:
            return []


def _path(folder: Path, name: SegmentName) -> Path:
    return folder / f"{'-'.join(map(str, name))}.{_VERSION}.segment"
