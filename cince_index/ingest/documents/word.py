"""Reads Word files, by way of the HTML that mammoth makes of them.

What mammoth would drop or get wrong is first rewritten as ordinary text, in a copy of the file.
"""

import io
import re
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

import mammoth
from selectolax.lexbor import LexborHTMLParser

from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.blocks import Document
from cince_index.ingest.documents.html import html_blocks
from cince_index.ingest.documents.html_source import text_of
from cince_index.ingest.documents.word_equations import equation_text
from cince_index.ingest.documents.word_numbering import Numbering
from cince_index.ingest.documents.word_runs import rewrite_run
from cince_index.ingest.documents.word_styles import heading_level
from cince_index.ingest.documents.word_xml import MATH, WORD, by_id, find, text_run

_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
# Strict Open XML has the same elements under other names.
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(wordprocessingml|officeDocument)/(main|math)")
_TEXT_PART = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_UNREAD_PARTS = ("word/embeddings/", "word/charts/", "word/diagrams/", "word/afchunk")
_STYLES = "p[style-name='Title'] => h1.title:fresh"


def word_document(path: Path, note: Note) -> Document:
    """Word stores no pages or lines, so the blocks have no place."""
    copy = io.BytesIO()
    with ZipFile(path) as original, ZipFile(copy, "w") as rewritten:
        names = original.namelist()
        styles = by_id(_parsed(original, "word/styles.xml"), "style", "styleId")
        numbering = Numbering(_parsed(original, "word/numbering.xml"), styles)
        for name in sorted(names):
            if _TEXT_PART.fullmatch(name):
                root = _parsed(original, name)
                _rewrite(root, numbering, styles)
                rewritten.writestr(name, ElementTree.tostring(root, encoding="utf-8"))
            elif name.endswith((".xml", ".rels")):
                rewritten.writestr(name, original.read(name))
    if any(name.startswith(_UNREAD_PARTS) for name in names):
        note("Left out its charts, diagrams and embedded objects.")

    only_alt_text = mammoth.images.img_element(lambda _: {})
    html = mammoth.convert_to_html(
        copy, style_map=_STYLES, include_embedded_style_map=False, convert_image=only_alt_text
    ).value
    tree = LexborHTMLParser(html.replace("<li>", '<li type="none">'))  # Its label is in its text.
    title = tree.css_first("h1.title")
    return Document(html_blocks(tree), text_of(title) if title else "")


def _parsed(archive: ZipFile, name: str) -> Element:
    if name not in archive.namelist():
        return Element("missing")
    xml = _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/\2", archive.read(name))
    return ElementTree.fromstring(xml)


def _rewrite(root: Element, numbering: Numbering, styles: dict[str, Element]) -> None:
    for choice in list(root.iter(_COMPATIBILITY + "Choice")):  # mammoth reads the fallback beside it.
        choice.clear()
    for simple_field in root.iter(WORD + "fldSimple"):
        simple_field.tag = WORD + "smartTag"  # mammoth reads what is in this.
    for run in list(root.iter(WORD + "r")):
        rewrite_run(run)
    for tag in ("oMathPara", "oMath"):
        for equation in list(root.iter(MATH + tag)):
            equation[:] = [text_run(equation_text(equation))]
            equation.tag = WORD + "smartTag"
    for paragraph in list(root.iter(WORD + "p")):
        is_deleted = any(find(paragraph, f"pPr/rPr/{change}") is not None for change in ("del", "moveFrom"))
        if not is_deleted and (label := numbering.label(paragraph)):
            paragraph.insert(0, text_run(f"{label} "))
        if level := heading_level(paragraph, styles):
            _make_heading(paragraph, level)
        _join_plain_runs(paragraph)


def _make_heading(paragraph: Element, level: int) -> None:
    """mammoth knows a heading only by its style, reads the first that is set, and has six levels."""
    for settings in paragraph.findall(WORD + "pPr"):
        settings.insert(0, Element(WORD + "pStyle", {WORD + "val": f"Heading{min(level, 6)}"}))


def _join_plain_runs(paragraph: Element) -> None:
    """Word stores a paragraph in many short runs, and mammoth takes long over each."""
    children = []
    for is_plain, group in groupby(paragraph, key=_is_plain_run):
        if is_plain:
            texts = (part.text or "" for run in group for part in run.findall(WORD + "t"))
            children.append(text_run("".join(texts)))
        else:
            children += group
    paragraph[:] = children


def _is_plain_run(element: Element) -> bool:
    if element.tag != WORD + "r" or any(part.tag not in (WORD + "rPr", WORD + "t") for part in element):
        return False
    return find(element, "rPr/vertAlign") is None and find(element, "rPr/strike") is None
