"""Turns the rows of tables into entries to index."""

import json
from dataclasses import replace
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note
from cince_index.ingest.entry import Entry, Reading
from cince_index.ingest.passages import row_texts
from cince_index.ingest.tables.columns import NamedTable, choose_id_column, choose_text_columns, format_names
from cince_index.ingest.tables.metadata import metadata_key, row_metadatas


def table_entries(tables: list[NamedTable], reading: Reading) -> list[Entry]:
    """Return an entry for each row with text in the tables of one file.

    A sheet that can't be used, such as a cover or a legend, is named and left out if another one can.
    """
    entries = []
    refusals = []
    for table in tables:
        if not table.rows:
            continue
        try:
            entries += _row_entries(table, reading)
        except InputError as error:
            refusals.append(f"Sheet {table.sheet!r}: {error}" if table.sheet else str(error))
    if refusals and not entries:
        raise InputError(" ".join(refusals))
    for refusal in refusals:
        reading.note(f"Left out: {refusal}")
    return entries


def _row_entries(table: NamedTable, reading: Reading) -> list[Entry]:
    id_column = choose_id_column(table, reading.id)
    text_columns = choose_text_columns(table, reading.text, id_column)
    used_columns = [*text_columns, id_column] if id_column else text_columns
    other_columns = [name for name in table.names if name not in used_columns]
    reading.note(_describe_choice(table, text_columns, id_column))

    table, texts = _keep_rows_with_text(table, text_columns, reading.note)
    metadatas = row_metadatas(table, other_columns, reading.note)
    id_key = metadata_key(id_column, table.names)
    entries = []
    for (_, cells), text, metadata in zip(table.rows, texts, metadatas, strict=True):
        row_id = _cell_text(cells.get(id_column)) if id_column else ""
        entries.append(Entry(row_texts(text), metadata, row_id or None, id_key))
    return entries


def _describe_choice(table: NamedTable, text_columns: list[str], id_column: str) -> str:
    opening = f"In sheet {table.sheet!r}, text" if table.sheet else "Text"
    id_origin = repr(id_column) if id_column else "the row numbers"
    return f"{opening} from {format_names(text_columns)}; ids from {id_origin}."


def _keep_rows_with_text(table: NamedTable, columns: list[str], note: Note) -> tuple[NamedTable, list[str]]:
    """Return the table without its rows that have no text in `columns`, and the text of each other row."""
    rows = []
    texts = []
    left_out = []
    for number, cells in table.rows:
        parts = [_cell_text(cells.get(name)).strip() for name in columns]
        text = "\n".join(filter(None, parts))
        if text:
            rows.append((number, cells))
            texts.append(text)
        else:
            left_out.append(number)
    if not rows:
        raise InputError(
            f"No row has text in {format_names(columns)}. "
            f"Pass --text with one of {format_names(table.names)}."
        )
    if left_out:
        note(f"Left out {len(left_out):,} row(s) without text, the first at {table.unit} {left_out[0]}.")
    return replace(table, rows=rows), texts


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
