"""Turns the rows of tables into entries to index."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.entry import Contents, Entry, Reading, UsedColumns
from cince_index.ingest.passages import row_texts
from cince_index.ingest.spool import Spool
from cince_index.ingest.tables.columns import (
    NamedTable,
    choose_id_column,
    choose_text_columns,
    format_names,
    unnamed_column,
)
from cince_index.ingest.tables.metadata import RowMetadata, metadata_key
from cince_index.ingest.tables.names import BODY_NAMES, matching_names


def table_contents(tables: Iterable[NamedTable], reading: Reading) -> Contents:
    """Return an entry for each row with text in the tables of one file.

    A sheet that can't be used, such as a cover, is named and left out if another one can. But if that
    sheet had records before, the file is refused, so that they stay.
    """
    entries: Spool[Entry] = Spool()
    used_columns: UsedColumns = {}
    all_columns = set()
    refusals = {}
    for table in tables:
        if not table.rows:
            continue
        try:
            id_column, columns = _choose_columns(table, reading)
        except InputError as error:
            refusals[table.sheet] = f"Sheet {table.sheet!r}: {error}" if table.sheet else str(error)
            continue
        used_columns[table.sheet] = {"text": columns, "id": [id_column] if id_column else []}
        all_columns.update(table.names)
        reading.note(_describe_choice(table, columns, id_column))
        for entry in _entries(table, columns, id_column, reading):
            entries.append(entry)
    if refusals and (not entries or refusals.keys() & reading.earlier_columns.keys()):
        raise InputError(" ".join(refusals.values()))
    for refusal in refusals.values():
        reading.note(f"Left out: {refusal}")
    return Contents(entries, used_columns, all_columns)


def _choose_columns(table: NamedTable, reading: Reading) -> tuple[str, list[str]]:
    """Return the column of the ids and those of the text, as far as there are any."""
    id_column = choose_id_column(table, reading.id)
    columns = choose_text_columns(table, reading.text, id_column)
    _require_earlier_columns(table, id_column, columns, reading)
    if columns and not any(_joined_text(cells, columns) for _, cells in table.rows):
        raise InputError(
            f"No row has text in {format_names(columns)}. "
            f"Pass --text with one of {format_names(table.names)}."
        )
    return id_column, columns


def _require_earlier_columns(table: NamedTable, id_column: str, columns: list[str], reading: Reading) -> None:
    """Refuse to replace a table's texts or ids with others, only because a column was renamed."""
    earlier = reading.earlier_columns.get(table.sheet, {})
    has_a_successor = {"text": bool(matching_names(columns, BODY_NAMES)), "id": bool(id_column)}
    for role, names in earlier.items():
        lost = [name for name in names if not matching_names(table.names, [name])]
        if lost and not has_a_successor[role]:
            raise InputError(
                f"It no longer has its {role} column {format_names(lost)}. "
                f'Pass --{role} with one of {format_names(table.names)}, or --{role} "" to let us choose.'
            )


def _describe_choice(table: NamedTable, text_columns: list[str], id_column: str) -> str:
    opening = f"In sheet {table.sheet!r}, text" if table.sheet else "Text"
    text_origin = format_names(text_columns) or "all cells with their columns' names, for want of --text"
    id_origin = repr(id_column) if id_column else "the row numbers"
    return f"{opening} from {text_origin}; ids from {id_origin}."


def _entries(table: NamedTable, text_columns: list[str], id_column: str, reading: Reading) -> Iterator[Entry]:
    used_columns = {*text_columns, id_column} if id_column else set(text_columns)
    other_columns = [name for name in table.names if name not in used_columns]
    metadata = RowMetadata(table, other_columns, text_columns, reading.note)
    id_key = metadata_key(id_column, table.names)
    unnamed = {unnamed_column(number) for number in range(1, len(table.names) + 1)}
    if table.title and text_columns:
        reading.note(f"Left out what stands above the header, up to {table.unit} {table.title[-1][0]}.")
    elif table.title:
        title = "\n".join(" | ".join(filter(None, cells)) for _, cells in table.title)
        yield Entry(row_texts(title, reading.passage_size), metadata.of(table.title[0][0], {}))
    without_text = []
    for number, cells in table.rows:
        text = _joined_text(cells, text_columns) if text_columns else _named_cells(cells, unnamed)
        if not text:
            without_text.append(number)
            continue
        row_id = _cell_text(cells.get(id_column)) if id_column else ""
        yield Entry(row_texts(text, reading.passage_size), metadata.of(number, cells), row_id or None, id_key)
    if without_text:
        first = f"{table.unit} {without_text[0]}"
        reading.note(f"Left out {len(without_text):,} row(s) without text, the first at {first}.")
    if metadata.binary_columns:
        reading.note(f"Left out the binary column(s) {format_names(sorted(metadata.binary_columns))}.")


def _joined_text(cells: dict[str, Any], columns: list[str]) -> str:
    parts = (_cell_text(cells.get(name)).strip() for name in columns)
    return "\n".join(filter(None, parts))


def _named_cells(cells: dict[str, Any], unnamed: set[str]) -> str:
    """Return a line such as "Price: 12" for each cell that isn't empty."""
    texts = {name: _cell_text(cell).strip() for name, cell in cells.items() if not isinstance(cell, bytes)}
    return "\n".join(text if name in unnamed else f"{name}: {text}" for name, text in texts.items() if text)


def _cell_text(cell: Any) -> str:
    """Return a cell of any type as text. A missing value gives an empty string."""
    match cell:
        case str():
            return cell
        case bytes():
            return cell.decode()
        case list():
            return "\n".join(map(_cell_text, cell))
        case dict():
            return json.dumps(cell, ensure_ascii=False, default=str)
        case float() if cell.is_integer():  # A column of whole numbers with a gap is often saved as floats.
            return str(int(cell))
    is_missing = cell is None or cell != cell  # NaN and the missing date don't equal themselves.
    return "" if is_missing else str(cell)
