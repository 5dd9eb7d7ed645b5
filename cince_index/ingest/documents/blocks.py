"""Defines what every reader of documents gives: blocks, each with its place."""

from bisect import bisect
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

CELL_SEPARATOR = " | "


class Kind(Enum):
    HEADING = auto()
    PARAGRAPH = auto()
    ITEM = auto()  # of a list
    CODE = auto()
    ROW = auto()  # of a table


@dataclass(frozen=True)
class Block:
    """A block is a piece of a document that should stay whole.

    Attributes:
        kind: What it is.
        text: As a person reads it, without markup. It isn't blank.
        place: The page or cell that it is on, such as `{"page": 3}`. No passage spans two.
        lines: (position in `text`, line in the file) wherever the line changes, if the format has lines.
        level: A heading's, from 1.
        header: The rows that name the columns of a row's table, if this row is below them.
        is_tight: Whether no blank line parts it from the paragraph above, in a file of plain text.
    """

    kind: Kind
    text: str
    place: dict[str, int] = field(default_factory=dict)
    lines: list[tuple[int, int]] = field(default_factory=list)
    level: int = 0
    header: str = ""
    is_tight: bool = False

    def place_at(self, position: int) -> dict[str, int]:
        if not self.lines:
            return self.place
        _, line = self.lines[max(bisect(self.lines, position, key=lambda mark: mark[0]) - 1, 0)]
        return self.place | {"line": line}


@dataclass(frozen=True)
class Document:
    blocks: list[Block]
    title: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)


def block_of_lines(kind: Kind, lines: list[str], first_line: int, level: int = 0) -> Block:
    """Make a block of consecutive lines of a file, as they stand there."""
    marks = []
    position = 0
    for number, line in enumerate(lines, first_line):
        marks.append((position, number))
        position += len(line) + 1
    return Block(kind, "\n".join(lines), lines=marks, level=level)


def joined(kind: Kind, blocks: list[Block], separator: str) -> Block:
    """Make one block of several, in which each text keeps its lines."""
    marks = []
    start = 0
    for block in blocks:
        marks += [(start + position, line) for position, line in block.lines]
        start += len(block.text) + len(separator)
    return Block(kind, separator.join(block.text for block in blocks), lines=marks)
