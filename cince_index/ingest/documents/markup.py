"""The text of an HTML page."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from cince_index.ingest.passages import passages


def html_passages(html: str) -> Iterator[tuple[int, str]]:
    """Each passage, after the line of the HTML that it starts on."""
    page = _Page()
    page.feed(html)
    page.close()
    return ((page.source_lines[line - 1], text) for line, text in passages("".join(page.parts)))


class _Page(HTMLParser):
    """A page's text without scripts and menus. Headings get Markdown's marks, which guide the splitter."""

    _UNSEEN = re.compile("script|style|template|svg|nav")
    _BLOCK = re.compile(
        "p|div|section|article|main|aside|header|footer|title|h[1-6]|pre|blockquote|[oud]l|table|figure|hr"
    )
    _LINE = re.compile("br|li|tr|dt|dd|caption|figcaption|option|summary|address")

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.source_lines: list[int] = []  # For each line of the text, the line of the HTML.
        self._gap, self._mark, self._preformatted = "", "", False
        self._unseen: list[str] = []  # The tag that began an unseen part, once for each level of it.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            self._unseen += [tag] * (tag == self._unseen[0])
        elif self._UNSEEN.fullmatch(tag) or (tag == "div" and ("role", "navigation") in attrs):
            self._unseen = [tag]
        else:
            self._boundary(tag, opening=True)

    def handle_endtag(self, tag: str) -> None:
        if not self._unseen:
            self._boundary(tag, opening=False)
        elif tag == self._unseen[0]:
            self._unseen.pop()

    def handle_data(self, data: str) -> None:
        for line, text in enumerate([] if self._unseen else data.split("\n"), self.getpos()[0]):
            if line > self.getpos()[0]:
                self._widen(self._gap + "\n" if self._preformatted else " ")
            if not self._preformatted and text[:1].isspace():
                self._widen(" ")
            if shown := text if self._preformatted else " ".join(text.split()):
                gap = self._gap if self.parts else ""
                self.source_lines += [line] * (gap.count("\n") if self.parts else 1)
                self.parts += [gap, self._mark, shown]
                self._gap, self._mark = " " * (text[-1].isspace() and not self._preformatted), ""

    def _boundary(self, tag: str, *, opening: bool) -> None:
        if tag == "pre":
            self._preformatted = opening
        if heading := re.fullmatch("h([1-6])|title", tag):
            self._mark = ("#" * int(heading[1] or 1) + " ") * opening
        if self._BLOCK.fullmatch(tag):
            self._widen("\n\n")
        elif self._LINE.fullmatch(tag):
            self._widen("\n")
        elif tag in ("td", "th"):
            self._widen(" ")

    def _widen(self, gap: str) -> None:
        """Of the gaps between two pieces of text, the widest stands."""
        self._gap = max(self._gap, "\n" * min(gap.count("\n"), 2) or gap, key=["", " ", "\n", "\n\n"].index)
