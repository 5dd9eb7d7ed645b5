"""Works out which rows pass a filter, and remembers that from call to call and from write to write."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xxhash

from cince_index.arrays import Mask
from cince_index.parallel import Lock
from cince_index.store.filters.conditions import Condition
from cince_index.store.records import Record
from cince_index.store.tables import Tables, Write
from cince_index.texts import to_bytes

_MOST_BYTES = 64_000_000
_BYTES_PER_ROW = 2  # Its flag here, and what a search keeps beside that.
_BYTES_PER_FILTER = 320_000  # A search keeps the numbers of the rows that pass, unless they are many.
_MOST_ROWS_TO_TEST = 512  # With more new rows than this, the `fields` table is quicker.


@dataclass(frozen=True, eq=False)
class Selection:
    """Flags the live rows that pass a condition, or all live rows, as of one write."""

    write: Write
    mask: Mask
    count: int


class Filtered(NamedTuple):
    """Shows one state of an index through a filter."""

    tables: Tables
    condition: Condition | None
    selection: Selection

    def records(self, rows: Iterable[int]) -> list[Record]:
        """Read some of the selected rows, and make sure that each really passes."""
        records = self.tables.records(rows)
        if self.condition and not all(map(self.condition.passes, records)):
            raise self.tables.damaged("the table for filters disagrees with a record")
        return records

    def rows_of(self, ids: Iterable[str]) -> list[int]:
        """Return the rows of those ids that are selected."""
        with self.tables.decoding():
            return [row for row in self.tables.rows_of(ids).values() if self.selection.mask[row]]


class Selector:
    """Selects for one call. Make it before the call's transaction, so that what it knows is never newer."""

    def __init__(self, memory: "SelectionMemory", condition: Condition | None) -> None:
        self._memory = memory
        self._condition = condition
        self._key = xxhash.xxh3_128_digest(to_bytes(repr(condition))) if condition else b""
        self._earlier_live = memory.live
        self._earlier = memory.recall(self._key)

    def live(self, tables: Tables) -> Selection:
        """Select all rows that haven't been deleted."""
        earlier = self._earlier_live
        write = tables.last_write()
        if earlier and earlier.write == write:
            return earlier
        with tables.decoding():
            if write.size == write.next_row:
                mask = np.ones(write.next_row, dtype=bool)
            elif earlier and _is_known(tables, earlier):
                mask = np.pad(earlier.mask, (0, write.next_row - len(earlier.mask)), constant_values=True)
                mask[tables.deleted_since(earlier.write.number)] = False
            else:
                mask = tables.fields().having(None)
        if np.count_nonzero(mask) != write.size:
            raise tables.damaged("the log of writes disagrees with the records")
        self._memory.live = self._earlier_live = Selection(write, mask, write.size)
        return self._earlier_live

    def filtered(self, tables: Tables) -> Filtered:
        """Select the live rows that pass the condition."""
        if self._condition is None:
            return Filtered(tables, None, self.live(tables))
        selection = self._earlier
        if not selection or selection.write != tables.last_write():
            mask = self._flags(tables, self._condition) & self.live(tables).mask
            selection = Selection(tables.last_write(), mask, int(np.count_nonzero(mask)))
        self._memory.keep(self._key, selection)
        return Filtered(tables, self._condition, selection)

    def _flags(self, tables: Tables, condition: Condition) -> Mask:
        """Rows never change, so only those that are newer than the earlier selection need a test."""
        earlier = self._earlier
        row_count = tables.last_write().next_row
        if not (earlier and _is_known(tables, earlier)) or row_count - len(earlier.mask) > _MOST_ROWS_TO_TEST:
            with tables.decoding():
                return condition.rows(tables.fields())
        mask = np.pad(earlier.mask, (0, row_count - len(earlier.mask)))
        new_rows = tables.rows_between(len(earlier.mask), row_count)
        mask[new_rows] = [condition.passes(record) for record in tables.records(new_rows)]
        return mask


class SelectionMemory:
    """Keeps the latest selection of all live rows, and those of the most recently used filters."""

    def __init__(self) -> None:
        self.live: Selection | None = None
        self._by_filter: OrderedDict[bytes, Selection] = OrderedDict()
        self._changing = Lock()

    def recall(self, key: bytes) -> Selection | None:
        return self._by_filter.get(key)

    def keep(self, key: bytes, selection: Selection) -> None:
        room = _MOST_BYTES // (_BYTES_PER_ROW * len(selection.mask) + _BYTES_PER_FILTER)
        with self._changing:
            self._by_filter[key] = selection
            self._by_filter.move_to_end(key)
            while len(self._by_filter) > max(room, 1):
                self._by_filter.popitem(last=False)


def _is_known(tables: Tables, selection: Selection) -> bool:
    return tables.knows_write(selection.write.number, selection.write.stamp)
