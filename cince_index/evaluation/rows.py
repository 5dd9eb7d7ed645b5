"""Reads the rows of a data set's file, with the columns that evaluation knows under their usual names."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

from cince_index.errors import InputError
from cince_index.ingest.decoding import errors_naming, read_text
from cince_index.ingest.tables.names import dataset_column
from cince_index.ingest.tables.reader import DELIMITED_SUFFIXES, Row, Table, read_table
from cince_index.texts import checked_text

MAX_FILE_BYTES = 2**30

_JSON_SUFFIXES = (".jsonl",)
TABLE_SUFFIXES = DELIMITED_SUFFIXES + _JSON_SUFFIXES


class DatasetRow(NamedTuple):
    """Holds a row of a data set, and its place for error messages.

    Attributes:
        path: The file.
        line: The line that the row starts on.
        cells: The cells of the known columns, under their usual names, such as `sentence1`.
    """

    path: Path
    line: int
    cells: dict[str, object]

    def error(self, cause: str) -> InputError:
        """Return an error that gives the row's file and line before the cause."""
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def text(self, column: str, *, may_be_empty: bool = False) -> str:
        """Return a cell as a stripped string, also if it is one of JSON's numbers or truth values."""
        cell = self.cells.get(column)
        if isinstance(cell, list | dict):
            raise self.error(f"`{column}` holds a list or an object. Give it one value.")
        text = "" if cell is None else str(cell).strip()
        if not text and not may_be_empty:
            raise self.error(f"`{column}` is missing or empty. Fill it in, or remove the row.")
        return checked_text(text, f"{self.path}, line {self.line}: `{column}`")

    def normalised(self, column: str) -> str:
        """Return a label or a number in one letter case and Unicode form."""
        return unicodedata.normalize("NFKC", self.text(column)).casefold()


def read_rows(path: Path, expected: str) -> list[DatasetRow]:
    """Return a file's rows, at least one. `expected` lists the columns for the error of a missing header."""
    with errors_naming(path):
        _check_size(path)
        table = read_table(path, _is_header, json_suffixes=_JSON_SUFFIXES)
        if table.is_delimited:
            _check_header(table, expected)
        rows = [DatasetRow(path, row.number, _known_cells(row)) for row in table.rows]
        if not rows:
            raise InputError(f"line {table.header_number}: the file ends without a row of data. Add some.")
    return rows


def read_lines(path: Path) -> list[str]:
    """Return all the lines of a text file, blank ones too."""
    with errors_naming(path):
        _check_size(path)
        return read_text(path).split("\n")


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError("it is over the limit of 1 GiB. Evaluate on a sample of it.")


def _known_columns(names: list[str]) -> list[str]:
    columns = map(dataset_column, names)
    return [column for column in columns if column]


def _is_header(cells: list[str]) -> bool:
    return len(_known_columns(cells)) > 1


def _check_header(table: Table, expected: str) -> None:
    if table.header is None:
        raise InputError(f"line 1: no header. Start the file with one that names {expected}.")
    columns = _known_columns(table.header)
    if len(set(columns)) < len(columns):
        raise InputError(f"line {table.header_number}: the header names a column twice. Rename one.")


def _known_cells(row: Row) -> dict[str, object]:
    named_cells = row.named_cells()
    if named_cells is None:
        raise InputError(f"line {row.number}: not a JSON object. Put one object on each line.")
    cells: dict[str, object] = {}
    for name, cell in named_cells:
        column = dataset_column(name)
        if name == "id" and isinstance(row.value, dict) and "_id" in row.value:
            continue  # Where an object has both, BEIR's judgements refer to `_id`.
        if column:
            cells[column] = cell
    return cells
