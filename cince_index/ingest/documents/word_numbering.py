"""Counts the numbered paragraphs of a Word file, which stores only the rules for their labels."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from cince_index.ingest.documents.notation import list_number
from cince_index.ingest.documents.word_styles import inherited
from cince_index.ingest.documents.word_xml import by_id, find, value

_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_PLACEHOLDER = re.compile("%([1-9])")  # for the number at a level, counted from 1


class Numbering:
    """Gives each paragraph's label, such as "2.1" or "(a)". Ask for the paragraphs in order."""

    def __init__(self, numbering: Element, styles: dict[str, Element]) -> None:
        self._styles = styles
        self._lists = by_id(numbering, "num", "numId")
        self._definitions = by_id(numbering, "abstractNum", "abstractNumId")
        # Lists with one definition count on from each other, unless one says where it starts.
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Element) -> str:
        list_id = inherited(paragraph, "pPr/numPr/numId", self._styles)
        definition = self._definition(list_id)
        if definition is None:
            return ""
        depth = int(inherited(paragraph, "pPr/numPr/ilvl", self._styles) or 0)
        overrides = _by_depth(self._lists[list_id], "lvlOverride")
        levels = _by_depth(definition, "lvl")
        for override in overrides.values():
            levels |= _by_depth(override, "lvl")
        if depth not in levels:
            return ""

        counts = self._counts[definition]
        restart = value(overrides[depth], "startOverride") if depth in overrides else None
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else _start(levels[depth])
        self._begun.add((list_id, depth))
        for deeper in [other for other in counts if other > depth]:
            del counts[deeper]
        return _label(levels, counts, depth)

    def _definition(self, list_id: str) -> Element | None:
        definition = self._own_definition(list_id)
        if definition is None:
            return None
        style = self._styles.get(value(definition, "numStyleLink") or "")
        return definition if style is None else self._own_definition(value(style, "pPr/numPr/numId") or "")

    def _own_definition(self, list_id: str) -> Element | None:
        if list_id not in self._lists:
            return None
        return self._definitions.get(value(self._lists[list_id], "abstractNumId") or "")


def _label(levels: dict[int, Element], counts: dict[int, int], depth: int) -> str:
    if value(levels[depth], "numFmt") == "bullet":
        return "-"
    is_all_digits = find(levels[depth], "isLgl") is not None

    def number(placeholder: re.Match[str]) -> str:
        named = int(placeholder[1]) - 1
        level = levels.get(named, levels[depth])
        form = value(level, "numFmt") or ""
        style = "1" if is_all_digits else _STYLES.get(form, "1")
        text = list_number(counts.setdefault(named, _start(level)), style)
        return {"none": "", "decimalZero": text.zfill(2)}.get(form, text)

    pattern = value(levels[depth], "lvlText")
    return _PLACEHOLDER.sub(number, f"%{depth + 1}." if pattern is None else pattern)


def _start(level: Element) -> int:
    return int(value(level, "start") or 1)


def _by_depth(parent: Element, tag: str) -> dict[int, Element]:
    return {int(depth): child for depth, child in by_id(parent, tag, "ilvl").items()}
