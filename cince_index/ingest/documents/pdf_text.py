"""Gets the lines of a PDF's pages from PDFium, with where they stand and with the values of forms."""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from cince_index.parallel import Lock

HYPHEN = "\ufffe"  # PDFium's mark for a hyphen at the end of a line.
UNKNOWN = "\N{REPLACEMENT CHARACTER}"  # for a glyph whose letters the file doesn't tell

_WORD = re.compile(rf"[^\s{HYPHEN}]+{HYPHEN}?")
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\uffff]")
# These are in font sizes.
_WIDEST_SPACE = 1.5
_LEAST_RAISE = 0.2  # of a superscript
_LINE_STEP = 0.6  # A baseline that moves further is that of another line.

_one_reader = Lock()  # PDFium is not thread-safe.


@dataclass(frozen=True)
class Span:
    """Holds words that stand together on a line. Lengths are in points, upwards from the page's foot."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_turned: bool = False  # Whether it runs up or down the page.


Line = list[Span]  # Wide gaps part its spans.


class Page(NamedTuple):
    lines: list[Line]  # In the order in which they are drawn.
    bottom: float
    top: float


def pdf_pages(path: Path) -> list[Page]:
    with _one_reader, path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as pdf:
        pdf.init_forms()
        pages = []
        for number in range(len(pdf)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as text_page:
                lines = _lines(_words(text_page))
                for value in _form_values(pdf, page):
                    _insert(value, lines)
                _, bottom, _, top = page.get_bbox()
                pages.append(Page(lines, bottom, top))
        return pages


def _words(text_page: Any) -> Iterator[Span]:
    """Asking PDFium is slow, so it is asked about the ends of each word, and seldom about the rest."""
    text = "".join(_characters(text_page))
    for word in _WORD.finditer(text):
        first = _character(text_page, word.start())
        last = _character(text_page, word.end() - 1)
        spelled = word[0]
        if abs(last.baseline - first.baseline) > _LEAST_RAISE * first.size or re.search(r"\d\d", spelled):
            spelled = _with_superscripts(spelled, [_character(text_page, at) for at in range(*word.span())])
        whole = spelled.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        yield replace(
            max(first, last, key=lambda end: end.size),
            text=_UNPRINTABLE.sub(UNKNOWN, whole),
            left=first.left,
            right=last.right,
        )


def _characters(text_page: Any) -> Iterator[str]:
    for at in range(text_page.count_chars()):
        code = raw.FPDFText_GetUnicode(text_page.raw, at)
        yield HYPHEN if code == 2 else chr(min(code, 0x10FFFF))


def _character(text_page: Any, at: int) -> Span:
    box = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(text_page.raw, at, box)
    x = ctypes.c_double()
    y = ctypes.c_double()
    raw.FPDFText_GetCharOrigin(text_page.raw, at, x, y)
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text_page.raw, at, matrix)
    size = raw.FPDFText_GetFontSize(text_page.raw, at) * abs(complex(matrix.c, matrix.d))
    if abs(matrix.b) > abs(matrix.a):  # Measure it as if it were level.
        sign = 1 if matrix.b > 0 else -1
        left, right = sorted([sign * box.bottom, sign * box.top])
        return Span("", left, right, -sign * x.value, size, is_turned=True)
    return Span("", box.left, box.right, y.value, size)


def _with_superscripts(word: str, characters: list[Span]) -> str:
    """Keep an exponent or a footnote's mark from joining a number."""
    marked = word[0]
    for letter, before, here in zip(word[1:], characters, characters[1:], strict=False):
        rise = (here.baseline - before.baseline) / max(before.size, 1)
        if (letter.isalnum() or letter in "+-−") and _LEAST_RAISE < rise < _LINE_STEP:
            marked += "^"
        elif letter.isdecimal() and marked[-1].isdecimal() and rise < -_LEAST_RAISE:
            marked += " "
        marked += letter
    return marked


def _lines(words: Iterator[Span]) -> list[Line]:
    lines: list[Line] = []
    for word in words:
        last = lines[-1][-1] if lines else None
        if not last or abs(word.baseline - last.baseline) > _LINE_STEP * max(last.size, word.size):
            lines.append([word])
        elif max(word.left - last.right, last.left - word.right) > _WIDEST_SPACE * last.size:
            lines[-1].append(word)
        else:
            longer = max(last, word, key=lambda span: len(span.text))
            left = min(last.left, word.left)
            lines[-1][-1] = replace(
                longer, text=f"{last.text} {word.text}", left=left, right=max(last.right, word.right)
            )
    return lines


def _form_values(pdf: Any, page: Any) -> Iterator[Span]:
    for number in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, number)
        try:
            box = raw.FS_RECTF()
            is_field = raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET
            if is_field and raw.FPDFAnnot_GetRect(annotation, box) and (text := _field_text(pdf, annotation)):
                yield Span(text, box.left, box.right, min(box.bottom, box.top), abs(box.top - box.bottom))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _field_text(pdf: Any, annotation: Any) -> str:
    if state := _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS"):  # Only a box to tick has one.
        return "[ ]" if state == "Off" else "[x]"
    value = _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv.raw, annotation) if pdf.formenv else ""
    return _UNPRINTABLE.sub(
        "", " ".join((value or _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")).split())
    )


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's functions that first tell a string's size, and then fill a buffer."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")


def _insert(value: Span, lines: list[Line]) -> None:
    """Put a field's value into the line that it stands in, or else after the nearest line above it."""
    beside = [line for line in lines if -2 <= line[0].baseline - value.baseline <= value.size]
    if beside:
        line = min(beside, key=lambda line: min(abs(span.right - value.left) for span in line))
        line.append(replace(value, baseline=line[0].baseline, size=line[0].size))
        line.sort(key=lambda span: span.left)
        return
    above = [at for at, line in enumerate(lines) if line[0].baseline > value.baseline]
    nearest = min(above, key=lambda at: lines[at][0].baseline, default=-1)
    size = min(line[0].size for line in lines) if lines else value.size
    lines.insert(nearest + 1, [replace(value, size=size)])
