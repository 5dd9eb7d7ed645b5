"""Reads HTML as a browser shows it. Markdown and Word files come through here too."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cince_index.ingest.documents.blocks import CELL_SEPARATOR, Block, Document, Kind
from cince_index.ingest.documents.visibility import is_left_out
from cince_index.ingest.lines import LineCounter

LINE_ATTRIBUTE = "data-source-line"

_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = {
    *"""address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure
    footer form header hr legend li main nav ol p pre section summary table td th tr ul""".split(),  # noqa: SIM905
    *_HEADING_LEVELS,
}
_START_TAG = re.compile(rf"<(?:{'|'.join(_BLOCK_TAGS)})(?=[\s>/])", re.IGNORECASE)
_PLAIN_SUPERSCRIPT = re.compile(r"st|nd|rd|th|[\[(®™†‡*].*|")
_MATH_SIGNS = {"msup": "^", "msub": "_", "mfrac": "/"}  # What stands between the parts of a MathML element.
_WIDEST_SPAN = 100  # cells


def html_document(html: str) -> Document:
    tree = LexborHTMLParser(with_line_numbers(html))
    title = tree.css_first("head > title")
    return Document(_blocks_in(tree.body), title.text() if title else "")


def html_blocks(html: str) -> list[Block]:
    """Read HTML whose elements already have their `LINE_ATTRIBUTE`, or that has no lines."""
    return _blocks_in(LexborHTMLParser(html).body)


def with_line_numbers(html: str, first_line: int = 1) -> str:
    """Give the elements that begin a block their line as an attribute, since the parser keeps none."""
    lines = LineCounter(html)
    return _START_TAG.sub(
        lambda tag: f"{tag[0]} {LINE_ATTRIBUTE}={lines.line_at(tag.start()) + first_line - 1} ", html
    )


def _blocks_in(root: LexborNode | None) -> list[Block]:
    """Walk through the tree without recursion, as a page may be nested to any depth."""
    writer = _BlockWriter()
    to_visit = [(root, True)] if root else []
    while to_visit:
        node, is_entering = to_visit.pop()
        if not is_entering:
            writer.leave(node)
        elif node.is_text_node:
            writer.write(node.text_content or "")
        elif not node.is_element_node or is_left_out(node):
            writer.pass_over(node)
        elif node.tag == "table" and not node.css_first("td table, th table, h1, h2, h3, pre"):
            writer.add(_table_blocks(node))  # Otherwise it only lays the page out.
        else:
            writer.enter(node)
            to_visit.append((node, False))
            to_visit += [(child, True) for child in reversed(list(node.iter(include_text=True)))]
    writer.add([])
    return writer.blocks


class _BlockWriter:
    """Gathers text until a block begins or ends."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._kinds = [(Kind.PARAGRAPH, 0)]  # With the heading's level, for each open block.
        self._item_numbers: list[int | None] = []  # The next one for each open list, or None for bullets.
        self._line = 0  # This stays 0 if the HTML has no lines.
        self._gap = ""  # What goes before the next text, if any comes.
        self._marker = ""  # of a list's item
        self._pieces: list[str] = []
        self._length = 0
        self._lines: list[tuple[int, int]] = []

    def enter(self, element: LexborNode) -> None:
        tag = element.tag
        if tag in _BLOCK_TAGS:
            self.add([])
            self._line = _line_of(element) or self._line
            self._kinds.append(self._kind_of(tag))
        parent = element.parent
        if parent and parent.tag in _MATH_SIGNS and next(parent.iter()).mem_id != element.mem_id:
            self.write(_MATH_SIGNS[parent.tag])
        if tag in ("ol", "ul"):
            self._item_numbers.append(_number(element, "start", least=0) if tag == "ol" else None)
        elif tag == "li":
            self._marker = self._next_marker()
        elif tag == "br":
            self._gap = "\n"
        elif tag == "img":
            self.write(f" {element.attributes.get('alt') or ''} ")
        elif tag == "sup" and not _PLAIN_SUPERSCRIPT.fullmatch(element.text().strip()):
            self.write("^")
        elif tag == "sub" and self._pieces and self._pieces[-1][-1].isdecimal():
            self.write("_")

    def leave(self, element: LexborNode) -> None:
        if element.tag in _BLOCK_TAGS:
            self.add([])
            self._kinds.pop()
        if element.tag in ("ol", "ul"):
            self._item_numbers.pop()
        elif element.tag == "li":
            self._marker = ""

    def pass_over(self, node: LexborNode) -> None:
        if self._line and self._pieces:
            self._line += (node.html or "").count("\n")

    def write(self, text: str) -> None:
        is_code = self._kinds[-1][0] is Kind.CODE
        for number, line in enumerate(text.split("\n")):
            if number:
                self._line += bool(self._line)
                self._gap = self._gap + "\n" if is_code else self._gap or " "
            if is_code:
                self._append(line)
                continue
            if line[:1].isspace():
                self._gap = self._gap or " "
            self._append(" ".join(line.split()))
            if line[-1:].isspace():
                self._gap = self._gap or " "

    def add(self, later_blocks: list[Block]) -> None:
        """End the current block, and put these after it."""
        text = "".join(self._pieces).rstrip()
        if text:
            kind, level = self._kinds[-1]
            self.blocks.append(
                Block(kind, text.replace("\n", " ") if level else text, lines=self._lines, level=level)
            )
        self.blocks += later_blocks
        self._pieces = []
        self._length = 0
        self._lines = []

    def _append(self, text: str) -> None:
        if not text:
            return
        lead = self._gap if self._pieces else self._marker
        if self._line and (not self._lines or self._lines[-1][1] != self._line):
            self._lines.append((self._length + len(lead), self._line))
        self._pieces.append(lead + text)
        self._length += len(lead) + len(text)
        self._gap = ""
        self._marker = ""

    def _kind_of(self, tag: str | None) -> tuple[Kind, int]:
        if tag in _HEADING_LEVELS:
            return Kind.HEADING, _HEADING_LEVELS[tag]
        if tag == "pre":
            return Kind.CODE, 0
        return (Kind.ITEM, 0) if tag in ("li", "dt", "dd") else self._kinds[-1]

    def _next_marker(self) -> str:
        number = self._item_numbers[-1] if self._item_numbers else None
        if number is None:
            return "- "
        self._item_numbers[-1] = number + 1
        return f"{number}. "


