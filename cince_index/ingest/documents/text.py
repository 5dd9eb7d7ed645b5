"""Reads plain text, and the headings and code of reStructuredText and AsciiDoc."""

import re
from collections.abc import Iterator

from cince_index.ingest.documents.blocks import Block, Document, Kind, block_of_lines

_LONGEST_WRAPPED_LINE = 200  # characters. A longer line is a whole paragraph.

_RST_RULE = re.compile(r"""([-=~^"'`#*+_:.])\1{2,}""")
_ASCIIDOC_HEADING = re.compile(r"(={1,6}) +(\S.*)")
_ASCIIDOC_FENCE = re.compile(r"-{4,}|\.{4,}|/{4,}|```.*")
_ASCIIDOC_MARKUP = re.compile(r"//.*|:!?[\w-]+!?:(?: .*)?|\[(?:\[.*\]|source.*|#.*)\]|\|===+")

Run = tuple[int, list[str]]  # The number of the first of some consecutive lines, and those lines.


def plain_blocks(text: str) -> list[Block]:
    return [block_of_lines(Kind.PARAGRAPH, lines, first) for first, lines in _paragraphs(_lines(text))]


def plain_document(text: str) -> Document:
    return Document(plain_blocks(text))


def rst_document(text: str) -> Document:
    """Each new style of underline begins a deeper level. What is indented stays together, as code."""
    blocks = []
    styles: list[tuple[str, bool]] = []
    for first, lines in _with_indented_joined(_paragraphs(_lines(text))):
        has_overline = len(lines) > 2 and _RST_RULE.fullmatch(lines[0]) is not None
        title, underline = [*lines, ""][has_overline : has_overline + 2]
        if (
            _RST_RULE.fullmatch(underline)
            and len(underline) >= min(len(title), 4)
            and not _RST_RULE.fullmatch(title)
        ):
            style = (underline[0], has_overline)
            if style not in styles:
                styles.append(style)
            blocks.append(
                block_of_lines(Kind.HEADING, [title.strip()], first + has_overline, styles.index(style) + 1)
            )
            first += has_overline + 2
            lines = lines[has_overline + 2 :]
        if lines:
            blocks.append(
                block_of_lines(Kind.CODE if lines[0][0].isspace() else Kind.PARAGRAPH, lines, first)
            )
    return Document(blocks)


def asciidoc_document(text: str) -> Document:
    lines = _lines(text)
    blocks = []
    number = 0
    while number < len(lines):
        line = lines[number]
        stop = number + 1
        if heading := _ASCIIDOC_HEADING.fullmatch(line):
            blocks.append(block_of_lines(Kind.HEADING, [heading[2]], number + 1, len(heading[1])))
        elif _ASCIIDOC_FENCE.fullmatch(line):
            closing = "```" if line.startswith("`") else line
            stop = next((at + 1 for at in range(stop, len(lines)) if lines[at] == closing), len(lines) + 1)
            code = lines[number + 1 : stop - 1]
            if any(code) and not line.startswith("/"):  # Slashes fence a comment.
                blocks.append(block_of_lines(Kind.CODE, code, number + 2))
        elif not _is_asciidoc_break(line):
            stop = next((at for at in range(stop, len(lines)) if _is_asciidoc_break(lines[at])), len(lines))
            blocks.append(block_of_lines(Kind.PARAGRAPH, lines[number:stop], number + 1))
        number = stop
    return Document(blocks)


def _is_asciidoc_break(line: str) -> bool:
    return not line or any(pattern.fullmatch(line) for pattern in (_ASCIIDOC_FENCE, _ASCIIDOC_MARKUP))


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n")]


def _paragraphs(lines: list[str]) -> Iterator[Run]:
    """A paragraph ends at a blank line, or with a line that is too long to have been wrapped."""
    paragraph: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        if line:
            paragraph.append(line)
        if paragraph and not 0 < len(line) < _LONGEST_WRAPPED_LINE:
            yield number - len(paragraph) + bool(line), paragraph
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
