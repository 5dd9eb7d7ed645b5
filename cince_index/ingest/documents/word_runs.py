"""Rewrites the parts of a Word run that mammoth would drop or get wrong, as parts that it knows."""

from xml.etree.ElementTree import Element, SubElement

from cince_index.ingest.documents.word_xml import WORD, find, text_run, value

_KNOWN_TAGS = {WORD + "cr": WORD + "br", WORD + "ptab": WORD + "tab"}
_SYMBOL_FONTS = ("Symbol", "Webdings", "Wingdings", "Wingdings 2", "Wingdings 3")
_PRIVATE_SYMBOLS = range(0xF021, 0xF100)  # Word stores such a font's characters here, or from 0x21.


def rewrite_run(run: Element) -> None:
    if _is_on(run, "rPr/vanish"):
        run[:] = run.findall(WORD + "fldChar")
        return
    if _is_on(run, "rPr/dstrike"):
        for settings in run.findall(WORD + "rPr"):
            settings.insert(0, Element(WORD + "strike"))
    if (choices := find(run, "fldChar/ffData/ddList")) is not None:
        SubElement(run, WORD + "t").text = _chosen(choices)
    for part in run:
        part.tag = _KNOWN_TAGS.get(part.tag, part.tag)
        if part.tag == WORD + "ruby":
            _rewrite_ruby(part)
    fonts = find(run, "rPr/rFonts")
    if fonts is not None and (font := fonts.get(WORD + "ascii", "")) in _SYMBOL_FONTS:
        run[:] = [new for part in run for new in _as_symbols(part, font)]


def _is_on(run: Element, path: str) -> bool:
    return value(run, path) not in (None, "0", "false", "off")


def _chosen(choices: Element) -> str:
    entries = enumerate(choices.findall(WORD + "listEntry"))
    texts = {str(number): entry.get(WORD + "val", "") for number, entry in entries}
    return texts.get(value(choices, "result") or value(choices, "default") or "0", "")


def _rewrite_ruby(ruby: Element) -> None:
    """Put the reading in brackets after its text, as in HTML."""
    reading = ruby.findall(f"{WORD}rt/*")
    ruby[:] = ruby.findall(f"{WORD}rubyBase/*")
    if reading:
        ruby.extend([text_run("("), *reading, text_run(")")])
    ruby.tag = WORD + "smartTag"  # mammoth reads what is in this.


def _as_symbols(part: Element, font: str) -> list[Element]:
    if part.tag != WORD + "t":
        return [part]
    parts = []
    for character in part.text or "":
        code = ord(character)
        if code in _PRIVATE_SYMBOLS or "!" <= character <= "~":
            parts.append(Element(WORD + "sym", {WORD + "font": font, WORD + "char": f"{code & 0xFF:02X}"}))
        else:
            parts += text_run(character.replace("\uf020", " "))
    return parts
