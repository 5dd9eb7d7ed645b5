"""Writes Word's equations on one line, as in (a+b)/2 and x^2."""

from xml.etree.ElementTree import Element

from cince_index.ingest.documents.notation import brackets_for
from cince_index.ingest.documents.word_xml import MATH, WORD

_PREFIXES = {"sup": "^", "sub": "_", "lim": "_"}


def equation_text(equation: Element) -> str:
    text = " ".join(_linear(line) for line in equation.iter(MATH + "oMath"))
    return " ".join(text.replace("\N{FUNCTION APPLICATION}", " ").split())


def _linear(element: Element) -> str:
    if element.tag in (WORD + "del", WORD + "moveFrom"):
        return ""
    if element.tag in (MATH + "t", WORD + "t"):
        return element.text or ""
    name = element.tag.removeprefix(MATH)
    parts = [_linear(child) for child in element if not child.tag.endswith("Pr")]
    text = "".join(parts)
    if element.find(f"{element.tag}Pr/{MATH}ctrlPr/{WORD}del") is not None:  # The structure was deleted.
        return text
    match name:
        case "sup" | "sub" | "lim" if text:
            return _PREFIXES[name] + _term(text)
        case "sSup" | "sSub" | "sSubSup":
            return f"{text} "
        case "f" if text:
            bar = "; " if _setting(element, "type", "bar") == "noBar" else "/"
            return f" {bar.join(map(_term, parts))} "
        case "d":
            inner = _setting(element, "sepChr", "|").join(part.strip() for part in parts)
            return _setting(element, "begChr", "(") + inner + _setting(element, "endChr", ")")
        case "rad":
            return f" {''.join(parts[:-1])}√({''.join(parts[-1:]).strip()})"
        case "nary":
            return f"{_setting(element, 'chr', '∫')}{''.join(parts[:-1])} {''.join(parts[-1:])}"
        case "acc":
            return text + _setting(element, "chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
        case "bar":
            return _term(text) + "\N{COMBINING OVERLINE}"
        case "func" | "mr":
            return " ".join(parts)
        case "m" | "eqArr":
            return "; ".join(parts)
    return text


def _term(text: str) -> str:
    opening, closing = brackets_for(text.strip())
    return opening + text.strip() + closing


def _setting(element: Element, name: str, default: str) -> str:
    chosen = element.find(f"{element.tag}Pr/{MATH}{name}")
    return default if chosen is None else chosen.get(MATH + "val", default)
