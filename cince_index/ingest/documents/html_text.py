"""Gathers the text of one block of HTML, with spaces as a browser shows them."""

from cince_index.ingest.documents.blocks import Block, Kind
from cince_index.ingest.documents.html_source import LINE_MARK

_INVISIBLE = str.maketrans("", "", "\N{SOFT HYPHEN}\N{ZERO WIDTH NO-BREAK SPACE}")


class TextWriter:
    """Takes text with line marks, until a block is taken from it."""

    def __init__(self) -> None:
        self.marker = ""  # A list item's, which goes before the next text.
        self.indent = ""  # This goes before a block's first text and its marker.
        self._line = 0  # This stays 0 if the HTML has no line marks.
        self._gap = ""  # The space before the next text, if any comes.
        self._pieces: list[str] = []
        self._length = 0
        self._lines: list[tuple[int, int]] = []

    def write(self, text: str, *, is_code: bool = False) -> None:
        unmarked, *parts = LINE_MARK.split(text.translate(_INVISIBLE))
        self._write_lines(unmarked, is_code)
        for line, marked in zip(parts[::2], parts[1::2], strict=True):
            self._line = int(line)
            self._write_lines(marked, is_code)

    def break_line(self) -> None:
        self._gap = "\n"

    def ends_with_digit(self) -> bool:
        return bool(self._pieces) and self._pieces[-1][-1].isdecimal()

    def take_block(self, kind: Kind, level: int) -> Block | None:
        """Return what was written since the last call, unless that is blank."""
        text = "".join(self._pieces).rstrip()
        lines = self._lines
        self._pieces = []
        self._length = 0
        self._lines = []
        if kind is Kind.HEADING:
            text = text.replace("\n", " ")
        return Block(kind, text, lines=lines, level=level) if text else None

    def _write_lines(self, text: str, is_code: bool) -> None:
        for number, line in enumerate(text.split("\n")):
            if number and self._line:
                self._line += 1
            if is_code:
                self._gap += "\n" if number else ""
                self._append(line)
                continue
            if number or line[:1].isspace():
                self._gap = self._gap or " "
            self._append(" ".join(line.split()))
            if line[-1:].isspace():
                self._gap = self._gap or " "

    def _append(self, text: str) -> None:
        if not text:
            return
        lead = self._gap if self._pieces else self.indent + self.marker
        is_new_line = not self._lines or self._lines[-1][1] != self._line
        if self._line and is_new_line:
            self._lines.append((self._length + len(lead), self._line))
        self._pieces.append(lead + text)
        self._length += len(lead) + len(text)
        self._gap = ""
        self.marker = ""
