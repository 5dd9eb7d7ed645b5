"""Reads Word files, by way of the HTML that mammoth makes of them."""

import io
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

import mammoth

from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.blocks import Document
from cince_index.ingest.documents.html import html_blocks

_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_STYLES = "p[style-name='Title'] => h1:fresh"
_PREFIXES = {"sup": "^", "sub": "_", "den": "/", "lim": "_"}


def word_document(path: Path, note: Note) -> Document:
    """Word stores no pages or lines, so the blocks have no place."""
    copy = io.BytesIO()
    with ZipFile(path) as original, ZipFile(copy, "w") as rewritten:
        names = original.namelist()
        for name in names:
            if name.endswith((".xml", ".rels")):
                rewritten.writestr(name, _with_equations_as_text(original.read(name)))
    if any(name.startswith(("word/embeddings/", "word/charts/", "word/diagrams/")) for name in names):
        note("Left out its charts, diagrams and embedded objects.")
    converted = mammoth.convert_to_html(copy, style_map=_STYLES, convert_image=lambda _: [])
    return Document(html_blocks(converted.value))


def _with_equations_as_text(xml: bytes) -> bytes:
    """mammoth drops equations, so make an ordinary run of each."""
    if b"oMath" not in xml:
        return xml
    root = ElementTree.fromstring(xml)
    for tag in ("oMathPara", "oMath"):
        for equation in list(root.iter(_MATH + tag)):
            text = " ".join(_linear(part) for part in equation.iter(_MATH + "oMath"))
            text = text.replace("\N{FUNCTION APPLICATION}", " ")
            equation.clear()
            equation.tag = _WORD + "r"
            ElementTree.SubElement(equation, _WORD + "t").text = text
    return bytes(ElementTree.tostring(root, encoding="utf-8"))


def _linear(element: Element) -> str:
    """Write a part of an equation on one line, as in (a+b)/2 and x^2."""
    name = element.tag.removeprefix(_MATH)
    if name == "t":
        return element.text or ""
    parts = [_linear(child) for child in element if not child.tag.endswith("Pr")]
    text = "".join(parts)
    match name:
        case "sup" | "sub" | "den" | "lim" | "num" if text:
            return _PREFIXES.get(name, "") + (text if text.isalnum() else f"({text})")
        case "d":
            inner = _symbol(element, "sepChr", "|").join(parts)
            return _symbol(element, "begChr", "(") + inner + _symbol(element, "endChr", ")")
        case "rad":
            return f"{''.join(parts[:-1])}√({''.join(parts[-1:])})"
        case "nary":
            return f"{_symbol(element, 'chr', '∫')}{''.join(parts[:-1])} {''.join(parts[-1:])}"
        case "f":
            return f" {text} "
        case "func" | "mr":
            return " ".join(parts)
        case "m" | "eqArr":
            return "; ".join(parts)
    return text


def _symbol(element: Element, setting: str, default: str) -> str:
    chosen = element.find(f"{element.tag}Pr/{_MATH}{setting}")
    return default if chosen is None else chosen.get(_MATH + "val", default)
