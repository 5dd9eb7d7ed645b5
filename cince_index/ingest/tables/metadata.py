"""Turns the columns of a table that are neither its text nor its ids into metadata."""

import math
from collections.abc import Callable
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note
from cince_index.ingest.entry import RESERVED_KEYS
from cince_index.ingest.tables.cells import Column
from cince_index.ingest.tables.columns import NamedTable
from cince_index.store.records import MAX_METADATA_BYTES, plain_value


class RowMetadata:
    """Gives each row its values in the columns `names`, and its place in the file.

    Attributes:
        binary_columns: Those that it has left out so far.
    """

    def __init__(self, table: NamedTable, names: list[str], text_columns: list[str], note: Note) -> None:
        self._table = table
        self._keys = {name: metadata_key(name, names) for name in names}
        for name in RESERVED_KEYS:
            if name in self._keys:
                note(f"The column {name!r} is stored as {self._keys[name]!r}.")
        self._converters = _converters(table, names, text_columns, note)
        self.binary_columns: set[str] = set()

    def of(self, number: int, cells: dict[str, Any]) -> dict[str, Any]:
        metadata = {}
        for name, cell in cells.items():
            if name not in self._keys:
                continue
            if isinstance(cell, bytes):
                self.binary_columns.add(name)
            elif (value := self._converters[name](cell)) is not None:
                metadata[self._keys[name]] = value
        if self._table.sheet:
            metadata["sheet"] = self._table.sheet
        metadata[self._table.unit] = number
        return metadata


def metadata_key(name: str, names: list[str]) -> str:
    """Return the key for a column: its name, or if that is reserved, a prefixed one that isn't in `names`."""
    if name not in RESERVED_KEYS:
        return name
    key = f"column_{name}"
    while key in names:
        key = f"column_{key}"
    return key


def _converters(
    table: NamedTable, names: list[str], text_columns: list[str], note: Note
) -> dict[str, Callable[[Any], Any]]:
    """Return, for each column, the function that gives the value of one of its cells."""
    if table.is_typed:
        return dict.fromkeys(names, _storable_value)
    columns = {name: Column() for name in names}
    for _, cells in table.rows if names else []:
        if text_columns and cells.keys().isdisjoint(text_columns):
            continue  # A row without text is left out, and may hold units or remarks.
        for name, cell in cells.items():
            if name in columns:
                columns[name].see(cell)
    return {name: column.converter(name, table.separator, note) for name, column in columns.items()}


def _storable_value(cell: Any) -> Any:
    """Return a cell in JSON's types, or else as a string. NaN stands for a missing value, and gives None."""
    if isinstance(cell, float) and math.isnan(cell):
        return None
    try:
        return plain_value(cell, MAX_METADATA_BYTES)
    except InputError:
        return str(cell)
