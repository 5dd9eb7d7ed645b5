"""Keeps segments in step with the records, in memory and as files that can be deleted at any time."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from cince_index.files import staged
from cince_index.model.model import CinceModel
from cince_index.parallel import Lock
from cince_index.progress import report
from cince_index.store.filters import Mask
from cince_index.store.segment import Segment
from cince_index.store.snapshot import Snapshot, Span
from cince_index.store.tables import Tables, Write

APPROXIMATE_FROM = 20_000  # records
SMALLEST_SPAN, LARGEST_SPAN = 2**9, 2**17


class Cache:
    def __init__(self, index_folder: Path | None) -> None:
        self._folder = index_folder and index_folder / "faiss-cache"
        self._snapshots: dict[bool, Snapshot] = {}
        self._updating = Lock()

    def snapshot(self, tables: Tables, model: CinceModel, *, exact: bool = False) -> Snapshot:
        """The segments for the state that `tables` sees, reusing all that are still good."""
        write = tables.last_write()
        exact = exact or write.size < APPROXIMATE_FROM
        known = self._snapshots.get(exact)
        if known and known.write == write:
            return known
        with self._updating:
            known = self._snapshots.get(exact)
            if not known or known.write != write:
                known = self._snapshots[exact] = self._update(tables, model, write, exact, known)
            return known

    def forget(self) -> None:
        self._snapshots = {}

    def erase(self) -> None:
        self.forget()
        self._remove_files("*", keep=[], up_to=sys.maxsize)

    def _update(
        self, tables: Tables, model: CinceModel, write: Write, exact: bool, known: Snapshot | None
    ) -> Snapshot:
        kind = "exact" if exact else "approximate"
        names = {span: f"{span[0]}-{span[1]}.{kind}.segment" for span in _spans(write.next_row)}
        segments: dict[Span, Segment] = {}
        undeleted, wrote = _undeleted(tables, write, known), False
        for (start, stop), name in names.items():
            path = self._folder / name if self._folder and stop - start >= SMALLEST_SPAN else None
            segment = known.segments.get((start, stop)) if known else None
            if not _usable(segment, tables, undeleted) and path:
                segment = _read(path)
            if not segment or not _usable(segment, tables, undeleted):
                report("Building the search cache", start, write.next_row)
                segment = Segment.build(tables, model, start, stop, exact=exact)
                if path:
                    with suppress(OSError):  # A folder that can't be written only costs time.
                        with staged(path) as draft:
                            segment.write(draft)
                        segment, wrote = Segment.read(path), True
            segments[start, stop] = segment
        if wrote:
            self._remove_files(kind, keep=list(names.values()), up_to=write.next_row)
        return Snapshot(write, model, segments, undeleted, exact=exact)

    def _remove_files(self, kind: str, keep: list[str], up_to: int) -> None:
        """Spares spans that end after row `up_to`: they are those of a reader that sees later writes."""
        if not self._folder:
            return
        for path in self._folder.glob(f"*-*.{kind}.segment"):
            with suppress(OSError, ValueError):
                if path.name not in keep and int(path.name.split("-")[1].split(".")[0]) <= up_to:
                    path.unlink()
        for left_by_a_kill in self._folder.glob(".partial-*"):
            with suppress(OSError):
                if not keep or left_by_a_kill.stat().st_mtime < time.time() - 600:
                    shutil.rmtree(left_by_a_kill)


def _spans(row_count: int) -> Iterator[Span]:
    """Cut the row numbers like the bits of their count, so that new rows leave the large spans alone."""
    start, size = 0, LARGEST_SPAN
    if not row_count:
        yield 0, 0
    while start < row_count:
        while size > row_count - start:
            size //= 2
        stop = start + size if size >= SMALLEST_SPAN else row_count
        yield start, stop
        start = stop


def _undeleted(tables: Tables, write: Write, known: Snapshot | None) -> Mask:
    """False for each row deleted since the model was set. It reads only the writes that `known` lacks."""
    undeleted, since = np.ones(write.next_row, dtype=bool), 0
    if known and tables.knows_write(known.write.number, known.write.stamp):
        undeleted[: len(known.alive)], since = known.alive, known.write.number
    undeleted[tables.deleted_since(since)] = False
    return undeleted


def _usable(segment: Segment | None, tables: Tables, undeleted: Mask) -> bool:
    """Whether the write that it covers is in this index's history, and at least half its rows are left."""
    if segment is None or not tables.knows_write(segment.number, segment.stamp):
        return False
    return 2 * int(np.count_nonzero(undeleted[segment.rows])) >= len(segment.rows)


def _read(path: Path) -> Segment | None:
    try:
        return Segment.read(path)
    except (OSError, RuntimeError):  # The latter is FAISS, given a later release's file.
        return None
