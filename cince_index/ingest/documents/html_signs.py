"""Chooses the characters that stand for what HTML shows by other means, such as an exponent or a picture."""

from selectolax.lexbor import LexborNode

from cince_index.ingest.documents.html_source import attribute, is_inside, text_of
from cince_index.ingest.documents.notation import brackets_for, superscript_signs

_FIXED_SIGNS = {
    **dict.fromkeys(["del", "s", "strike"], ("~~", "~~")),
    **dict.fromkeys(["button", "textarea", "text", "mfrac", "mtd"], (" ", " ")),
    "rt": ("(", ")"),
    "msqrt": ("√(", ")"),
}
# What stands before each part of a MathML element.
_MATH_SIGNS = {
    "msup": ["", "^"],
    "msub": ["", "_"],
    "msubsup": ["", "_", "^"],
    "munder": ["", "_"],
    "munderover": ["", "_", "^"],
    "mfrac": ["", "/"],
    "mroot": ["", " root "],
}


def signs_around(element: LexborNode, *, follows_digit: bool) -> tuple[str, str]:
    """Return what to write before and after an element's content."""
    before, after = _own_signs(element, follows_digit)
    parent = element.parent
    if parent is None or parent.tag not in _MATH_SIGNS:
        return before, after
    for sign, part in zip(_MATH_SIGNS[parent.tag], parent.iter(), strict=False):
        if part.mem_id == element.mem_id:
            opening, closing = ("(", ")") if element.tag == "mfrac" else brackets_for(text_of(element))
            return sign + opening + before, after + closing
    return before, after


def _own_signs(element: LexborNode, follows_digit: bool) -> tuple[str, str]:
    match element.tag:
        case "img":
            return f" {attribute(element, 'alt')} ", ""
        case "svg" | "i" | "span" if label := _icon_label(element):
            return f" {label} ", ""
        case "input":
            return f" {_input_text(element)} ", ""
        case "sup":
            before, after = superscript_signs(text_of(element))
            return before, after or _space_before_digit(element)
        case "sub":
            text = text_of(element)
            if not text or (text.isdecimal() and not follows_digit):  # as in H2O
                return "", _space_before_digit(element)
            opening, closing = brackets_for(text)
            return f"_{opening}", closing or _space_before_digit(element)
    return _FIXED_SIGNS.get(element.tag or "", ("", ""))


def _icon_label(element: LexborNode) -> str:
    """Return the name of an icon in a table's cell, where it stands for a value such as "Yes"."""
    title = element.css_first("title") if element.tag == "svg" else None
    title_text = text_of(title) if title else ""
    label = attribute(element, "aria-label") or title_text
    is_value = label and attribute(element, "aria-hidden") != "true" and is_inside(element, ("td", "th"))
    return label if is_value and text_of(element) == title_text else ""


def _input_text(element: LexborNode) -> str:
    kind = attribute(element, "type").lower()
    if kind in ("checkbox", "radio"):
        return "[x]" if "checked" in element.attributes else ""
    return attribute(element, "value") if kind in ("", "text", "number", "date", "email", "tel") else ""


def _space_before_digit(element: LexborNode) -> str:
    following = element.next
    return " " if following and following.is_text_node and text_of(following)[:1].isdecimal() else ""
