"""Reads a delimited, JSON or JSON Lines file as a header and rows that know their line."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from cince_index.ingest.decoding import Note, TextFile
from cince_index.ingest.tables.delimited import SEPARATORS, find_separator, split_cells
from cince_index.ingest.tables.grid import SAMPLE_ROWS, Grid, GridRow, IsHeader, find_header, rows_under
from cince_index.ingest.tables.json_stream import JsonStream

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
DELIMITED_SUFFIXES = (".csv", ".tsv")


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
        rows: The rows of data. They are streamed once, and a malformed one raises when it is reached.
        header: The header's cells. JSON has none.
        header_number: The header's line, or its number in a sheet.
        title: The rows above the header.
        separator: What parts the cells of a delimited file. It is empty for any other.
    """

    rows: Iterable[Row]
    header: list[str] | None = None
    header_number: int = 1
    title: Grid = field(default_factory=list)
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
    note: Note | None = None,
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
        note: Is told of a guessed encoding. Without it, the guess is a warning.

    Raises:
        InputError: If the file is malformed. The message gives the line; `errors_naming` adds the path.
    """
    file = TextFile(path, encoding, note)
    if path.suffix.lower() in json_suffixes:
        return Table(_json_rows(file))
    separator = find_separator(file, is_header, separators)
    table = grid_table(split_cells(file, separator), is_header, guess_header=guess_header)
    return replace(table, separator=separator)


def grid_table(grid: Iterator[GridRow], is_header: IsHeader, *, guess_header: bool, width: int = 0) -> Table:
    """Return the table in a grid of cells. `is_header` and `guess_header` are as for `read_table`.

    A row that is wider than the header is an error. Columns without a name fill the header up to `width`.
    """
    start = list(islice(grid, SAMPLE_ROWS + 1))
    if not start:
        return Table([])
    index = find_header(start, is_header)
    header_number, header = start[index]
    if not guess_header and not is_header(header):
        return Table(Row(number, cells) for number, cells in chain(start, grid))
    header = header + [""] * (width - len(header))
    data = rows_under(header, chain(start[index + 1 :], grid))
    return Table((Row(number, cells, header) for number, cells in data), header, header_number, start[:index])


def _json_rows(file: TextFile) -> Iterator[Row]:
    with file.open() as stream:
        for line, value in JsonStream(stream).values():
            yield Row(line, value)
