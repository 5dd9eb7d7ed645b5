"""Holds what the parts of the Word reader need to find their way in its XML."""

from xml.etree.ElementTree import Element, SubElement

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def find(element: Element, path: str) -> Element | None:
    """Follow a path of names such as "pPr/numPr"."""
    for name in path.split("/"):
        child = element.find(WORD + name)
        if child is None:
            return None
        element = child
    return element


def value(element: Element, path: str) -> str | None:
    """Return the value of the setting at a path. It is empty for a setting that is only switched on."""
    setting = find(element, path)
    return None if setting is None else setting.get(WORD + "val", "")


def by_id(parent: Element, tag: str, key: str) -> dict[str, Element]:
    return {child.get(WORD + key, "0"): child for child in parent.findall(WORD + tag)}


def text_run(text: str) -> Element:
    run = Element(WORD + "r")
    SubElement(run, WORD + "t").text = text
    return run
