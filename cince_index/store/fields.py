"""Looks rows up by their metadata, in the `fields` table. Keys and values are always bound parameters."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from cince_index.arrays import Mask
from cince_index.texts import to_bytes

Lookup = Callable[..., Mask]  # (SQL condition, key, *parameters) -> the rows that have such a field
Matcher = Callable[[Lookup], Mask]

_NUMBER = 0
_STRING = 1
_OTHER = 2
_IN_LIST = 3  # Added to the kind of a list's item.
_VALUES_PER_QUERY = 10_000  # SQLite takes at most 32,766 parameters.


class StoredValue(NamedTuple):
    """Two metadata values are equal to a filter if their stored values are."""

    kind: int
    value: Any


def stored_value(value: Any) -> StoredValue:
    if isinstance(value, int | float):
        return StoredValue(_NUMBER, value)
    if isinstance(value, str):
        return StoredValue(_STRING, to_bytes(value))
    return StoredValue(_OTHER, json.dumps(_canonical(value), sort_keys=True).encode())


def field_entries(metadata: dict[str, Any]) -> Iterator[tuple[bytes, int, Any]]:
    """Yield the (key, kind, value) entries under which a record can be found."""
    for key, value in metadata.items():
        yield to_bytes(key), *stored_value(value)
        if isinstance(value, list):
            for item in set(map(stored_value, value)):
                yield to_bytes(key), item.kind + _IN_LIST, item.value


def matching(matcher: Matcher, connection: sqlite3.Connection, row_count: int) -> Mask:
    def lookup(condition: str, key: str, *parameters: object) -> Mask:
        query = f"SELECT coalesce(group_concat(row), '') FROM fields WHERE key = ? AND {condition}"
        [rows] = connection.execute(query, (to_bytes(key), *parameters)).fetchone()
        mask = np.zeros(row_count, dtype=bool)
        mask[np.fromstring(rows, np.int64, sep=",")] = True
        return mask

    return matcher(lookup)


def present(key: str) -> Matcher:
    return lambda lookup: lookup("kind < ?", key, _IN_LIST)


def compared(key: str, sql_operator: str, operand: StoredValue) -> Matcher:
    return lambda lookup: lookup(f"kind = ? AND value {sql_operator} ?", key, *operand)


def among(key: str, operands: Iterable[StoredValue]) -> Matcher:
    by_kind = sorted(operands)

    def match(lookup: Lookup) -> Mask:
        mask = lookup("FALSE", key)
        for kind, group in groupby(by_kind, key=lambda operand: operand.kind):
            values = [operand.value for operand in group]
            for start in range(0, len(values), _VALUES_PER_QUERY):
                batch = values[start : start + _VALUES_PER_QUERY]
                placeholders = ",".join("?" * len(batch))
                mask |= lookup(f"kind = ? AND value IN ({placeholders})", key, kind, *batch)
        return mask

    return match


def containing(key: str, operand: StoredValue) -> Matcher:
    """Match a list that has the item, or a string that has the substring."""
    in_a_list = among(key, [StoredValue(operand.kind + _IN_LIST, operand.value)])
    if operand.kind != _STRING:
        return in_a_list
    return lambda lookup: in_a_list(lookup) | lookup("kind = ? AND instr(value, ?)", key, *operand)


def _canonical(value: Any) -> Any:
    """Give one spelling to values that Python holds equal, such as [1], [1.0] and [True]."""
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, int | float) and value == int(value):
        return int(value)
    return value
