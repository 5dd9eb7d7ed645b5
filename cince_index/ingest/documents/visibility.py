"""Decides which elements of a page a reader takes for its content. In doubt, an element stays."""

import re

from selectolax.lexbor import LexborNode

from cince_index.ingest.documents.html_source import attribute, is_inside, text_of

_NEVER_TEXT = {
    *("title", "script", "style", "template", "noscript", "iframe", "select", "rp"),
    *("desc", "metadata", "annotation", "annotation-xml"),  # in drawings and formulas
}
_MENU_ROLES = {"navigation", "search", "contentinfo", "menu", "menubar"}
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
# Classes of common site generators: for links such as "[edit]", and for a formula's second copy.
_CONTROL_CLASS = re.compile(r"\b(?:headerlink|hash-link|editsection|(?:skip|jump)-link|katex-html)\b")
_LINE_NUMBER_CLASS = re.compile(r"\b(?:linenos?|line-?numbers?|gutter|lnt?)\b")
_BACK_LINK = re.compile(r"#(?:(?:foot|end)note-ref-|fnref)")
_CONTENT = ("main", "article", "section", "blockquote", "figure")
_LEAST_LINKS_IN_A_MENU = 3


def is_left_out(element: LexborNode) -> bool:
    if element.tag == "body":  # Some pages hide it until their script has run.
        return False
    if element.tag in _NEVER_TEXT or (element.attributes and _is_hidden_or_control(element)):
        return True
    return _is_menu(element) and element.css_first("h1, main, article") is None


def _is_hidden_or_control(element: LexborNode) -> bool:
    attributes = element.attributes
    if attributes.get("role") == "tabpanel":  # A click shows it.
        return False
    return bool(
        attributes.get("hidden", "until-found") != "until-found"
        or _HIDING_STYLE.search(attributes.get("style") or "")
        or _CONTROL_CLASS.search(attributes.get("class") or "")
        or _is_anchor_link(element)
        or _is_line_number(element)
    )


def _is_line_number(element: LexborNode) -> bool:
    """Tell whether an element numbers lines of code. Its class alone may as well be that of a layout."""
    if not _LINE_NUMBER_CLASS.search(attribute(element, "class")):
        return False
    if not text_of(element).replace(" ", "").isdecimal():
        return False
    row = element.parent if element.tag == "td" else element
    return is_inside(element, ("pre", "code")) or (row is not None and row.css_first("pre, code") is not None)


def _is_anchor_link(element: LexborNode) -> bool:
    """Tell whether a link only leads back from a footnote, or gives the address of a heading."""
    address = attribute(element, "href")
    return bool(_BACK_LINK.match(address)) or (address.startswith("#") and text_of(element) in ("#", "¶"))


def _is_menu(element: LexborNode) -> bool:
    if element.tag == "nav":  # One whose end tag was forgotten takes in the rest of the page.
        return not element.css_first("p, td, pre") or _is_mostly_links(element)
    is_footer = element.tag == "footer" or (element.tag == "div" and attribute(element, "class") == "footer")
    if (is_footer or element.tag == "header") and not is_inside(element, _CONTENT):
        is_last_of_page = is_footer and is_inside(element, ("body",), depth=1)
        if is_last_of_page or _is_row_of_links(element):
            return True
    if element.tag == "ul" and is_inside(element, ("header",)) and not is_inside(element, ("article",)):
        return _is_mostly_links(element)
    if "dropdown" in attribute(element, "class"):
        return _is_row_of_links(element)
    return attribute(element, "role") in _MENU_ROLES


def _is_row_of_links(element: LexborNode) -> bool:
    return len(element.css("a")) >= _LEAST_LINKS_IN_A_MENU and _is_mostly_links(element)


def _is_mostly_links(element: LexborNode) -> bool:
    linked = sum(len(text_of(link)) for link in element.css("a"))
    return linked >= len(text_of(element)) / 2
