"""Keeps segments in step with the records.

Saved segments cover the rows from the first on. The few rows after those, the tail, are in no file: each
process reads them from SQLite.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from cince_index.model.fusion import Fusion
from cince_index.model.model import CinceModel
from cince_index.parallel import Lock
from cince_index.progress import report
from cince_index.store.cache.segment import Segment
from cince_index.store.cache.segment_files import SegmentFiles, SegmentName
from cince_index.store.cache.snapshot import Snapshot
from cince_index.store.filters.selection import Selection
from cince_index.store.tables import ROWS_PER_BATCH, Tables, Write

LONGEST_TAIL = 511  # rows
MOST_MEANING_CELLS = 2**27  # in one segment, which is built in memory
MOST_TERMS = 10_000_000  # likewise

_WIDEST_COUNTED = 1024
_NARROWEST_COUNTED = 256


@dataclass(frozen=True)
class State:
    """Holds the segments of one write. They stay the same until the next write, so that pages do too."""

    write: Write
    saved: dict[SegmentName, Segment]
    tail_start: int
    tail: Segment
    _snapshots: WeakKeyDictionary[Selection, Snapshot] = field(default_factory=WeakKeyDictionary)

    def snapshot(self, selection: Selection) -> Snapshot:
        if selection not in self._snapshots:
            segments = [segment for segment in [*self.saved.values(), self.tail] if len(segment.rows)]
            self._snapshots[selection] = Snapshot(segments or [self.tail], selection.mask)
        return self._snapshots[selection]


class Cache:
    def __init__(self, index_folder: Path | None) -> None:
        self.files = SegmentFiles(index_folder)
        self.latest: State | None = None
        self._updating = Lock()

    def state(self, tables: Tables, model: CinceModel, earlier: State | None) -> State:
        """Return the state that `tables` sees. `earlier` is what `latest` was before that transaction."""
        write = tables.last_write()
        if earlier and earlier.write == write:
            return earlier
        with self._updating:
            latest = self.latest
            if latest and latest.write == write:
                return latest
            if latest is earlier or _is_past(latest, tables):
                self.latest = state = self._updated(tables, model, latest)
                if not latest or latest.saved.keys() != state.saved.keys():
                    self.remove_unused(tables)
                return state
            return self._updated(tables, model, earlier)  # Another thread already sees a later write.

    def save_new_rows(self, tables: Tables, model: CinceModel) -> bool:
        """Cut a long tail off, and say if there was one. A writer does this first, so no search has to."""
        write = tables.last_write()
        latest = self.latest
        if latest and write.next_row - latest.tail_start <= LONGEST_TAIL and _is_past(latest, tables):
            return False  # This spares most writes a look into the folder.
        first_new = max((name.stop for name in self.names(tables)), default=0)
        if write.next_row - first_new <= LONGEST_TAIL:
            return False
        self._saved_segments(tables, model, {}, first_new)
        return True

    def names(self, tables: Tables) -> list[SegmentName]:
        """Return the saved segments that a search would use, in the order of their rows."""
        return _cover(tables, self.files.names())

    def remove_unused(self, tables: Tables, *, later_ones_too: bool = False) -> None:
        """Remove segments that were merged or are stale. Those of later writes may be another's new ones."""
        all_names = self.files.names()
        used = _cover(tables, all_names)
        known = _known(tables, all_names)
        covered = used[-1].stop if used else 0
        last = tables.last_write().number
        self.files.remove(name for name in known.difference(used) if name.start < covered)
        self.files.remove(name for name in all_names - known if later_ones_too or name.write_number <= last)

    def forget(self) -> None:
        self.latest = None
        self.files.unload()

    def _updated(self, tables: Tables, model: CinceModel, earlier: State | None) -> State:
        if not _is_past(earlier, tables):
            earlier = None
        saved = self._saved_segments(tables, model, earlier.saved if earlier else {}, start=0)
        tail_start = max((name.stop for name in saved), default=0)
        write = tables.last_write()
        if earlier and earlier.tail_start == tail_start:
            pieces = [earlier.tail, *_pieces(tables, model.fusion, earlier.write.next_row, write.next_row)]
        else:
            pieces = [_empty(model), *_pieces(tables, model.fusion, tail_start, write.next_row)]
        tail = Segment.joined(pieces, write.next_row - tail_start, model.fusion.meaning_width)
        return State(write, saved, tail_start, tail)

    def _saved_segments(
        self, tables: Tables, model: CinceModel, loaded: Mapping[SegmentName, Segment], start: int
    ) -> dict[SegmentName, Segment]:
        """Return segments from row `start` up to the tail. Those that are missing are built."""
        next_row = tables.last_write().next_row
        names = _known(tables, self.files.names() | loaded.keys())
        lost = set()
        saved: dict[SegmentName, Segment] = {}
        while True:
            name = _longest_from(start, names)
            if name:
                segment = loaded.get(name) or self.files.get(name)
                if not segment:  # A merge may just have replaced it.
                    lost.add(name)
                    names = _known(tables, self.files.names() | names) - lost
                    continue
            elif next_row - start > LONGEST_TAIL:
                stop = min((other.start for other in names if other.start > start), default=next_row)
                name, segment = self._build(tables, model, start, min(stop, start + most_rows(model.fusion)))
            else:
                return saved
            saved[name] = segment
            start = name.stop

    def _build(self, tables: Tables, model: CinceModel, start: int, stop: int) -> tuple[SegmentName, Segment]:
        """Build a segment from `start`. It ends before `stop` if it has too many terms by then."""
        pieces = chain([_empty(model)], _up_to_most_terms(_pieces(tables, model.fusion, start, stop)))
        segment = Segment.joined(pieces, stop - start, model.fusion.meaning_width).clustered()
        if segment.terms >= MOST_TERMS:
            stop = int(segment.rows[-1]) + 1
        write = tables.last_write()
        name = SegmentName(start, stop, len(segment.rows), segment.terms, write.number, write.stamp)
        return name, self.files.put(name, segment)


