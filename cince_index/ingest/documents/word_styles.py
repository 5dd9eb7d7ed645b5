"""Finds what a Word paragraph takes from its style, and from those that this is based on."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from cince_index.ingest.documents.word_xml import value

_LONGEST_INHERITANCE = 10  # styles
_HEADING_NAME = re.compile("heading ([1-9])")


def inherited(paragraph: Element, path: str, styles: dict[str, Element]) -> str:
    """Return the nearest value of a setting."""
    return next(filter(None, (value(holder, path) for holder in _lineage(paragraph, styles))), "")


def heading_level(paragraph: Element, styles: dict[str, Element]) -> int:
    """Return the paragraph's level in the outline, from 1. The title and body text have 0."""
    holders = list(_lineage(paragraph, styles))
    names = [(value(holder, "name") or "").lower() for holder in holders]
    if names[1:2] == ["title"]:
        return 0
    for holder, name in zip(holders, names, strict=True):
        if level := value(holder, "pPr/outlineLvl"):
            return int(level) + 1 if re.fullmatch("[0-8]", level) else 0
        if heading := _HEADING_NAME.fullmatch(name):
            return int(heading[1])
    return 0


def _lineage(paragraph: Element, styles: dict[str, Element]) -> Iterator[Element]:
    holder: Element | None = paragraph
    for _ in range(_LONGEST_INHERITANCE):
        if holder is None:
            return
        yield holder
        holder = styles.get(value(holder, "pPr/pStyle") or value(holder, "basedOn") or "")
