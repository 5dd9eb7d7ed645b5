"""Gets what was filled in on a PDF's page: the values of a form, and text that was typed onto it."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from pypdfium2 import raw

from cince_index.ingest.documents.pdf_words import UNPRINTABLE, Span


def filled_in(pdf: Any, page: Any) -> Iterator[Span]:
    """Yield each text with its box, whose foot and height stand in for a baseline and a font size."""
    for number in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, number)
        try:
            box = raw.FS_RECTF()
            text = UNPRINTABLE.sub("", " ".join(_text(pdf, annotation).split())).strip()
            if text and raw.FPDFAnnot_GetRect(annotation, box):
                yield Span(text, box.left, box.right, min(box.bottom, box.top), abs(box.top - box.bottom))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _text(pdf: Any, annotation: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return ""
    if state := _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS"):  # Only a box to tick has one.
        return "[ ]" if state == "Off" else "[x]"
    value = _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv.raw, annotation) if pdf.formenv else ""
    return value or _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's functions that first tell a string's size, and then fill a buffer."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")
