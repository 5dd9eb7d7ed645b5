"""Long texts, cut at headings, paragraphs and sentences."""

import re
from collections.abc import Iterator

LONGEST_PASSAGE = 1_600  # characters
LONGEST_WHOLE_ROW = 5_000

_ENOUGH = 300  # A shorter paragraph says too little on its own, so the next one joins it.
_SENTENCE_END = r"""(?:[.!?]["'”’)\]]?(?=\s)|[。！？])"""
# The places to cut, best first, each with the length that the passage must have reached.
_CUTS = [
    # A blank line, or the end of a line too long to have been wrapped. A colon belongs with what follows.
    (re.compile(r"\n(?<=[^:\n]\n)(?:\n|(?<=.{200}\n))"), _ENOUGH),
    (re.compile(_SENTENCE_END + r"\n"), _ENOUGH),
    (re.compile(_SENTENCE_END), LONGEST_PASSAGE // 2),
    (re.compile(r"\n"), LONGEST_PASSAGE // 2),
    (re.compile(r"\s"), LONGEST_PASSAGE // 2),
]
_BEFORE_HEADING = re.compile(r"^(?!#).+(?=\n\n+#{1,6} )", re.MULTILINE)
_SPACES_BEFORE_LINE_END = re.compile(r"(?<![ \t])[ \t]+$", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")


def passages(text: str) -> Iterator[tuple[int, str]]:
    """Each passage, after the number of the line that it starts on. Only white space is left out."""
    text = _SPACES_BEFORE_LINE_END.sub("", text).rstrip() + "\n\n"
    line, start, end = 1, 0, 0
    while first := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, first.start()), first.start()
        end = start + _length(text[start : start + LONGEST_PASSAGE])
        yield line, text[start:end].rstrip()


def row_texts(text: str) -> list[str]:
    """A row is the user's own unit, with its own id, so it stays whole unless it is as long as an article."""
    return [text] if len(text) <= LONGEST_WHOLE_ROW else [passage for _, passage in passages(text)]


def _length(window: str) -> int:
    cuts = (found.end() for cut, least in _CUTS if (found := cut.search(window, least)))
    length = next(cuts, len(window))
    # A heading begins a passage however short the one before is, unless that is only headings too.
    section = _BEFORE_HEADING.search(window)
    return min(length, section.end()) if section else length