def _table_blocks(table: LexborNode) -> list[Block]:
    """Return the caption and the rows. The first row is the header, unless some other cells are marked so."""
    blocks = _blocks_in(table.css_first("caption"))
    rows = [
        row for row in table.css("tr") if not (is_left_out(row) or (row.parent and is_left_out(row.parent)))
    ]
    has_header = bool(rows) and (not rows[0].css_first("td") or not table.css_first("th"))
    header = ""
    for row, cells in zip(rows, _row_cells(rows), strict=True):
        if any(cells):
            text = CELL_SEPARATOR.join(cells).strip()
            lines = [(0, _line_of(row))] if _line_of(row) else []
            blocks.append(Block(Kind.ROW, text, lines=lines, header=header))
            if has_header and row is rows[0] and sum(map(bool, cells)) > 1:
                header = text
    return blocks


def _row_cells(rows: list[LexborNode]) -> Iterator[list[str]]:
    """Yield each row's texts by column. A cell that spans several rows is in each of them."""
    from_above: dict[int, tuple[str, int]] = {}  # By column: a text, and the number of its last row.
    for number, row in enumerate(rows):
        texts = {column: text for column, (text, last_row) in from_above.items() if last_row >= number}
        column = 0
        for cell in row.iter():
            if cell.tag not in ("td", "th") or is_left_out(cell):
                continue
            text = " ".join(" ".join(block.text for block in _blocks_in(cell)).split())
            while column in texts:
                column += 1
            for _ in range(min(_number(cell, "colspan"), _WIDEST_SPAN)):
                texts[column] = text
                from_above[column] = (text, number + min(_number(cell, "rowspan"), _WIDEST_SPAN) - 1)
                text = ""
                column += 1
        width = max((column + 1 for column, text in texts.items() if text), default=0)
        yield [texts.get(column, "") for column in range(width)]


def _line_of(element: LexborNode) -> int:
    return _number(element, LINE_ATTRIBUTE, default=0)


def _number(element: LexborNode, attribute: str, *, default: int = 1, least: int = 1) -> int:
    value = (element.attributes.get(attribute) or "").strip()
    return max(int(value), least) if re.fullmatch("[0-9]{1,9}", value) else default
