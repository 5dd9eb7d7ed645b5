"""Chooses the reader for each type of document. A format's libraries are loaded only when it is read."""

from pathlib import Path

from cince_index.ingest.decoding import read_text
from cince_index.ingest.documents.asciidoc import asciidoc_document
from cince_index.ingest.documents.blocks import Document
from cince_index.ingest.documents.rst import rst_document
from cince_index.ingest.documents.text import plain_document
from cince_index.ingest.entry import DEFAULT_PASSAGE_SIZE, Entry, Reading
from cince_index.ingest.passages import document_entries, row_texts

_TEXT_READERS = {
    ".txt": plain_document,
    ".text": plain_document,
    ".rst": rst_document,
    ".adoc": asciidoc_document,
    ".asciidoc": asciidoc_document,
}
TEXT_SUFFIXES = (*_TEXT_READERS, ".md", ".markdown", ".mdx")
DOCUMENT_SUFFIXES = (*TEXT_SUFFIXES, ".ipynb", ".html", ".htm", ".pdf", ".docx")


def read_document(path: Path, suffix: str, reading: Reading) -> list[Entry]:
    """Return the passages of a file, or the lines of a text file if the user asked for those."""
    if reading.lines and suffix in TEXT_SUFFIXES:
        lines = enumerate(read_text(path, reading.encoding, reading.note).split("\n"), 1)
        return [
            Entry(row_texts(line.strip(), reading.passage_size), {"line": number})
            for number, line in lines
            if line.strip()
        ]
    return document_entries(_document(path, suffix, reading), reading.passage_size or DEFAULT_PASSAGE_SIZE)


def _document(path: Path, suffix: str, reading: Reading) -> Document:
    if suffix == ".pdf":
        from cince_index.ingest.documents.pdf import pdf_document

        return pdf_document(path, reading.note)
    if suffix == ".docx":
        from cince_index.ingest.documents.word import word_document

        return word_document(path, reading.note)

    text = read_text(path, reading.encoding, reading.note)
    if suffix in _TEXT_READERS:
        return _TEXT_READERS[suffix](text)
    from cince_index.ingest.documents import html, markdown

    if suffix in (".html", ".htm"):
        return html.html_document(text)
    if suffix == ".ipynb":
        return markdown.notebook_document(text, reading.note)
    return markdown.markdown_document(text, reading.note, is_mdx=suffix == ".mdx")
