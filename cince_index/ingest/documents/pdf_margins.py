"""Finds the page numbers, running headers and footers of a PDF."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.pdf_text import Page
from cince_index.ingest.documents.pdf_words import Line, line_text

_MARGIN = 0.18  # of the page's height
_ENOUGH_NUMBERED_PAGES = 3
_PAGE = "PAGE"  # It stands for the page's number, in a text that is otherwise in lower case.
# A number counts pages if it opens a line or follows "page". "Invoice 1001" and "Room 2" don't.
_OPENING_NUMBER = re.compile(r"(?:^(?:[-–] ?)?|\bpage )(\d{1,4})(?![.,]?\w)")
_CLOSING_NUMBER = re.compile(r"[|·•–—-] (\d{1,4})(?: ?(?:/|of) ?\d+)?$")
_ONLY_A_PAGE_NUMBER = re.compile(rf"(?:page )?(?:[-–] ?{_PAGE} ?[-–]|{_PAGE}(?: ?(?:/|of) ?\d+)?)")
_OPENING_WORDS = re.compile(r"[^\W\d]+(?: [^\W\d]+)?")


def without_headers_and_footers(pages: list[Page], heading_sizes: list[int], note: Note) -> list[list[Line]]:
    """Return each page's lines without its number and running footer. A running header stays only once."""
    least_pages = max(len(pages) // 2, 2)
    margins = [{at: line_text(page.lines[at]).casefold() for at in _lines_in_margins(page)} for page in pages]
    offsets = _numbering_offsets(margins, min(least_pages, _ENOUGH_NUMBERED_PAGES))
    for number, margin in enumerate(margins, 1):
        for at, text in margin.items():
            margin[at] = _with_page_number_masked(text, number, offsets)
    pages_by_text = Counter(text for margin in margins for text in set(margin.values()))
    fields = _fields(pages, margins, heading_sizes)

    bodies = []
    seen = set()
    footers: dict[str, str] = {}
    for page, margin in zip(pages, margins, strict=True):
        left_out = set()
        for at, text in margin.items():
            if text in fields:
                continue
            is_heading = round(page.lines[at][0].size) in heading_sizes
            is_running = _PAGE in text or pages_by_text[text] >= least_pages
            if _ONLY_A_PAGE_NUMBER.fullmatch(text) or (is_running and text in seen and not is_heading):
                left_out.add(at)
            elif _is_at_the_foot(page, at) and pages_by_text[text] >= least_pages and not is_heading:
                left_out.add(at)
                footers[text] = line_text(page.lines[at])
            seen.add(text)
        bodies.append([line for at, line in enumerate(page.lines) if at not in left_out])
    if footers:
        note(f"Left out the footer {' '.join(footers.values())!r:.200}.")
    return bodies


def _fields(pages: list[Page], margins: list[dict[int, str]], heading_sizes: list[int]) -> set[str]:
    """Return the lines such as "Total: 100", in whose place another page has one that opens alike."""
    places: dict[tuple[bool, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for number, (page, margin) in enumerate(zip(pages, margins, strict=True)):
        for at, text in margin.items():
            opening = _OPENING_WORDS.match(text)
            if opening and _PAGE not in text and round(page.lines[at][0].size) not in heading_sizes:
                places[_is_at_the_foot(page, at), opening[0]][text].add(number)
    fields: set[str] = set()
    for pages_by_text in places.values():
        page_count = len(set().union(*pages_by_text.values()))
        fields.update(text for text, numbers in pages_by_text.items() if len(numbers) < page_count)
    return fields


def _is_at_the_foot(page: Page, at: int) -> bool:
    return page.lines[at][0].baseline < (page.bottom + page.top) / 2


def _numbering_offsets(margins: list[dict[int, str]], least_pages: int) -> set[int]:
    """Return how far the printed page numbers may be from the file's own, as in a journal or book."""
    pages: Counter[int] = Counter()
    for number, margin in enumerate(margins, 1):
        printed = {int(digits) for text in margin.values() for digits in _OPENING_NUMBER.findall(text)}
        closing = {int(digits) for text in margin.values() for digits in _CLOSING_NUMBER.findall(text)}
        printed |= {other for other in closing if other < number}  # A book's first pages have no number.
        pages.update(other - number for other in printed)
    return {0} | {offset for offset, count in pages.items() if count >= least_pages}


def _with_page_number_masked(text: str, page_number: int, offsets: set[int]) -> str:
    """Mask the page's number, so that a running header is the same on every page."""
    for found in [*_OPENING_NUMBER.finditer(text), *_CLOSING_NUMBER.finditer(text)]:
        if int(found[1]) - page_number in offsets:
            return text[: found.start(1)] + _PAGE + text[found.end(1) :]
    return text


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
