"""Makes blocks of a PDF's lines, in the order in which a person reads them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.blocks import CELL_SEPARATOR, Block, Document, Kind
from cince_index.ingest.documents.pdf_text import HYPHEN, UNKNOWN, Line, Page, pdf_pages
from cince_index.keywords.terms import term_set
from cince_index.model.general import is_english_word

_MARGIN = 0.18  # of the page's height
_PAGE_NUMBER = re.compile(r"(?:page )?[-–] ?# ?[-–]|(?:page )?#(?: ?(?:/|of) ?\d+)?")
_MOST_UNNUMBERED_PAGES = 30
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w++)[{HYPHEN}-]\n(\w+)")
# Some TeX fonts give an arrow for "ff".
_WORD_WITH_LIGATURE = re.compile(rf"(?<!\w)([A-Za-z]*+)[{UNKNOWN}↵]([a-z]*)")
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

    heading_sizes = _heading_sizes([line for page in pages for line in page.lines])
    bodies = _without_headers_and_footers(pages, heading_sizes)
    blocks = []
    for number, lines in enumerate(bodies, 1):
        for paragraph in _paragraphs(_in_reading_order(lines)):
            blocks.append(_block(paragraph, heading_sizes, {"page": number}))
    unclear = dict.fromkeys(str(block.place["page"]) for block in blocks if UNKNOWN in block.text)
    if unclear:
        note(f"Some characters on page {', '.join(unclear)} can't be read, and are stored as {UNKNOWN}.")
    return Document(blocks)


def _without_headers_and_footers(pages: list[Page], heading_sizes: list[int]) -> list[list[Line]]:
    """Leave out page numbers, and what half of the pages have in their margins, unless that is a heading."""
    margins = [
        {at: _patterns(_text(page.lines[at]), number) for at in _lines_in_margins(page)}
        for number, page in enumerate(pages, 1)
    ]
    pages_by_pattern = Counter(pattern for margin in margins for pattern in set().union(*margin.values()))
    least_pages = max(len(pages) // 2, 2)

    def is_left_out(line: Line, patterns: set[tuple[str, int]]) -> bool:
        is_repeated = any(pages_by_pattern[pattern] >= least_pages for pattern in patterns)
        is_page_number = any(_PAGE_NUMBER.fullmatch(text) for text, _ in patterns)
        return is_page_number or (is_repeated and round(line[0].size) not in heading_sizes)

    return [
        [line for at, line in enumerate(page.lines) if not is_left_out(line, margin.get(at, set()))]
        for page, margin in zip(pages, margins, strict=True)
    ]


def _patterns(text: str, page_number: int) -> set[tuple[str, int]]:
    """Return the text; and it with # for a number that could be the page's, with how far that is ahead."""
    patterns = {(text, 0)}
    for number in re.finditer(r"(?<![\d.,])\d{1,4}(?![.,]?\d)", text):
        offset = int(number[0]) - page_number
        if -_MOST_UNNUMBERED_PAGES <= offset <= 1:
            patterns.add((f"{text[: number.start()]}#{text[number.end() :]}".casefold(), offset))
    return patterns


def _lines_in_margins(page: Page) -> list[int]:
    """Return the positions of up to three lines at each end, if they stand apart from the other lines."""
    margin = _MARGIN * (page.top - page.bottom)
    by_height = sorted(range(len(page.lines)), key=lambda at: page.lines[at][0].baseline)
    found = []
    for inwards in (by_height, by_height[::-1]):
        for count, (at, following) in enumerate(pairwise(inwards[:4]), 1):
            span = page.lines[at][0]
            if page.bottom + margin < span.baseline < page.top - margin:
                break
            if abs(page.lines[following][0].baseline - span.baseline) > 2 * span.size:
                found += inwards[:count]
                break
    return found


def _heading_sizes(lines: list[Line]) -> list[int]:
    """Return the font sizes that are well above that of most of the text, largest first."""
    characters: Counter[int] = Counter()
    for line in lines:
        characters[round(line[0].size)] += len(_text(line))
    usual = max(characters, key=characters.__getitem__, default=0)
    return sorted((size for size in characters if size > _LEAST_HEADING_SIZE * usual), reverse=True)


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
    if before.text.endswith(HYPHEN) and span.text[0].islower():
        return True
    if len(above) > 1 or len(line) > 1 or abs(before.size - span.size) > 1:
        return False
    ends_a_sentence = before.text.endswith((".", "!", "?", ":", "。"))
    step = (before.baseline - span.baseline) / max(span.size, 1)
    if not 0 < step <= _WIDEST_LINE_SPACING:  # A new column, or double spacing.
        return not ends_a_sentence and span.text[0].islower()
    return not (ends_a_sentence and span.left - before.left > _LEAST_INDENT * span.size)


def _block(paragraph: list[Line], heading_sizes: list[int], place: dict[str, int]) -> Block:
    text = _BROKEN_WORD.sub(_mended, "\n".join(map(_text, paragraph))).replace(HYPHEN, "-").replace("\n", " ")
    text = _WORD_WITH_LIGATURE.sub(_with_ligature, text)
    size = round(paragraph[0][-1].size)
    is_row = len(paragraph[0]) > 1
    is_wordy = any(map(str.isalpha, text)) and len(text) <= _LONGEST_HEADING and not text.endswith(".")
    if size in heading_sizes and is_wordy and len(paragraph[0]) <= 2 and not paragraph[0][0].is_turned:
        return Block(
            Kind.HEADING, text.replace(CELL_SEPARATOR, " "), place, level=heading_sizes.index(size) + 1
        )
    return Block(Kind.ROW if is_row else Kind.PARAGRAPH, text, place)


def _mended(broken: re.Match[str]) -> str:
    """Join "reim-bursement", but keep the hyphen of "well-known" and "COVID-19"."""
    start, end = broken.groups()
    is_compound = _is_english(start) and _is_english(end) and not _is_english(start + end)
    keeps_hyphen = is_compound or not (start[-1].isalpha() and end[0].islower())
    return f"{start}-{end}" if keeps_hyphen else start + end


def _with_ligature(word: re.Match[str]) -> str:
    """A glyph without letters is most often a ligature. Take one that makes an English word."""
    start, end = word.groups()
    spellings = (start + ligature + end for ligature in ("fi", "ff", "fl", "ffi", "ffl"))
    return next(filter(_is_english, spellings), word[0]) if start or end else word[0]


def _is_english(word: str) -> bool:
    return all(map(is_english_word, term_set(word)))


def _text(line: Line) -> str:
    return CELL_SEPARATOR.join(span.text for span in line)
