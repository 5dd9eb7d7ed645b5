"""Splits delimited text, such as CSV, into cells, finding its separator and its quoting."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from cince_index.errors import InputError
from cince_index.ingest.tables.grid import SAMPLE_ROWS, Grid, IsHeader, find_header

if TYPE_CHECKING:
    from _csv import Reader

_NO_SEPARATOR = "\x1f"  # No text has it, so it reads a single column whose texts may hold unquoted commas.
SEPARATORS = (_NO_SEPARATOR, "\t", "|", ";", ",")

_MAX_CELL_CHARACTERS = 2**31 - 1  # The most that the csv module accepts on every platform.
_SAMPLE_CHARACTERS = 1_000_000
_SINGLE_COLUMN_REGULARITY = 0.5  # So a separator wins only if it splits most rows as it does the header.
_PROPERLY_QUOTED = re.compile(r'[^"]*|"(?:[^"]|"")*+"')


def find_separator(text: str, is_header: IsHeader, separators: Sequence[str]) -> str:
    """Return the separator that makes the best table of the text's start. A tie goes to the earlier one."""
    sample = text[:_SAMPLE_CHARACTERS]
    return max(separators, key=lambda separator: _rate_separator(sample, separator, is_header))


def split_cells(text: str, separator: str) -> Grid:
    """Return the rows that aren't empty, each with the line that it starts on and its stripped cells."""
    return list(_rows(text, separator, strict=True))


def _rate_separator(sample: str, separator: str, is_header: IsHeader) -> tuple[bool, float, int]:
    """Return whether the separator gives a header, the share of rows as wide as that, and its width."""
    grid = list(islice(_rows(sample, separator, strict=False), SAMPLE_ROWS))
    header: list[str] = []
    if grid:
        _, header = grid[find_header(grid, is_header)]
    regularity = _SINGLE_COLUMN_REGULARITY
    if len(header) > 1:
        regularity = sum(len(cells) == len(header) for _, cells in grid) / len(grid)
    return is_header(header), regularity, len(header)


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    # Tab-separated files are often written with no quoting at all; then a quote is part of the text.
    quotes_are_text = separator in ("\t", _NO_SEPARATOR) and _has_stray_quote(text, separator)
    reader = _csv_reader(text, separator, strict=strict, quotes_are_text=quotes_are_text)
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


def _has_stray_quote(text: str, separator: str) -> bool:
    """Return whether the text has a quotation mark that doesn't follow CSV's rules."""
    lines = [line for line in text.split("\n") if line]
    separator_counts = {line.count(separator) for line in lines}
    if separator in text and len(separator_counts) == 1:
        # Each line is a whole row, so a quote that one opens and a later one closes must not join them.
        return not all(_is_properly_quoted(line, separator) for line in lines if '"' in line)
    try:
        for _ in _csv_reader(text, separator, strict=True, quotes_are_text=False):
            pass
    except csv.Error:
        return True
    return False


def _is_properly_quoted(line: str, separator: str) -> bool:
    return all(_PROPERLY_QUOTED.fullmatch(cell) for cell in line.split(separator))


def _csv_reader(text: str, separator: str, *, strict: bool, quotes_are_text: bool) -> "Reader":
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    return csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if quotes_are_text else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )
