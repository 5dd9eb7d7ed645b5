"""Reads plain text, and the headings and code of reStructuredText."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cince_index.ingest.documents.blocks import Block, Document, Kind, block_of_lines

_LONGEST_WRAPPED_LINE = 200  # characters. A longer line is a whole paragraph.

_RST_RULE = re.compile(r"""([-=~^"'`#*+_:.])\1+""")

Run = tuple[int, list[str]]  # The number of the first of some consecutive lines, and those lines.


def plain_blocks(text: str) -> list[Block]:
    blocks = []
    next_line = 0
    for first, lines in _paragraphs(stripped_lines(text)):
        block = block_of_lines(Kind.PARAGRAPH, lines, first)
        blocks.append(replace(block, is_tight=True) if first == next_line else block)
        next_line = first + len(lines)
    return blocks


def plain_document(text: str) -> Document:
    return Document(plain_blocks(text))


def rst_document(text: str) -> Document:
    """Each new style of underline begins a deeper level. What is indented stays together, as code."""
    blocks = []
    levels: dict[str, int] = {}
    for first, lines in _with_indented_joined(_paragraphs(stripped_lines(text))):
        start = 0
        while found := _rst_heading(lines[start : start + 3]):
            title, style = found
            level = levels.setdefault(style, len(levels) + 1)
            start += len(style) + 1
            blocks.append(block_of_lines(Kind.HEADING, [title], first + start - 2, level))
        if rest := lines[start:]:
            kind = Kind.CODE if rest[0][:1].isspace() else Kind.PARAGRAPH
            blocks.append(block_of_lines(kind, rest, first + start))
    return Document(blocks)


def _rst_heading(lines: list[str]) -> tuple[str, str] | None:
    """Return the title that the lines begin with, and its style: a character for each of its rules."""
    overline = lines[0] if lines and _RST_RULE.fullmatch(lines[0]) else ""
    title, underline, *_ = [*(lines[1:] if overline else lines), "", ""]
    is_underlined = _RST_RULE.fullmatch(underline) and len(underline) >= min(len(title), 4)
    if not title or not is_underlined or _RST_RULE.fullmatch(title):
        return None
    return title.strip(), overline[:1] + underline[0]


def stripped_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n")]


def _paragraphs(lines: list[str]) -> Iterator[Run]:
    """A paragraph ends at a blank line, or with a line that is too long to have been wrapped."""
    paragraph: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        if line:
            paragraph.append(line)
        if paragraph and not 0 < len(line) < _LONGEST_WRAPPED_LINE:
            last = number if line else number - 1
            yield last - len(paragraph) + 1, paragraph
            paragraph = []


def _with_indented_joined(runs: Iterator[Run]) -> list[Run]:
    joined: list[Run] = []
    for first, lines in runs:
        if joined and lines[0][0].isspace() and joined[-1][1][0][0].isspace():
            earlier_first, earlier = joined[-1]
            earlier += [""] * (first - earlier_first - len(earlier)) + lines
        else:
            joined.append((first, lines))
    return joined
