"""Reads plain text, HTML, PDF and Word files as passages."""

import logging
from collections.abc import Iterable
from pathlib import Path

from cince_index.errors import InputError
from cince_index.ingest.decoding import read_text
from cince_index.ingest.documents.markup import html_passages
from cince_index.ingest.entry import Entry, Reading
from cince_index.ingest.passages import passages, row_texts


def read_plain_text(path: Path, reading: Reading) -> list[Entry]:
    """Return the passages of a text file, or its lines if the user asked for those."""
    text = read_text(path, reading.encoding, reading.note)
    if reading.lines:
        return _line_entries(text)
    return _passage_entries((passage, {"line": line}) for line, passage in passages(text))


def read_html(path: Path, reading: Reading) -> list[Entry]:
    """Return the passages of a page, each with its line in the HTML."""
    html = read_text(path, reading.encoding, reading.note)
    return _passage_entries((passage, {"line": line}) for line, passage in html_passages(html))


def read_pdf(path: Path, reading: Reading) -> list[Entry]:
    """Return the passages of each page, and tell the user of pages without text."""
    placed_passages = []
    blank_pages = []
    for number, text in enumerate(_pdf_pages(path), 1):
        if not text.strip():
            blank_pages.append(str(number))
        for _, passage in passages(text):
            placed_passages.append((passage, {"page": number}))
    if not placed_passages:
        raise InputError("No page has text. If it is a scan, run it through OCR first.")
    if blank_pages:
        reading.note(f"No text on page {', '.join(blank_pages)}. Scanned pages need OCR.")
    return _passage_entries(placed_passages)


def read_word(path: Path, reading: Reading) -> list[Entry]:
    """Return the passages of a Word file. It stores no pages or lines, so their number is their place."""
    import mammoth

    with path.open("rb") as file:
        html = mammoth.convert_to_html(file, convert_image=lambda _: []).value
    return _passage_entries((passage, {}) for _, passage in html_passages(html))


def _pdf_pages(path: Path) -> list[str]:
    from pypdf import PdfReader

    # pypdf logs each flaw that it works around, and Python prints a log message that finds no handler.
    logger = logging.getLogger("pypdf")
    silent = logging.NullHandler()
    logger.addHandler(silent)
    try:
        return [page.extract_text() for page in PdfReader(path).pages]
    finally:
        logger.removeHandler(silent)


def _line_entries(text: str) -> list[Entry]:
    entries = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            entries.append(Entry(row_texts(line.strip()), {"line": number}))
    return entries


def _passage_entries(placed_passages: Iterable[tuple[str, dict[str, int]]]) -> list[Entry]:
    """Return an entry for each (passage, place), with the passage's number added to the place."""
    entries = []
    for number, (passage, place) in enumerate(placed_passages, 1):
        entries.append(Entry([passage], place | {"passage": number}))
    return entries
