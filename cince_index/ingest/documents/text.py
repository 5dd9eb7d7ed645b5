"""Reads plain text."""

from collections.abc import Iterator
from dataclasses import replace

from cince_index.ingest.documents.blocks import Block, Document, Kind, block_of_lines

_LONGEST_WRAPPED_LINE = 200  # characters. A longer line is a whole paragraph.

Run = tuple[int, list[str]]  # The number of the first of some consecutive lines, and those lines.


def plain_blocks(text: str) -> list[Block]:
    blocks = []
    next_line = 0
    for first, lines in paragraphs(stripped_lines(text)):
        block = block_of_lines(Kind.PARAGRAPH, lines, first)
        blocks.append(replace(block, is_tight=True) if first == next_line else block)
        next_line = first + len(lines)
    return blocks


def plain_document(text: str) -> Document:
    return Document(plain_blocks(text))


def stripped_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n")]


def paragraphs(lines: list[str]) -> Iterator[Run]:
    """A paragraph ends at a blank line, or with a line that is too long to have been wrapped."""
    paragraph: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        if line:
            paragraph.append(line)
        if paragraph and not 0 < len(line) < _LONGEST_WRAPPED_LINE:
            last = number if line else number - 1
            yield last - len(paragraph) + 1, paragraph
            paragraph = []
