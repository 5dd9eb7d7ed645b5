"""Gets the lines of a PDF's pages from PDFium, with where they stand and with what was filled in."""

from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pypdfium2

from cince_index.ingest.documents.pdf_forms import filled_in
from cince_index.ingest.documents.pdf_words import Line, Span, page_lines
from cince_index.parallel import Lock

_LEAST_LINE_SPACING = 0.9  # font sizes

_one_reader = Lock()  # PDFium is not thread-safe.


class Page(NamedTuple):
    lines: list[Line]
    bottom: float
    top: float


def pdf_pages(path: Path) -> list[Page]:
    with _one_reader, path.open("rb") as file, closing(pypdfium2.PdfDocument(file)) as pdf:
        pdf.init_forms()
        pages = []
        for number in range(len(pdf)):
            with closing(pdf[number]) as page, closing(page.get_textpage()) as text_page:
                lines = _from_the_top(page_lines(text_page))
                for value in filled_in(pdf, page):
                    _insert(value, lines)
                _, bottom, _, top = page.get_bbox()
                pages.append(Page(lines, bottom, top))
        return pages


def _from_the_top(lines: list[Line]) -> list[Line]:
    """Sort the lines of a page with one column. If any stand side by side, keep the order of drawing."""
    by_height = sorted(lines, key=lambda line: -line[0].baseline)
    for (upper, *_), (lower, *_) in pairwise(by_height):
        is_beside = upper.baseline - lower.baseline < _LEAST_LINE_SPACING * max(upper.size, lower.size)
        if is_beside or upper.is_turned or lower.is_turned:
            return lines
    return by_height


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
