"""Reads AsciiDoc as it is written, with its headings and code recognised and its attributes filled in."""

import re

from cince_index.ingest.documents.blocks import Block, Document, Kind, block_of_lines
from cince_index.ingest.documents.text import stripped_lines

_HEADING = re.compile(r"(={1,6}) +(\S.*)")
_UNDERLINE = re.compile(r"([-=~^+])\1+")
_UNDERLINES_BY_LEVEL = "=-~^+"
_FENCE = re.compile(r"-{4,}|\.{4,}|/{4,}|```\w*")
# A comment, an anchor, the language of some code, or the edge of a table or box.
_MARKUP = re.compile(r"//(?!/).*|\[\[[^]]*\]\]|\[(?:#[^]\s]*|source(?:[,%][^]]*)?)\]|\|={3,}|([=*_])\1{3,}")
_DEFINITION = re.compile(r":(!?[\w-]+!?):(?: +(.*))?")
_REFERENCE = re.compile(r"(?<!\\)\{([\w-]+)\}")
_SEARCHED_ATTRIBUTES = ("description", "keywords", "author")
_LONGEST_VALUE = 1_000  # characters. Definitions that repeat each other would grow without bound.


def asciidoc_document(text: str) -> Document:
    lines = stripped_lines(text)
    attributes = {"nbsp": " ", "sp": " ", "empty": "", "plus": "+", "vbar": "|"}
    blocks = []
    start = 0
    while start < len(lines):
        line = lines[start]
        stop = start + 1
        if definition := _DEFINITION.fullmatch(line):
            name = definition[1].lower()
            value = _filled(definition[2] or "", attributes)
            if len(value) <= _LONGEST_VALUE:
                attributes[name] = value
            if name in _SEARCHED_ATTRIBUTES or len(value) > _LONGEST_VALUE:
                blocks.append(block_of_lines(Kind.PARAGRAPH, [value], start + 1))
        elif heading := _HEADING.fullmatch(line):
            blocks.append(_heading(_filled(heading[2], attributes), start, len(heading[1])))
        elif _FENCE.fullmatch(line):
            closing = "```" if line.startswith("`") else line
            end = next((at for at in range(stop, len(lines)) if lines[at] == closing), len(lines))
            is_comment = line.startswith("/") and end < len(lines)
            if not is_comment:
                blocks.append(block_of_lines(Kind.CODE, lines[stop:end], stop + 1))
            stop = end + 1
        elif level := _underlined_level(lines[start : start + 2]):
            blocks.append(_heading(_filled(line, attributes), start, level))
            stop += 1
        elif not _is_break(line):
            stop = next((at for at in range(stop, len(lines)) if _is_break(lines[at])), len(lines))
            filled = [_filled(written, attributes) for written in lines[start:stop]]
            blocks.append(block_of_lines(Kind.PARAGRAPH, filled, start + 1))
        start = stop
    return Document([block for block in blocks if block.text.strip()])


def _heading(title: str, position: int, level: int) -> Block:
    return block_of_lines(Kind.HEADING, [title], position + 1, level)


def _underlined_level(lines: list[str]) -> int:
    """Return the level of a title above a rule of its own length, or 0. Other rules open a block."""
    title, underline, *_ = [*lines, ""]
    if not title[:1].isalnum() or not _UNDERLINE.fullmatch(underline) or abs(len(title) - len(underline)) > 1:
        return 0
    return _UNDERLINES_BY_LEVEL.index(underline[0]) + 1


def _is_break(line: str) -> bool:
    return not line or bool(_FENCE.fullmatch(line) or _MARKUP.fullmatch(line))


def _filled(text: str, attributes: dict[str, str]) -> str:
    return _REFERENCE.sub(lambda found: attributes.get(found[1].lower(), found[0]), text)
