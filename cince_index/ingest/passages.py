"""Cuts long texts into passages, at headings, paragraphs and sentences."""

import re
from collections.abc import Iterator

from cince_index.ingest.lines import LineCounter

# All lengths are in characters.
LONGEST_PASSAGE = 1_600
LONGEST_WHOLE_ROW = 5_000
_SHORTEST_PARAGRAPH = 300  # A shorter one says too little on its own, so the next one joins it.

_SENTENCE_END = r"""(?:[.!?]["'”’)\]]?(?=\s)|[。！？])"""
# A blank line, or the end of a line too long to have been wrapped. A colon belongs with what follows.
_PARAGRAPH_END = r"\n(?<=[^:\n]\n)(?:\n|(?<=.{200}\n))"
# The places to cut, best first, each with the length that the passage must have reached.
_CUTS = [
    (re.compile(_PARAGRAPH_END), _SHORTEST_PARAGRAPH),
    (re.compile(_SENTENCE_END + r"\n"), _SHORTEST_PARAGRAPH),
    (re.compile(_SENTENCE_END), LONGEST_PASSAGE // 2),
    (re.compile(r"\n"), LONGEST_PASSAGE // 2),
    (re.compile(r"\s"), LONGEST_PASSAGE // 2),
]
_LINE_BEFORE_HEADING = re.compile(r"^(?!#).+(?=\n\n+#{1,6} )", re.MULTILINE)
_SPACES_BEFORE_LINE_END = re.compile(r"(?<![ \t])[ \t]+$", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")


def passages(text: str) -> Iterator[tuple[int, str]]:
    """Yield (the line that it starts on, passage) for each passage. Only white space is left out."""
    text = _SPACES_BEFORE_LINE_END.sub("", text).rstrip() + "\n\n"
    lines = LineCounter(text)
    end = 0
    while first_character := _NOT_SPACE.search(text, end):
        start = first_character.start()
        end = start + _passage_length(text[start : start + LONGEST_PASSAGE])
        yield lines.line_at(start), text[start:end].rstrip()


def row_texts(text: str) -> list[str]:
    """Return a row's text whole, or as passages if it is as long as an article.

    A row is the user's own unit, with its own id, so it may be longer than a passage.
    """
    if len(text) <= LONGEST_WHOLE_ROW:
        return [text]
    return [passage for _, passage in passages(text)]


def _passage_length(window: str) -> int:
    """Return the length of the passage that `window` starts with."""
    length = _best_cut(window)
    # A heading begins a passage however short the one before is, unless that is only headings too.
    section_end = _LINE_BEFORE_HEADING.search(window)
    if section_end:
        return min(length, section_end.end())
    return length


def _best_cut(window: str) -> int:
    for pattern, shortest in _CUTS:
        if match := pattern.search(window, shortest):
            return match.end()
    return len(window)
