"""Decides which elements of a page a reader takes for its content."""

import re

from selectolax.lexbor import LexborNode

_NEVER_TEXT = {"head", "script", "style", "template", "noscript", "svg", "iframe", "select", "annotation"}
_MENU_ROLES = {"navigation", "search", "contentinfo", "menu", "menubar"}
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
# Classes of common site generators, for links such as "¶", "[edit]" and "Skip to content".
_CONTROL_CLASS = re.compile(
    r"\b(?:headerlink|hash-link|editsection|(?:skip|jump)-link|dropdown-(?:menu|content|label)|noprint)\b"
)
_BACK_LINK = re.compile(r"#(?:(?:foot|end)note-ref-|fnref)")  # from a footnote
_CONTENT = ("main", "article", "section", "blockquote", "figure")
_DEEPEST_LOOK = 16  # ancestors


def is_left_out(element: LexborNode) -> bool:
    if element.tag == "body":  # Some pages hide it until their script has run.
        return False
    attributes = element.attributes
    return bool(
        element.tag in _NEVER_TEXT
        or attributes.get("hidden", "until-found") != "until-found"
        or _HIDING_STYLE.search(attributes.get("style") or "")
        or _CONTROL_CLASS.search(attributes.get("class") or "")
        or _BACK_LINK.match(attributes.get("href") or "")
        or (_is_menu(element) and element.css_first("h1, main, article") is None)
    )


def _is_menu(element: LexborNode) -> bool:
    if element.tag == "nav" or element.attributes.get("role") in _MENU_ROLES:
        # A menu whose end tag was forgotten takes in the rest of the page.
        return element.tag != "nav" or not element.css_first("p") or _is_mostly_links(element)
    if element.tag == "footer":
        return not _is_inside(element, _CONTENT)
    if element.tag == "header":
        return not _is_inside(element, _CONTENT) and _is_mostly_links(element)
    return element.tag == "ul" and _is_inside(element, ("header",)) and _is_mostly_links(element)


def _is_mostly_links(element: LexborNode) -> bool:
    linked = sum(len(link.text(strip=True)) for link in element.css("a"))
    return linked >= len(element.text(strip=True)) / 2


def _is_inside(element: LexborNode, tags: tuple[str, ...]) -> bool:
    ancestor = element.parent
    for _ in range(_DEEPEST_LOOK):
        if ancestor is None or ancestor.tag in tags:
            return ancestor is not None
        ancestor = ancestor.parent
    return False
