"""Files of running text."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.documents.markup import html_passages
from cince_index.ingest.entry import Entry, Reading
from cince_index.ingest.passages import passages, row_texts


def plain(path: Path, reading: Reading) -> Iterator[Entry]:
    text = reading.decode(path)
    if not reading.lines:
        return _numbered((passage, {"line": line}) for line, passage in passages(text))
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    return (Entry(row_texts(line), {"line": number}) for number, line in lines if line)


def html(path: Path, reading: Reading) -> Iterator[Entry]:
    return _numbered((text, {"line": line}) for line, text in html_passages(reading.decode(path)))


def pdf(path: Path, reading: Reading) -> Iterator[Entry]:
    from pypdf import PdfReader

    pages = [page.extract_text() for page in PdfReader(path).pages]
    blank = [str(number) for number, text in enumerate(pages, 1) if not text.strip()]
    if len(blank) == len(pages):
        raise InputError("No page has text. If it is a scan, run it through OCR first.")
    if blank:
        reading.note(f"No text on page {', '.join(blank)}. Scanned pages need OCR.")
    return _numbered(
        (text, {"page": number}) for number, page in enumerate(pages, 1) for _, text in passages(page)
    )


def word(path: Path, reading: Reading) -> Iterator[Entry]:
    """A Word file stores neither pages nor lines, so the passage's number is its only place."""
    import mammoth

    with path.open("rb") as file:
        page = mammoth.convert_to_html(file, convert_image=lambda _: []).value
    return _numbered((text, {}) for _, text in html_passages(page))


def _numbered(found: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[Entry]:
    return (Entry([text], {**place, "passage": number}) for number, (text, place) in enumerate(found, 1))
