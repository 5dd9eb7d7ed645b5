"""Looks rows up by their metadata, in the `fields` table. Keys and values are always bound parameters."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cince_index.arrays import Ints, Mask
from cince_index.texts import to_bytes

Key = str | None  # A metadata key, or None for the id.

NUMBER = 0
STRING = 1
OTHER = 2
IN_LIST = 3  # Added to the kind of a list's item.

_ROWS = "coalesce(group_concat(row), '')"  # One string is much quicker to fetch than a tuple for each row.
_IDS_AS_FIELDS = f"(SELECT row, {STRING} AS kind, id AS value FROM records)"
_MOST_KEPT_KEYS = 16


class StoredValue(NamedTuple):
    """Two metadata values are equal to a filter if their stored values are."""

    kind: int
    value: Any

    def in_a_list(self) -> "StoredValue":
        return StoredValue(self.kind + IN_LIST, self.value)


def stored_value(value: Any) -> StoredValue:
    if isinstance(value, int | float):
        return StoredValue(NUMBER, value)
    if isinstance(value, str):
        return StoredValue(STRING, to_bytes(value))
    return StoredValue(OTHER, json.dumps(comparable_value(value), sort_keys=True).encode())


def stored_values(value: Any) -> set[StoredValue]:
    """Return all that a value can be found under: itself and, for a list, each of its items."""
    items = value if isinstance(value, list) else []
    return {stored_value(value), *[stored_value(item).in_a_list() for item in items]}


def field_entries(metadata: dict[str, Any]) -> Iterator[tuple[bytes, int, Any]]:
    """Yield a record's (key, kind, value) entries."""
    for key, value in metadata.items():
        for stored in stored_values(value):
            yield to_bytes(key), *stored


class Fields:
    """Answers the look-ups of one filter. Damage can make it raise ValueError or IndexError."""

    def __init__(self, connection: sqlite3.Connection, row_count: int) -> None:
        self._connection = connection
        self._row_count = row_count
        self._having: dict[Key, Mask] = {}

    def where(self, key: Key, condition: str, *parameters: object) -> Mask:
        """Flag the rows whose field has a `kind` and a `value` that meet an SQL condition."""
        if key is None:
            query = f"SELECT {_ROWS} FROM {_IDS_AS_FIELDS} WHERE {condition}"
        else:
            query = f"SELECT {_ROWS} FROM fields WHERE key = ? AND {condition}"
            parameters = (to_bytes(key), *parameters)
        [rows] = self._connection.execute(query, parameters).fetchone()
        mask = np.zeros(self._row_count, dtype=bool)
        mask[_parsed(rows)] = True
        return mask

    def having(self, key: Key) -> Mask:
        """Flag the rows that have a field. This is slow, and each `$ne` asks for it, so it is kept."""
        if key not in self._having:
            if len(self._having) == _MOST_KEPT_KEYS:
                self._having.clear()
            self._having[key] = self.where(key, "kind < ?", IN_LIST)
        return self._having[key]

    def rows_by_value(self, key: str) -> Iterator[tuple[StoredValue, Ints]]:
        query = f"SELECT kind, value, {_ROWS} FROM fields WHERE key = ? GROUP BY kind, value"
        for kind, value, rows in self._connection.execute(query, (to_bytes(key),)):
            yield StoredValue(kind, value), _parsed(rows)


def _parsed(rows: str) -> Ints:
    return np.fromstring(rows, np.int64, sep=",")


def comparable_value(value: Any) -> Any:
    """Give one spelling to values that a filter holds equal, such as [1], [1.0] and [True].

    Args:
        value: A `Record`'s metadata, or any other value in JSON's types.

    Returns:
        A copy in which each boolean and each whole number is an `int`.
    """
    if isinstance(value, list):
        return [comparable_value(item) for item in value]
    if isinstance(value, dict):
        return {key: comparable_value(item) for key, item in value.items()}
    if isinstance(value, int | float) and value == int(value):
        return int(value)
    return value
