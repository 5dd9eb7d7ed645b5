"""Makes lines of the characters that PDFium finds on a page."""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pypdfium2 import raw

from cince_index.ingest.documents.blocks import CELL_SEPARATOR
from cince_index.ingest.documents.notation import superscript_signs

HYPHEN = "\ufffe"  # PDFium's mark for a hyphen at the end of a line.
UNKNOWN = "\N{REPLACEMENT CHARACTER}"  # for a glyph whose letters the file doesn't tell
UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\uffff]")

_WORD = re.compile(rf"[^\s{HYPHEN}]+{HYPHEN}?")
_DIGIT = re.compile(r"\d")
# These are in font sizes.
_NARROWEST_SPACE = 0.12
_WIDEST_SPACE = 1.5
_NARROWEST_GUTTER = 0.8  # between the columns of a table
_LEAST_RAISE = 0.2  # of a superscript
_LINE_STEP = 0.6  # A baseline that moves further is that of another line.


@dataclass(slots=True)
class Span:
    """Holds words that stand together on a line. Lengths are in points, upwards from the page's foot."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_turned: bool = False  # If so, it is measured as if the page were turned to make it level.
    gaps: tuple[tuple[int, float], ...] = ()  # After each wide space: the position in `text`, and the left.


Line = list[Span]  # Wide gaps part its spans.


def line_text(line: Line) -> str:
    return CELL_SEPARATOR.join(span.text for span in line)


def page_lines(text_page: Any) -> list[Line]:
    """Return the lines in the order in which they are drawn."""
    lines: list[Line] = []
    for word in _words(text_page):
        last = lines[-1][-1] if lines else None
        if last is None or abs(word.baseline - last.baseline) > _LINE_STEP * max(last.size, word.size):
            lines.append([word])
            continue
        gap = max(word.left - last.right, last.left - word.right)
        if gap > _WIDEST_SPACE * last.size:
            lines[-1].append(word)
            continue
        if gap > _NARROWEST_GUTTER * last.size:
            last.gaps += ((len(last.text) + 1, word.left),)
        _extend(last, word, is_touching=gap < _NARROWEST_SPACE * last.size)
    return lines


def _extend(span: Span, word: Span, *, is_touching: bool) -> None:
    """Add a word to a span. PDFium often parts a superscript or a comma from the word that it touches."""
    text = f" {word.text}"
    if is_touching and word.size < span.size and _rise(span, word) > _LEAST_RAISE:
        text = _superscript(word.text)
    elif is_touching and word.text in (",", ".", ";", ")", "]"):
        text = word.text
    elif len(word.text) > len(span.text):
        span.baseline = word.baseline
        span.size = word.size
    span.text += text
    span.left = min(span.left, word.left)
    span.right = max(span.right, word.right)


class _Ruler:
    """Measures the characters of a page. Each question to PDFium takes time, so it asks few."""

    def __init__(self, text_page: Any) -> None:
        self._page = text_page.raw
        self._box = raw.FS_RECTF()
        self._heights = (0.0, 0.0)
        self._last = Span("", 0, 0, 0, 0, is_turned=True)

    def measure(self, position: int) -> Span:
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._page, position, box)
        heights = (box.bottom, box.top)
        if heights == self._heights and not self._last.is_turned:  # The font and the baseline are as before.
            return Span("", box.left, box.right, self._last.baseline, self._last.size)
        self._heights = heights
        self._last = self._measure_in_full(position)
        return self._last

    def _measure_in_full(self, position: int) -> Span:
        x = ctypes.c_double()
        y = ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._page, position, x, y)
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._page, position, matrix)
        size = raw.FPDFText_GetFontSize(self._page, position) * abs(complex(matrix.c, matrix.d))
        box = self._box
        if abs(matrix.b) > abs(matrix.a):
            sign = 1 if matrix.b > 0 else -1
            left, right = sorted([sign * box.bottom, sign * box.top])
            return Span("", left, right, -sign * x.value, size, is_turned=True)
        if matrix.a < 0:
            return Span("", -box.right, -box.left, -y.value, size, is_turned=True)
        return Span("", box.left, box.right, y.value, size)


def _words(text_page: Any) -> Iterator[Span]:
    """Measure the ends of each word, and the rest only where a superscript is likely or would mislead."""
    ruler = _Ruler(text_page)
    for found in _WORD.finditer(_page_text(text_page)):
        text = found[0]
        first = ruler.measure(found.start())
        last = ruler.measure(found.end() - 1) if len(text) > 1 else first
        if first.baseline != last.baseline or _DIGIT.search(text):
            text = _with_superscripts(text, [ruler.measure(position) for position in range(*found.span())])
        if not text.isascii():  # The halves of a surrogate pair come as two characters.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        larger = last if last.size > first.size else first
        left = min(first.left, last.left)  # Some scripts run from right to left.
        right = max(first.right, last.right)
        yield Span(text, left, right, larger.baseline, larger.size, larger.is_turned)


def _page_text(text_page: Any) -> str:
    """Return a character for each of PDFium's positions."""
    count = text_page.count_chars()
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    length = raw.FPDFText_GetText(text_page.raw, 0, count, buffer) - 1
    text = bytes(buffer)[: 2 * length].decode("utf-16-le", "replace")
    if length != count or len(text) != count:  # The quick way has skipped or joined some.
        codes = (raw.FPDFText_GetUnicode(text_page.raw, position) for position in range(count))
        text = "".join(chr(min(code, 0x10FFFF)) for code in codes).replace("\x02", HYPHEN)
    # The quick way also gives the hyphen's mark for a glyph without letters.
    text = re.sub(HYPHEN, lambda found: _hyphen_or_unknown(text_page, found.start()), text)
    return UNPRINTABLE.sub(UNKNOWN, text)


def _hyphen_or_unknown(text_page: Any, position: int) -> str:
    return HYPHEN if raw.FPDFText_IsHyphen(text_page.raw, position) else UNKNOWN


def _with_superscripts(word: str, characters: list[Span]) -> str:
    """Keep an exponent or a footnote's mark from joining the number or word beside it."""
    starts = [0]
    for position in range(1, len(word)):
        if _LEAST_RAISE < abs(_rise(characters[position - 1], characters[position])) < _LINE_STEP:
            starts.append(position)
    text = ""
    for start, stop in zip(starts, [*starts[1:], len(word)], strict=True):
        run = word[start:stop]
        rise = _rise(characters[start - 1], characters[start]) if start else 0
        if (
            rise > 0 and characters[start].size <= characters[start - 1].size
        ):  # Or else a subscript has ended.
            run = _superscript(run)
        elif rise < 0 and text[-1].isdecimal() and run[0].isalnum():
            run = f" {run}"
        text += run
    return text


def _rise(before: Span, after: Span) -> float:
    return (after.baseline - before.baseline) / max(before.size, after.size, 1)


def _superscript(text: str) -> str:
    before, after = superscript_signs(text)
    return before + text + after
