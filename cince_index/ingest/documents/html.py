"""Reads HTML as a browser shows it. Markdown and Word files come through here too."""

from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from cince_index.ingest.documents.blocks import Block, Document, Kind
from cince_index.ingest.documents.html_signs import signs_around
from cince_index.ingest.documents.html_source import attribute, number_attribute, text_of, with_line_marks
from cince_index.ingest.documents.html_tables import Cell, Table
from cince_index.ingest.documents.html_text import TextWriter
from cince_index.ingest.documents.notation import list_number
from cince_index.ingest.documents.visibility import is_left_out

_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
BLOCK_TAGS = {
    *"""address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption
    figure footer form header hr legend li main nav ol p pre section summary table td th tr ul""".split(),  # noqa: SIM905
    *_HEADING_LEVELS,
}
_ASIDE_TAGS = ("aside", "blockquote")  # A heading in one is read as text, as it doesn't head what follows.
_DEEPEST_INDENT = 10  # lists


@dataclass
class _List:
    style: str  # As in the attribute `type`, or empty for bullets.
    next_number: int = 1
    step: int = 1


def html_document(html: str) -> Document:
    tree = LexborHTMLParser(with_line_marks(html))
    title = tree.css_first("title:not(svg title)")
    return Document(html_blocks(tree), text_of(title) if title else "")


def html_blocks(tree: LexborHTMLParser) -> list[Block]:
    """Walk through the tree without recursion, as a page may be nested to any depth."""
    reader = _Reader()
    to_visit = [(tree.body, "enter")] if tree.body else []
    while to_visit:
        node, step = to_visit.pop()
        if step == "leave":
            reader.leave(node)
        elif node.is_text_node:
            reader.write(node.text_content or "")
        elif node.is_element_node and not is_left_out(node):
            reader.enter(node)
            to_visit.append((node, "leave"))
            to_visit += [(child, "enter") for child in reversed(list(node.iter(include_text=True)))]
    return reader.blocks


class _Reader:
    """Makes blocks of the elements and texts that it is shown. Its lists hold what is open, inmost last."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._text = TextWriter()
        self._kinds = [(Kind.PARAGRAPH, 0)]  # With the heading's level.
        self._closing_signs: list[str] = []
        self._lists = [_List("")]
        self._tables = [Table()]
        self._cell_starts: list[int] = []  # in `blocks`
        self._open_asides = 0

    def write(self, text: str) -> None:
        if text:
            kind, _ = self._kinds[-1]
            depth = min(len(self._lists) - 2, _DEEPEST_INDENT)
            self._text.indent = "  " * depth if kind is Kind.ITEM else ""
            self._text.write(text, is_code=kind is Kind.CODE)

    def enter(self, element: LexborNode) -> None:
        tag = element.tag
        if tag in BLOCK_TAGS:
            self._end_block()
            self._kinds.append(self._kind_of(tag))
        if tag in ("ol", "ul"):
            self._lists.append(_list_of(element))
        elif tag == "li":
            self._text.marker = self._next_marker(element)
        elif tag in _HEADING_LEVELS and self._text.marker == "- ":
            self._text.marker = ""
        elif tag == "table":
            self._tables.append(Table())
        elif tag in ("td", "th"):
            self._cell_starts.append(len(self.blocks))
        elif tag == "br":
            self._text.break_line()
        elif tag in _ASIDE_TAGS:
            self._open_asides += 1
        before, after = signs_around(element, follows_digit=self._text.ends_with_digit())
        self.write(before)
        self._closing_signs.append(after)

    def leave(self, element: LexborNode) -> None:
        tag = element.tag
        self.write(self._closing_signs.pop())
        if tag in BLOCK_TAGS:
            self._end_block()
            self._kinds.pop()
        if tag in ("ol", "ul"):
            self._lists.pop()
        elif tag == "li":
            self._text.marker = ""
        elif tag == "table":
            self.blocks += self._tables.pop().end_row()
        elif tag == "tr":
            self.blocks += self._tables[-1].end_row()
        elif tag in ("td", "th"):
            self._end_cell(element)
        elif tag in _ASIDE_TAGS:
            self._open_asides -= 1
        elif tag == "body":
            self.blocks += self._tables[0].end_row()  # In a drawing, a cell may stand outside any table.

    def _end_block(self) -> None:
        if block := self._text.take_block(*self._kinds[-1]):
            self.blocks.append(block)

    def _end_cell(self, element: LexborNode) -> None:
        start = self._cell_starts.pop()
        row_group = element.parent and element.parent.parent
        cell = Cell(
            self.blocks[start:],
            is_header=element.tag == "th" or (row_group is not None and row_group.tag == "thead"),
            columns=number_attribute(element, "colspan", 1),
            rows=number_attribute(element, "rowspan", 1),
        )
        del self.blocks[start:]
        self._tables[-1].cells.append(cell)

    def _kind_of(self, tag: str | None) -> tuple[Kind, int]:
        if tag in _HEADING_LEVELS and not self._open_asides:
            return Kind.HEADING, _HEADING_LEVELS[tag]
        if tag == "pre":
            return Kind.CODE, 0
        return (Kind.ITEM, 0) if tag in ("li", "dt", "dd") else self._kinds[-1]

    def _next_marker(self, item: LexborNode) -> str:
        items = self._lists[-1]
        style = attribute(item, "type") or items.style
        if style == "none":
            return ""
        if not items.style:
            return "- "
        number = number_attribute(item, "value", items.next_number)
        items.next_number = number + items.step
        return f"{list_number(number, style)}. "


def _list_of(element: LexborNode) -> _List:
    if element.tag == "ul":
        return _List("")
    style = attribute(element, "type") or "1"
    if "reversed" in element.attributes:
        count = sum(child.tag == "li" for child in element.iter())
        return _List(style, number_attribute(element, "start", count), step=-1)
    return _List(style, number_attribute(element, "start", 1))