def most_rows(fusion: Fusion) -> int:
    """Return how many rows one segment may have."""
    return MOST_MEANING_CELLS // int(np.clip(fusion.meaning_width, _NARROWEST_COUNTED, _WIDEST_COUNTED))


def _is_past(state: State | None, tables: Tables) -> bool:
    return state is not None and tables.knows_write(state.write.number, state.write.stamp)


def _known(tables: Tables, names: set[SegmentName]) -> set[SegmentName]:
    """Leave out segments of another model, of a copy's history, or of later or undone writes."""
    return {name for name in names if tables.knows_write(name.write_number, name.write_stamp)}


def _longest_from(start: int, names: set[SegmentName]) -> SegmentName | None:
    starting_here = (name for name in names if name.start == start)
    return max(starting_here, key=lambda name: (name.stop, name.write_number), default=None)


def _cover(tables: Tables, names: set[SegmentName]) -> list[SegmentName]:
    """Choose segments that follow each other from the first row on."""
    known = _known(tables, names)
    chosen = []
    start = 0
    while name := _longest_from(start, known):
        chosen.append(name)
        start = name.stop
    return chosen


def _empty(model: CinceModel) -> Segment:
    return Segment.of(np.empty(0, np.int64), model.run_encoders([]), model.fusion)


def _up_to_most_terms(pieces: Iterator[Segment]) -> Iterator[Segment]:
    terms = 0
    for piece in pieces:
        yield piece
        terms += piece.terms
        if terms >= MOST_TERMS:
            return


def _pieces(tables: Tables, fusion: Fusion, start: int, stop: int) -> Iterator[Segment]:
    """Read the live rows from `start` to before `stop`, a batch at a time."""
    for first in range(start, stop, ROWS_PER_BATCH):
        if stop - start > LONGEST_TAIL:
            report("Building the search cache", first, tables.last_write().next_row)
        if rows := tables.rows_between(first, min(first + ROWS_PER_BATCH, stop)):
            yield Segment.of(np.array(rows), tables.encoded(rows, with_parts=True), fusion)
