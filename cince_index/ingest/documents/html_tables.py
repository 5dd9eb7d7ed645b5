"""Makes a block of each row of an HTML table, unless the table only lays the page out."""

from dataclasses import dataclass, replace

from cince_index.ingest.documents.blocks import CELL_SEPARATOR, Block, Kind, joined

_WIDEST_SPAN = 100  # columns
_TALLEST_SPAN = 1_000  # rows
_MOST_HEADER_ROWS = 3
_LEAST_COLUMNS_FOR_A_HEADER = 3  # if none is marked. Two columns are as often names and their values.
_LONGEST_REPEATED_CELL = 200  # characters
_LONGEST_DATA_CELL = 1_000  # characters, in several blocks
_EMPTY = Block(Kind.ROW, "")


@dataclass(frozen=True)
class Cell:
    blocks: list[Block]
    is_header: bool
    columns: int
    rows: int


class Table:
    """Takes a table's cells in order, and gives each row when it ends."""

    def __init__(self) -> None:
        self.cells: list[Cell] = []  # of the current row
        self._has_header_cells = False
        self._row_count = 0
        self._header_rows: list[str] = []
        self._header = ""
        self._from_above: dict[int, tuple[Block, int]] = {}  # By column: a text, and the rows left to it.

    def end_row(self) -> list[Block]:
        cells = self.cells
        self.cells = []
        self._has_header_cells |= any(cell.is_header for cell in cells)
        if not self._has_header_cells and _is_layout(cells):
            return [block for cell in cells for block in cell.blocks]
        columns = self._by_column(cells)
        if not columns:
            return []
        row = joined(Kind.ROW, columns, CELL_SEPARATOR)
        is_header = self._is_header(cells, columns)
        self._row_count += 1
        if not is_header:
            return [replace(row, header=self._header)]
        self._header_rows.append(row.text.strip())
        self._header = "\n".join(self._header_rows)
        return [row]

    def _is_header(self, cells: list[Cell], columns: list[Block]) -> bool:
        if self._row_count != len(self._header_rows) or self._row_count == _MOST_HEADER_ROWS:
            return False
        if self._has_header_cells:
            return all(cell.is_header for cell in cells if cell.blocks)
        return self._row_count == 0 and len(columns) >= _LEAST_COLUMNS_FOR_A_HEADER

    def _by_column(self, cells: list[Cell]) -> list[Block]:
        """Return the row's texts up to the last. A short cell that spans several rows is in each of them."""
        texts = {column: text for column, (text, _) in self._from_above.items()}
        below = {column: (text, rows - 1) for column, (text, rows) in self._from_above.items() if rows > 1}
        column = 0
        for cell in cells:
            while column in texts:
                column += 1
            text = _cell_text(cell.blocks)
            for _ in range(min(max(cell.columns, 1), _WIDEST_SPAN)):
                texts[column] = text
                if cell.rows > 1:
                    repeated = text.text if len(text.text) <= _LONGEST_REPEATED_CELL else ""
                    below[column] = (Block(Kind.ROW, repeated), min(cell.rows, _TALLEST_SPAN) - 1)
                text = _EMPTY
                column += 1
        self._from_above = below
        width = max((column + 1 for column, text in texts.items() if text.text), default=0)
        return [texts.get(column, _EMPTY) for column in range(width)]


def _is_layout(cells: list[Cell]) -> bool:
    """Tell whether a row is a frame around one thing, or has a cell that holds a part of the page."""
    filled = [cell.blocks for cell in cells if cell.blocks]
    if len(filled) == 1 and filled[0][0].kind in (Kind.HEADING, Kind.CODE, Kind.ROW):
        return True
    for blocks in filled:
        has_heading = any(block.kind is Kind.HEADING for block in blocks)
        is_long = sum(len(block.text) for block in blocks) > _LONGEST_DATA_CELL
        if len(blocks) > 1 and (has_heading or is_long):
            return True
    return False


def _cell_text(blocks: list[Block]) -> Block:
    """Join a cell's blocks on one line, except that code keeps its lines."""
    return joined(Kind.ROW, [_as_part_of_cell(block) for block in blocks], " ")


def _as_part_of_cell(block: Block) -> Block:
    if block.kind is Kind.CODE:
        return block
    if block.kind is Kind.ROW:  # of a table within the cell
        return replace(block, text=f"({block.text})")
    text = block.text.lstrip()
    indent = len(block.text) - len(text)
    lines = [(position - indent, line) for position, line in block.lines]
    return replace(block, text=text.replace("\n", " "), lines=lines)
