"""Reads reStructuredText as it is written, with its headings and code recognised."""

import re
from collections.abc import Iterator

from cince_index.ingest.documents.blocks import Block, Document, Kind, block_of_lines
from cince_index.ingest.documents.text import Run, paragraphs, stripped_lines

_RULE = re.compile(r"""([-=~^"'`#*+_:.])\1+""")
_LABEL = re.compile(r"\.\. +_[^:]+:|\.\.|:(?:orphan|nosearch|tocdepth):.*")
_COMMENT = re.compile(r"\.\.(?: ++(?![_\[|]|[\w:.+-]+ ?::).*)?")
_SETTING = re.compile(r"\.\. +(?:(?:py:)?currentmodule|highlight|default-role|default-domain|role) ?::.*")
_MARKUP_STARTS = ("..", ":", "|", " ", "\t")


def rst_document(text: str) -> Document:
    """Each new style of underline begins a deeper level. What is indented stays together, as code."""
    blocks = []
    levels: dict[str, int] = {}
    for first, lines in _with_indented_joined(paragraphs(_shown_lines(stripped_lines(text)))):
        start = 0
        while found := _heading(lines[start : start + 3]):
            title, style = found
            level = levels.setdefault(style, len(levels) + 1)
            start += len(style) + 1
            blocks.append(block_of_lines(Kind.HEADING, [title], first + start - 2, level))
        if rest := lines[start:]:
            kind = Kind.CODE if rest[0][:1].isspace() else Kind.PARAGRAPH
            blocks.append(block_of_lines(kind, rest, first + start))
    return Document(_with_heading_first(blocks))


def _shown_lines(lines: list[str]) -> list[str]:
    """Blank out labels, comments and settings, with what is indented below the last two."""
    shown = []
    is_hidden = False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line[:1].strip():
            is_empty_comment = line == ".." and not following
            is_hidden = bool(_COMMENT.fullmatch(line) or _SETTING.fullmatch(line)) and not is_empty_comment
        shown.append("" if is_hidden or _LABEL.fullmatch(line) else line)
    return shown


def _with_heading_first(blocks: list[Block]) -> list[Block]:
    """Move the directives above the first heading, such as a logo, below it."""
    for position, block in enumerate(blocks):
        if block.kind is Kind.HEADING:
            return [block, *blocks[:position], *blocks[position + 1 :]]
        if not block.text.startswith(_MARKUP_STARTS):
            break
    return blocks


def _heading(lines: list[str]) -> tuple[str, str] | None:
    """Return the title that the lines begin with, and its style: a character for each of its rules."""
    overline = lines[0] if lines and _RULE.fullmatch(lines[0]) else ""
    title, underline, *_ = [*(lines[1:] if overline else lines), "", ""]
    is_underlined = _RULE.fullmatch(underline) and len(underline) >= min(len(title), 4)
    if not title or not is_underlined or _RULE.fullmatch(title):
        return None
    return title.strip(), overline[:1] + underline[0]


def _with_indented_joined(runs: Iterator[Run]) -> list[Run]:
    joined: list[Run] = []
    for first, lines in runs:
        if joined and lines[0][0].isspace() and joined[-1][1][0][0].isspace():
            earlier_first, earlier = joined[-1]
            earlier += [""] * (first - earlier_first - len(earlier)) + lines
        else:
            joined.append((first, lines))
    return joined
