"""Splits delimited text, such as CSV, into cells, finding its separator and its quoting."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TextIO

from cince_index.errors import InputError
from cince_index.ingest.decoding import TextFile
from cince_index.ingest.tables.grid import SAMPLE_ROWS, GridRow, IsHeader, find_header

if TYPE_CHECKING:
    from _csv import Reader

_NO_SEPARATOR = "\x1f"  # No text has it, so it reads a single column whose texts may hold unquoted commas.
SEPARATORS = (_NO_SEPARATOR, "\t", "|", ";", ",")

_MAX_CELL_CHARACTERS = 50_000_000  # A quote that is never closed would take in the whole file.
_SAMPLE_CHARACTERS = 1_000_000
_SINGLE_COLUMN_REGULARITY = 0.5  # So a separator wins only if it splits most rows as it does the header.
_PROPERLY_QUOTED = re.compile(r'[^"]*|"(?:[^"]|"")*+"')


def find_separator(file: TextFile, is_header: IsHeader, separators: Sequence[str]) -> str:
    """Return the separator that makes the best table of the file's start. A tie goes to the earlier one."""
    with file.open() as stream:
        sample = stream.read(_SAMPLE_CHARACTERS)
    return max(separators, key=lambda separator: _rate_separator(sample, separator, is_header))


def split_cells(file: TextFile, separator: str) -> Iterator[GridRow]:
    """Yield the rows that aren't empty, each with the line that it starts on and its stripped cells."""
    with file.open() as stream:
        yield from _rows(stream, separator, strict=True)


def _rate_separator(sample: str, separator: str, is_header: IsHeader) -> tuple[bool, float, int]:
    """Return whether the separator gives a header, the share of rows as wide as that, and its width."""
    grid = list(islice(_rows(io.StringIO(sample), separator, strict=False), SAMPLE_ROWS))
    header: list[str] = []
    if grid:
        _, header = grid[find_header(grid, is_header)]
    regularity = _SINGLE_COLUMN_REGULARITY
    if len(header) > 1:
        regularity = sum(len(cells) == len(header) for _, cells in grid) / len(grid)
    return is_header(header), regularity, len(header)


def _rows(stream: TextIO, separator: str, *, strict: bool) -> Iterator[GridRow]:
    start = stream.tell()
    # Tab-separated files are often written with no quoting at all; then a quote is part of the text.
    quotes_are_text = separator in ("\t", _NO_SEPARATOR) and _has_stray_quote(stream, separator)
    stream.seek(start)
    reader = _csv_reader(stream, separator, strict=strict, quotes_are_text=quotes_are_text)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'line {line}: the row has a stray quote ({error}). Inside quotes, write a quote as "".'
        ) from error


def _has_stray_quote(stream: TextIO, separator: str) -> bool:
    """Return whether the rest of a text has a quotation mark that doesn't follow CSV's rules."""
    start = stream.tell()
    separator_counts = {line.count(separator) for line in stream if line != "\n"}
    stream.seek(start)
    if len(separator_counts) == 1 and 0 not in separator_counts:
        # Each line is a whole row, so a quote that one opens and a later one closes must not join them.
        return not all(_is_properly_quoted(line.rstrip("\n"), separator) for line in stream if '"' in line)
    try:
        for _ in _csv_reader(stream, separator, strict=True, quotes_are_text=False):
            pass
    except csv.Error:
        return True
    return False


def _is_properly_quoted(line: str, separator: str) -> bool:
    return all(_PROPERLY_QUOTED.fullmatch(cell) for cell in line.split(separator))


def _csv_reader(stream: TextIO, separator: str, *, strict: bool, quotes_are_text: bool) -> "Reader":
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    return csv.reader(
        stream,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if quotes_are_text else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )
