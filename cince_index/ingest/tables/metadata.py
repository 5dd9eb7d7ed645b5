"""Turns the columns of a table that are neither its text nor its ids into metadata."""

import math
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note
from cince_index.ingest.tables.cells import convert_column
from cince_index.ingest.tables.columns import NamedTable, format_names
from cince_index.store.records import MAX_METADATA_BYTES, plain_value

# Indexing a file writes these keys itself.
_RESERVED_KEYS = ("source", "page", "line", "sheet", "row", "passage", "document", "read_with")


def row_metadatas(table: NamedTable, names: list[str], note: Note) -> list[dict[str, Any]]:
    """Return the metadata of each row: its values in the columns `names`, and its place in the file."""
    keys = {name: metadata_key(name, names) for name in names}
    for name in _RESERVED_KEYS:
        if name in keys:
            note(f"The column {name!r} is stored as {keys[name]!r}.")
    converted = {} if table.is_typed else _convert_columns(table, names, note)
    binary_columns = set()
    metadatas = []
    for number, cells in table.rows:
        metadata = {}
        for name, cell in cells.items():
            if name not in keys:
                continue
            if isinstance(cell, bytes):
                binary_columns.add(name)
                continue
            value = _storable_value(cell) if table.is_typed else converted[name][cell]
            if value is not None:
                metadata[keys[name]] = value
        if table.sheet:
            metadata["sheet"] = table.sheet
        metadata[table.unit] = number
        metadatas.append(metadata)
    if binary_columns:
        note(f"Left out the binary column(s) {format_names(sorted(binary_columns))}.")
    return metadatas


def metadata_key(name: str, names: list[str]) -> str:
    """Return the key for a column: its name, or if that is reserved, a prefixed one that isn't in `names`."""
    if name not in _RESERVED_KEYS:
        return name
    key = f"column_{name}"
    while key in names:
        key = f"column_{key}"
    return key


def _convert_columns(table: NamedTable, names: list[str], note: Note) -> dict[str, dict[str, Any]]:
    """Return, for each of these columns of strings, the value of each of its distinct cells."""
    converted = {}
    for name in names:
        distinct_cells = {cells[name] for _, cells in table.rows if name in cells}
        converted[name] = convert_column(name, distinct_cells, table.separator, note)
    return converted


def _storable_value(cell: Any) -> Any:
    """Return a cell in JSON's types, or else as a string. NaN stands for a missing value, and gives None."""
    if isinstance(cell, float) and math.isnan(cell):
        return None
    try:
        return plain_value(cell, MAX_METADATA_BYTES)
    except InputError:
        return str(cell)
