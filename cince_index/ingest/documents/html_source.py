"""Carries line numbers through the HTML parser, which keeps none, and reads elements without them.

A line mark stands before a text, and holds the number of its line between two of Unicode's noncharacters.
As it stands only where there is text anyway, the parser builds the same tree.
"""

import re

from selectolax.lexbor import LexborNode

from cince_index.ingest.lines import LineCounter

LINE_MARK = re.compile("\ufdd0([0-9]{1,12})\ufdd1")

_BEFORE_TEXT = re.compile(r"(?:\A|>)[ \t\n\f]*+(?=[^<]|<img\b)", re.IGNORECASE)
_DEEPEST_LOOK = 16  # ancestors


def line_mark(line: int) -> str:
    return f"\ufdd0{line}\ufdd1"


def with_line_marks(html: str, first_line: int = 1) -> str:
    lines = LineCounter(html)
    return _BEFORE_TEXT.sub(
        lambda found: found[0] + line_mark(lines.line_at(found.end()) + first_line - 1), html
    )


def text_of(node: LexborNode) -> str:
    """Return all the text in a node, with single spaces."""
    return " ".join(LINE_MARK.sub("", node.text()).split())


def attribute(element: LexborNode, name: str) -> str:
    return LINE_MARK.sub("", element.attributes.get(name) or "").strip()


def number_attribute(element: LexborNode, name: str, default: int) -> int:
    value = attribute(element, name)
    return int(value) if re.fullmatch("-?[0-9]{1,9}", value) else default


def is_inside(element: LexborNode, tags: tuple[str, ...], depth: int = _DEEPEST_LOOK) -> bool:
    ancestor = element.parent
    for _ in range(depth):
        if ancestor is None or ancestor.tag in tags:
            return ancestor is not None
        ancestor = ancestor.parent
    return False
