"""Finds the header in a grid of cells, and the rows that belong under it."""

from collections.abc import Callable, Iterable, Iterator

from cince_index.errors import InputError
from cince_index.ingest.tables.numerals import is_numeral

GridRow = tuple[int, list[str]]  # The number in the file, and the cells, of a row that isn't empty.
Grid = list[GridRow]
IsHeader = Callable[[list[str]], bool]  # Tells whether a row's cells name the columns that a caller wants.

SAMPLE_ROWS = 50  # The header and the separator are judged from this many rows.


def find_header(grid: Grid, is_header: IsHeader) -> int:
    """Return the index of the header, or of the first full row if `is_header` recognises none.

    A title above the header is told from it by filling fewer cells. The grid must have a row.
    """
    sample = [cells for _, cells in grid[:SAMPLE_ROWS]]
    widths = [_count_filled(cells) for cells in sample]
    widest = max(widths)
    narrow_header = None
    for index, cells in enumerate(sample):
        width = widths[index]
        if is_header(cells):
            columns = width if cells[0] else width + 1  # A first column of row numbers often has no name.
            if columns > widest / 2:
                return index
            # If most rows from here on are as narrow, the widest may be one with unquoted commas.
            remaining = widths[index:]
            if width > 1 and remaining.count(width) > len(remaining) / 2:
                narrow_header = index
        if width == widest and _is_directly_followed(grid, index):
            break  # The table has begun, and below this row a cell such as "text" is a value.
    if narrow_header is not None:
        return narrow_header
    return next(index for index, cells in enumerate(sample) if _is_full(cells, widest))


def rows_under(header: list[str], grid: Iterable[GridRow]) -> Iterator[GridRow]:
    """Yield each row with as many cells as the header, except repeats of it, which joined exports have."""
    width = len(header)
    for number, cells in grid:
        if any(cells[width:]):
            raise InputError(
                f"line {number}: {len(cells)} cells under a header of {width}. "
                "Put quotes around a cell that holds the separator."
            )
        if len(cells) != width:
            padding = [""] * width
            cells = (cells + padding)[:width]
        # In a single column, a cell that equals the header is more likely a value.
        if cells != header or width == 1:
            yield number, cells


def is_new_header(row: GridRow, above: GridRow) -> bool:
    """Say whether another table begins: not right below, with different words under several numbers."""
    number, cells = row
    number_above, cells_above = above
    if number <= number_above + 1 or any("\n" in cell for cell in cells_above):
        return False
    under_numbers = [
        cell for cell, upper in zip(cells, cells_above, strict=True) if cell and is_numeral(upper)
    ]
    are_words = all(any(map(str.isalpha, cell)) for cell in under_numbers)
    return are_words and len(set(under_numbers)) == len(under_numbers) > 1


def _count_filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_full(cells: list[str], widest: int) -> bool:
    """Return whether a row is as wide as the widest. One with several values may have one empty cell."""
    width = _count_filled(cells)
    if width > 1 and "" in cells:
        width += 1
    return width >= widest


def _is_directly_followed(grid: Grid, index: int) -> bool:
    """Return whether another row comes after this one, with no empty row between them."""
    if index + 1 == len(grid):
        return False
    number, _ = grid[index]
    next_number, _ = grid[index + 1]
    return next_number == number + 1
