"""Reads delimited, Excel, JSON and Parquet files as tables to index."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.decoding import TextFile
from cince_index.ingest.entry import Reading
from cince_index.ingest.spool import Spool
from cince_index.ingest.tables.columns import NamedRow, NamedTable, has_text_column, unnamed_column
from cince_index.ingest.tables.grid import is_new_header
from cince_index.ingest.tables.json_stream import JsonStream
from cince_index.ingest.tables.numerals import is_numeral
from cince_index.ingest.tables.reader import Table, grid_table, read_table

_NO_TITLE = re.compile(r"sep=.?|```\w*")  # Excel's hint, and the fence of a pasted block.
_EMPTY_CELLS = {"", "\N{EN DASH}", "\N{EM DASH}", "\N{HORIZONTAL BAR}"}


def read_delimited(path: Path, reading: Reading) -> Iterator[NamedTable]:
    """Yield the one table of a CSV or TSV file."""
    is_header = partial(has_text_column, wanted=reading.text)
    table = read_table(path, is_header, guess_header=True, encoding=reading.encoding, note=reading.note)
    yield _string_table(table, "line", reading)


def read_excel(path: Path, reading: Reading) -> Iterator[NamedTable]:
    """Yield a table for each visible sheet of a workbook."""
    from cince_index.ingest.tables.excel import sheet_grids  # It needs an extra.

    is_header = partial(has_text_column, wanted=reading.text)
    for sheet, grid in sheet_grids(path, reading.note):
        # In a sheet no cell can have slipped into the next column, so a column needs no name.
        width = max((len(cells) for _, cells in grid), default=0)
        table = grid_table(iter(grid), is_header, guess_header=True, width=width)
        yield _string_table(table, "row", reading, sheet)


def read_json(path: Path, reading: Reading) -> Iterator[NamedTable]:
    """Yield the one table of a JSON or JSON Lines file: its values, or the rows inside its only value."""
    with TextFile(path, reading.encoding, reading.note).open() as stream:
        json_stream = JsonStream(stream)
        if json_stream.next_character() == "[":
            yield _json_table(enumerate(json_stream.items(), 1), "row")
            return
        values = json_stream.values()
        start = list(islice(values, 2))
        nested_rows = _nested_rows(start[0][1], reading) if len(start) == 1 else None
        if nested_rows is None:
            yield _json_table(chain(start, values), "line")
        else:
            yield _json_table(enumerate(nested_rows, 1), "row")


def read_parquet(path: Path, reading: Reading) -> Iterator[NamedTable]:
    """Yield the one table of a Parquet file."""
    from cince_index.ingest.tables.parquet import parquet_rows  # It needs an extra.

    yield _typed_table(enumerate(parquet_rows(path, reading.note), 1), "row")


def _string_table(table: Table, unit: str, reading: Reading, sheet: str = "") -> NamedTable:
    """Return the table with its cells by name, leaving out the empty ones."""
    names = _distinct_names(table.header or [])
    may_be_several = not has_text_column(names, reading.text)  # A report puts one table under another.
    rows: Spool[NamedRow] = Spool()
    above = None
    for number, cells, _ in table.rows:
        named = zip(names, cells, strict=True)
        rows.append((number, {name: cell for name, cell in named if cell not in _EMPTY_CELLS}))
        if may_be_several and above and is_new_header((number, cells), above):
            reading.note(
                f"If another table begins at {unit} {number}, move it to a sheet or file of its own."
            )
            may_be_several = False
        if may_be_several and any(map(is_numeral, cells)):  # A caption may stand between the two.
            above = (number, cells)
    title = [row for row in table.title if not _NO_TITLE.fullmatch("".join(row[1]))]
    return NamedTable(names, rows, unit, is_typed=False, separator=table.separator, sheet=sheet, title=title)


def _distinct_names(header: list[str]) -> list[str]:
    """Return the names of the columns. A column's number makes up for a missing or repeated name."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or unnamed_column(number)
        while name in names:
            name = f"{name} {number}"
        names[name] = None
    return list(names)


def _typed_table(rows: Iterable[NamedRow], unit: str) -> NamedTable:
    """Return a table whose columns are all the keys of its rows, in the order of their first use."""
    names: dict[str, None] = {}
    spool: Spool[NamedRow] = Spool()
    for number, cells in rows:
        names.update(dict.fromkeys(cells))
        spool.append((number, cells))
    return NamedTable(list(names), spool, unit, is_typed=True)


def _nested_rows(value: Any, reading: Reading) -> list[Any] | None:
    """Return the rows inside a file's only JSON value, or None if that value is itself the row."""
    if not isinstance(value, dict):
        return None
    rows_key = _key_of_rows(value, reading)
    if rows_key is not None:
        if len(value) > 1:
            reading.note(f"The rows are those in {rows_key!r}; the keys beside it are left out.")
        return list(value[rows_key])
    if all(isinstance(item, dict) for item in value.values()):
        return [{"id": key, **item} for key, item in value.items()]
    return None


def _key_of_rows(wrapper: dict[str, Any], reading: Reading) -> str | None:
    """Return the key of the one array of rows in an object such as {"count": 2, "data": [...]}, or None."""
    row_types = (dict, str) if len(wrapper) == 1 else (dict,)  # Beside other keys, strings are a row's tags.
    array_keys = []
    other_keys = []
    for key, item in wrapper.items():
        if isinstance(item, list) and item and isinstance(item[0], row_types):
            array_keys.append(key)
        else:
            other_keys.append(key)
    if len(array_keys) != 1 or has_text_column(other_keys, reading.text):
        return None
    return array_keys[0]


def _json_table(numbered_values: Iterable[tuple[int, Any]], unit: str) -> NamedTable:
    def cells(number: int, value: Any) -> dict[str, Any]:
        if isinstance(value, str):
            return {"text": value}
        if isinstance(value, dict):
            return _flatten_metadata(value)
        raise InputError(f"Its {unit} {number} is {json.dumps(value):.40}, not an object or a string.")

    return _typed_table(((number, cells(number, value)) for number, value in numbered_values), unit)


def _flatten_metadata(fields: dict[str, Any]) -> dict[str, Any]:
    """Move the fields under `metadata` to the top level, unless one of their names is taken there.

    BEIR and LangChain nest their fields like this, and a filter sees only the top level.
    """
    nested = fields.get("metadata")
    if not isinstance(nested, dict) or not nested.keys().isdisjoint(fields):
        return fields
    top_level = {name: value for name, value in fields.items() if name != "metadata"}
    return top_level | nested
