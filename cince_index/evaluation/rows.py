"""The rows of a table or a JSON Lines file, each with its place for error messages."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cince_index.errors import InputError
from cince_index.ingest.tables import tabular
from cince_index.texts import checked_text

TABLE_SUFFIXES = {".tsv", ".csv", ".jsonl"}
MAX_FILE_BYTES = 2**30

_SPELLINGS = {
    "sentence1": "sentence1 sentencea text1 texta question1",
    "sentence2": "sentence2 sentenceb text2 textb question2",
    "score": "score rating",
    "label": "label isduplicate",
    "text": "text sentence",
    "title": "title",
    "_id": "id",
    "query-id": "queryid",
    "corpus-id": "corpusid docid",
}
_COLUMNS = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings.split()}


class Row(NamedTuple):
    path: Path
    line: int
    cells: dict[str, object]  # Only the columns that are known here, under their usual names.

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def text(self, column: str, *, may_be_empty: bool = False) -> str:
        """A cell as a string; JSON's numbers and booleans count as their spelling."""
        cell = self.cells.get(column)
        if isinstance(cell, list | dict):
            raise self.error(f"`{column}` holds a list or an object. Give it one value.")
        text = "" if cell is None else str(cell).strip()
        if not text and not may_be_empty:
            raise self.error(f"`{column}` is missing or empty. Fill it in, or remove the row.")
        return checked_text(text, f"{self.path}, line {self.line}: `{column}`")

    def plain(self, column: str) -> str:
        """A label or a number, whatever its letter case and Unicode form."""
        return unicodedata.normalize("NFKC", self.text(column)).casefold()


def read_rows(path: Path, header: str) -> list[Row]:
    """One row or more. `header` tells the user which columns are expected, if the file has none of ours."""
    with tabular.naming(path):
        text = _text(path)
        found = _records(text) if path.suffix.lower() == ".jsonl" else _table(text, header)
        if not (rows := [Row(path, line, cells) for line, cells in found]):
            last = text.rstrip().count("\n") + 1
            raise InputError(f"line {last}: the file ends without a row of data. Add some.")
    return rows


def read_lines(path: Path) -> list[str]:
    with tabular.naming(path):
        return _text(path).split("\n")


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError("it is over the limit of 1 GiB. Evaluate on a sample of it.")
    return tabular.read_text(path)


def _records(text: str) -> Iterator[tuple[int, dict[str, object]]]:
    for line, record in tabular.json_values(text):
        if not isinstance(record, dict):
            raise InputError(f"line {line}: not a JSON object. Put one object on each line.")
        if "_id" in record:
            record.pop("id", None)
        yield line, {column: record[key] for key in record if (column := _column(key))}


def _table(text: str, expected: str) -> Iterator[tuple[int, dict[str, object]]]:
    grid, _ = tabular.delimited(text, _is_header)
    if not grid or not _is_header(grid[at := tabular.header_at(grid, _is_header)][1]):
        raise InputError(f"line 1: no header. Start the file with one that names {expected}.")
    first, header = grid[at]
    names = [_column(cell) for cell in header]
    if any(name and names.count(name) > 1 for name in names):
        raise InputError(f"line {first}: the header names a column twice. Rename one.")
    for line, cells in tabular.below(header, grid[at + 1 :]):
        yield line, {name: cell for name, cell in zip(names, cells, strict=True) if name}


def _is_header(cells: list[str]) -> bool:
    return sum(bool(_column(cell)) for cell in cells) > 1


def _column(name: str) -> str | None:
    return _COLUMNS.get(re.sub(r'[\s"_-]', "", name.casefold()))
