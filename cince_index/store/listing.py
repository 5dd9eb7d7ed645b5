"""Reads records without searching: by id, by page, and as counts."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from cince_index.arrays import Ints, sorted_distinct
from cince_index.store.filters.conditions import Condition
from cince_index.store.filters.fields import IN_LIST, OTHER, StoredValue, stored_value
from cince_index.store.filters.selection import Filtered
from cince_index.store.records import Record
from cince_index.store.store import Store
from cince_index.store.tables import in_batches
from cince_index.texts import to_bytes

_RECORDS_PER_PAGE = 1000


def get(store: Store, ids: list[str], condition: Condition | None = None) -> list[Record]:
    with store.tables() as tables:
        records = tables.records(tables.rows_of(ids).values())
    return [record for record in records if not condition or condition.passes(record)]


def select(store: Store, condition: Condition | None) -> list[Record]:
    with store.filtered(condition) as filtered:
        rows = np.flatnonzero(filtered.selection.mask).tolist()
        return [record for batch in in_batches(rows) for record in filtered.records(batch)]


def count(store: Store, condition: Condition | None) -> int:
    if condition is None:
        return store.size()
    with store.filtered(condition) as filtered:
        return filtered.selection.count


def page(store: Store, after: str, limit: int, condition: Condition | None) -> list[Record]:
    """Walk through the ids in order; or, if that would pass over more rows than are selected, sort those."""
    with store.filtered(condition) as filtered:
        tables, _, selection = filtered
        is_narrow = selection.count**2 < limit * (selection.write.size - selection.count)
        with tables.ids_after(after, np.flatnonzero(selection.mask) if is_narrow else None) as ids_and_rows:
            listed = list(islice(((id, row) for id, row in ids_and_rows if selection.mask[row]), limit))
        records = filtered.records([row for _, row in listed])
        if [to_bytes(record.id) for record in records] != [id for id, _ in listed]:
            raise tables.damaged("an id leads to another record")
        return records


def all_records(store: Store) -> Iterator[Record]:
    """Yield all records in the order of their ids. No transaction stays open between pages."""
    after = ""
    while records := page(store, after, _RECORDS_PER_PAGE, None):
        yield from records
        after = records[-1].id


def facets(store: Store, key: str, condition: Condition | None) -> dict[Hashable, int]:
    """Count the selected records by each value of a key, commonest first."""
    with store.filtered(condition) as filtered, filtered.tables.decoding():
        counts: Counter[Hashable] = Counter()
        for value, rows in _selected_rows_by_value(filtered, key).items():
            # The table for filters has no checksums and spells True as 1, so the value comes from a record.
            [record] = filtered.records([int(rows[0])])
            counts[_label(record.metadata.get(key), value)] += len(rows)
    return dict(counts.most_common())


def _selected_rows_by_value(filtered: Filtered, key: str) -> dict[StoredValue, Ints]:
    """Return them in the order of the values. A list counts for each of its items, and not as a whole."""
    groups: defaultdict[StoredValue, list[Ints]] = defaultdict(list)
    for (kind, value), rows in filtered.tables.fields().rows_by_value(key):
        selected = rows[filtered.selection.mask[rows]]
        is_whole_list = kind == OTHER and value.startswith(b"[")
        if len(selected) and not is_whole_list:
            groups[StoredValue(kind % IN_LIST, value)].append(selected)
    return {value: sorted_distinct(groups[value]) for value in sorted(groups)}


def _label(field: Any, wanted: StoredValue) -> Hashable:
    """Return the value or list item that is stored as `wanted`. A dict or a list becomes JSON."""
    for value in field if isinstance(field, list) else [field]:
        if stored_value(value) == wanted:
            return value if isinstance(value, Hashable) else json.dumps(value, sort_keys=True)
    raise ValueError("the table for filters disagrees with a record")
