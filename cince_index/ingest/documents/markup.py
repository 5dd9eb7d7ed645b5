"""Extracts the text that a reader of an HTML page sees."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from cince_index.ingest.passages import passages

_HIDDEN_TAG = re.compile("script|style|template|svg|nav")
_HEADING_TAG = re.compile("h(?P<level>[1-6])|title")
_BLOCK_TAG = re.compile(
    "p|div|section|article|main|aside|header|footer|title|h[1-6]|pre|blockquote|[oud]l|table|figure|hr"
)
_LINE_TAG = re.compile("br|li|tr|dt|dd|caption|figcaption|option|summary|address")
_GAPS = ["", " ", "\n", "\n\n"]  # What can stand between two pieces of text, from narrow to wide.


def html_passages(html: str) -> Iterator[tuple[int, str]]:
    """Yield (the line of the HTML that it starts on, passage) for each passage of a page."""
    extractor = _TextExtractor()
    extractor.feed(html)
    extractor.close()
    for line, passage in passages("".join(extractor.parts)):
        yield extractor.source_lines[line - 1], passage


class _TextExtractor(HTMLParser):
    """Collects a page's text without scripts and menus.

    Headings get Markdown's marks, which guide the passage splitter.
    """

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.source_lines: list[int] = []  # For each line of the text, the line of the HTML.
        self._gap = ""  # This and the heading mark go in front of the next piece of text.
        self._heading_mark = ""
        self._is_preformatted = False
        self._hidden_tag = ""  # The tag that began the hidden element that the parser is in.
        self._hidden_depth = 0  # How many tags of that name are open.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._hidden_depth:
            if tag == self._hidden_tag:
                self._hidden_depth += 1
        elif _HIDDEN_TAG.fullmatch(tag) or (tag == "div" and ("role", "navigation") in attrs):
            self._hidden_tag = tag
            self._hidden_depth = 1
        else:
            self._handle_visible_tag(tag, is_opening=True)

    def handle_endtag(self, tag: str) -> None:
        if not self._hidden_depth:
            self._handle_visible_tag(tag, is_opening=False)
        elif tag == self._hidden_tag:
            self._hidden_depth -= 1

    def handle_data(self, data: str) -> None:
        if self._hidden_depth:
            return
        first_line, _ = self.getpos()
        for line, text in enumerate(data.split("\n"), first_line):
            if line > first_line:
                self._handle_line_end()
            if self._is_preformatted:
                self._append(text, line)
            else:
                self._append_words(text, line)

    def _handle_visible_tag(self, tag: str, *, is_opening: bool) -> None:
        if tag == "pre":
            self._is_preformatted = is_opening
        if heading := _HEADING_TAG.fullmatch(tag):
            level = int(heading["level"] or 1)
            self._heading_mark = "#" * level + " " if is_opening else ""
        if _BLOCK_TAG.fullmatch(tag):
            self._widen_gap("\n\n")
        elif _LINE_TAG.fullmatch(tag):
            self._widen_gap("\n")
        elif tag in ("td", "th"):
            self._widen_gap(" ")

    def _handle_line_end(self) -> None:
        if not self._is_preformatted:
            self._widen_gap(" ")
        elif "\n" in self._gap:
            self._widen_gap("\n\n")
        else:
            self._widen_gap("\n")

    def _append_words(self, text: str, line: int) -> None:
        """Append a text with each run of white space as one space, as a browser shows it."""
        if text[:1].isspace():
            self._widen_gap(" ")
        self._append(" ".join(text.split()), line)
        if text[-1:].isspace():
            self._widen_gap(" ")

    def _append(self, text: str, line: int) -> None:
        if not text:
            return
        if self.parts:
            self.parts.append(self._gap)
            self.source_lines += [line] * self._gap.count("\n")
        else:
            self.source_lines.append(line)
        self.parts.append(self._heading_mark + text)
        self._gap = ""
        self._heading_mark = ""

    def _widen_gap(self, gap: str) -> None:
        """Keep the widest of the gaps that fall between the same two pieces of text."""
        self._gap = max(self._gap, gap, key=_GAPS.index)
