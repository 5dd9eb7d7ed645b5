"""Reads a delimited, JSON or JSON Lines file as a header and rows that know their line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note, ignore_note, read_text
from cince_index.ingest.lines import LineCounter
from cince_index.ingest.tables.delimited import SEPARATORS, find_separator, split_cells
from cince_index.ingest.tables.grid import Grid, IsHeader, find_header, rows_under

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
DELIMITED_SUFFIXES = (".csv", ".tsv")

_VALUE_START = re.compile(r"[^\s\ufeff]")  # Joined files have byte-order marks between their values.


class Row(NamedTuple):
    """Holds one row of a table.

    Attributes:
        number: The line that the row starts on, or its number in a sheet, from 1.
        value: The list of the row's cells. In a JSON file it is any JSON value.
        header: The names of the cells in that list, if the table has a header.
    """

    number: int
    value: Any
    header: list[str] | None = None

    def named_cells(self) -> Iterable[tuple[str, Any]] | None:
        """Return (name, cell) for each cell, or None if neither a header nor JSON's keys name them.

        The names are as the file spells them, so a header may give one twice.
        """
        if self.header is not None:
            return zip(self.header, self.value, strict=True)
        if isinstance(self.value, dict):
            return self.value.items()
        return None


@dataclass(frozen=True)
class Table:
    """Holds the header and the rows of a file or a sheet.

    Attributes:
        rows: The rows of data. They can be iterated once, and a malformed one raises when it is reached.
        header: The header's cells. JSON has none.
        header_number: The header's line, or its number in a sheet.
        has_title: Whether rows above the header were left out.
        separator: What parts the cells of a delimited file. It is empty for any other.
    """

    rows: Iterable[Row]
    header: list[str] | None = None
    header_number: int = 1
    has_title: bool = False
    separator: str = ""

    @property
    def is_delimited(self) -> bool:
        return bool(self.separator)


def read_table(
    path: Path,
    is_header: IsHeader,
    *,
    guess_header: bool = False,
    separators: Sequence[str] = SEPARATORS,
    json_suffixes: Sequence[str] = JSON_SUFFIXES,
    encoding: str | None = None,
    note: Note = ignore_note,
) -> Table:
    """Return the table in a delimited, JSON or JSON Lines file.

    Args:
        path: The file.
        is_header: Recognises the header of a delimited file, which also helps to find the separator.
        guess_header: Whether the first full row is the header if `is_header` recognises none. If not, such
            a table has no header, and all its rows are data.
        separators: The separators that a delimited file may have.
        json_suffixes: The suffixes of the files in which each top-level JSON value is a row. Any other
            file is delimited.
        encoding: The encoding of a file that isn't evidently Unicode. By default it is guessed.
        note: Is told of a guessed encoding.

    Raises:
        InputError: If the file is malformed. The message gives the line; `errors_naming` adds the path.
    """
    text = read_text(path, encoding, note)
    if path.suffix.lower() in json_suffixes:
        return Table(_json_rows(text))
    separator = find_separator(text, is_header, separators)
    table = grid_table(split_cells(text, separator), is_header, guess_header=guess_header)
    return replace(table, separator=separator)


def grid_table(grid: Grid, is_header: IsHeader, *, guess_header: bool, pad_header: bool = False) -> Table:
    """Return the table in a grid of cells. `is_header` and `guess_header` are as for `read_table`.

    A row that is wider than the header is an error, unless `pad_header` adds columns without a name for it.
    """
    if not grid:
        return Table([])
    index = find_header(grid, is_header)
    header_number, header = grid[index]
    if not guess_header and not is_header(header):
        return Table(Row(number, cells) for number, cells in grid)
    if pad_header:
        width = max(len(cells) for _, cells in grid)
        header = header + [""] * (width - len(header))
    rows = (Row(number, cells, header) for number, cells in rows_under(header, grid[index + 1 :]))
    return Table(rows, header, header_number, has_title=index > 0)


def _json_rows(text: str) -> Iterator[Row]:
    """Yield each top-level value, whatever lines it spans: JSON and JSON Lines often swap suffixes."""
    decoder = json.JSONDecoder(strict=False)
    lines = LineCounter(text)
    end = 0
    while first_character := _VALUE_START.search(text, end):
        start = first_character.start()
        line = lines.line_at(start)
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {line}: not JSON ({error}). Mend or remove what starts there.") from error
        yield Row(line, value)
