"""Makes blocks of a PDF's lines, in the order in which a person reads them."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.blocks import CELL_SEPARATOR, Block, Document, Kind
from cince_index.ingest.documents.pdf_margins import without_headers_and_footers
from cince_index.ingest.documents.pdf_spelling import Speller
from cince_index.ingest.documents.pdf_text import pdf_pages
from cince_index.ingest.documents.pdf_words import HYPHEN, UNKNOWN, Line, Span, line_text

_LIST_MARKER = re.compile(r"[•◦▪‣·*–-]|\(?(?:\d{1,3}|[a-z]|[ivx]+)[.)]")
_DOT_LEADER = re.compile(r" ?(?:[.·…] ?){5,}+(?![:,;)])")
_CONTENTS_ENTRY = re.compile(r"…[ |]*(?:\d+|[ivxlc]+)$")
_LEAST_WORDS_IN_A_COLUMN = 4  # a line, on average
_LONGEST_HEADING = 150  # characters
# These are in font sizes.
_WIDEST_LINE_SPACING = 1.65
_LEAST_HEADING_SIZE = 1.15
_LEAST_INDENT = 0.8


def pdf_document(path: Path, note: Note) -> Document:
    pages = pdf_pages(path)
    blank = [str(number) for number, page in enumerate(pages, 1) if not page.lines]
    if len(blank) == len(pages):
        raise InputError("No page has text. If it is a scan, run it through OCR first.")
    if blank:
        note(f"No text on page {', '.join(blank)}. Scanned pages need OCR.")

    for page in pages:
        page.lines[:] = map(_with_short_leaders, page.lines)
    heading_sizes = _heading_sizes([line for page in pages for line in page.lines])
    bodies = without_headers_and_footers(pages, heading_sizes, note)
    speller = Speller("\n".join(line_text(line) for lines in bodies for line in lines))
    blocks = []
    for number, lines in enumerate(bodies, 1):
        ordered = _in_reading_order([_with_marker_joined(line) for line in lines])
        for paragraph in _paragraphs(_with_empty_cells(ordered)):
            text = speller.joined([line_text(line) for line in paragraph])
            blocks.append(_block(text, paragraph[0], heading_sizes, {"page": number}))
    unclear = dict.fromkeys(str(block.place["page"]) for block in blocks if UNKNOWN in block.text)
    if unclear:
        note(f"Some characters on page {', '.join(unclear)} can't be read, and are stored as {UNKNOWN}.")
    return Document(blocks)


def _with_short_leaders(line: Line) -> Line:
    """Shorten each row of dots, as in a table of contents, to an ellipsis."""
    return [
        replace(span, text=_DOT_LEADER.sub(" … ", span.text).strip(), gaps=())
        if _DOT_LEADER.search(span.text)
        else span
        for span in line
    ]


def _heading_sizes(lines: list[Line]) -> list[int]:
    """Return the font sizes that are well above that of most of the text, largest first."""
    characters: Counter[int] = Counter()
    for line in lines:
        characters[round(line[0].size)] += len(line_text(line))
    usual = max(characters, key=characters.__getitem__, default=0)
    return sorted((size for size in characters if size > _LEAST_HEADING_SIZE * usual), reverse=True)


def _with_marker_joined(line: Line) -> Line:
    """The gap after the number or bullet of a list's item doesn't make it a row of a table."""
    if len(line) != 2 or not _LIST_MARKER.fullmatch(line[0].text):
        return line
    return [replace(line[1], text=f"{line[0].text} {line[1].text}", gaps=())]


def _in_reading_order(lines: list[Line]) -> Iterator[Line]:
    """Keep the order of drawing, except where columns of prose were drawn row by row."""
    for _, group in groupby(lines, key=lambda line: [round(span.left / 20) for span in line[1:]]):
        rows = list(group)
        if _are_columns_of_prose(rows):
            yield from ([span] for column in zip(*rows, strict=True) for span in column)
        else:
            yield from rows


def _are_columns_of_prose(rows: list[Line]) -> bool:
    """In a table, cells are short, or begin with a capital or a number. Prose runs on from line to line."""
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    for column in zip(*rows, strict=True):
        words = sum(len(span.text.split()) for span in column)
        run_on = sum(span.text[0].islower() for span in column[1:])
        if words < _LEAST_WORDS_IN_A_COLUMN * len(rows) or run_on < (len(rows) - 1) / 2:
            return False
    return True


def _with_empty_cells(lines: Iterator[Line]) -> Iterator[Line]:
    """Give the rows of a table the columns of its fullest row, so that each value is below its name."""
    for is_table, group in groupby(lines, key=lambda line: len(line) > 1):
        rows = list(group)
        if not is_table:
            yield from rows
            continue
        fullest = max(rows, key=len)
        borders = [(before.right + after.left) / 2 for before, after in pairwise(fullest)]
        for row in rows:
            yield _in_columns(row, borders)


def _in_columns(row: Line, borders: list[float]) -> Line:
    cells: list[Span] = []
    for span in row:
        column = bisect(borders, span.left)
        if column < len(cells):  # The row doesn't fit these columns.
            return row
        cells += [replace(span, text="")] * (column - len(cells))
        start = 0
        for position, left in span.gaps:  # Full cells may stand so close that they made one span.
            if bisect(borders, left) == len(cells) + 1:
                cells.append(replace(span, text=span.text[start:position].rstrip()))
                start = position
        cells.append(replace(span, text=span.text[start:]))
    return cells


def _paragraphs(lines: Iterator[Line]) -> list[list[Line]]:
    paragraphs: list[list[Line]] = []
    for line in lines:
        if paragraphs and _continues(paragraphs[-1][-1], line):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _continues(above: Line, line: Line) -> bool:
    before = above[-1]
    span = line[0]
    if before.text.endswith(HYPHEN) and span.text[:1].islower():
        return True
    if _CONTENTS_ENTRY.search(before.text):
        return False
    if len(above) > 1 or len(line) > 1 or abs(before.size - span.size) > 1:
        return False
    ends_a_sentence = before.text.endswith((".", "!", "?", ":", "。"))
    step = (before.baseline - span.baseline) / max(span.size, 1)
    if not 0 < step <= _WIDEST_LINE_SPACING:  # A new column, or double spacing.
        return not ends_a_sentence and span.text[0].islower()
    return not (ends_a_sentence and span.left - before.left > _LEAST_INDENT * span.size)


def _block(text: str, first_line: Line, heading_sizes: list[int], place: dict[str, int]) -> Block:
    if _CONTENTS_ENTRY.search(text):
        return Block(Kind.ROW, text, place)
    size = round(first_line[-1].size)
    is_wordy = any(map(str.isalpha, text)) and len(text) <= _LONGEST_HEADING and not text.endswith(".")
    if size in heading_sizes and is_wordy and len(first_line) <= 2 and not first_line[0].is_turned:
        title = text.replace(CELL_SEPARATOR, " ")
        return Block(Kind.HEADING, title, place, level=heading_sizes.index(size) + 1)
    return Block(Kind.ROW if len(first_line) > 1 else Kind.PARAGRAPH, text, place)
