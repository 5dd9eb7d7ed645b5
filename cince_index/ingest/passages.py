"""Makes passages of a document's blocks. Each begins with the document's title and its own headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cince_index.ingest.documents.blocks import Block, Document, Kind
from cince_index.ingest.documents.text import plain_blocks
from cince_index.ingest.entry import DEFAULT_PASSAGE_SIZE, Entry

# These are in characters.
_LONGEST_WHOLE_ROW = 5_000
_LONGEST_HEADING = 200  # A longer one is read as a paragraph.
# These are shares of the passage size.
_SHORTEST_BODY = 3 / 16  # A shorter one says too little on its own, so the next block joins it.
_LONGEST_CONTEXT = 1 / 4  # of the title and headings, and again of a table's header

_BETWEEN_HEADINGS = " > "
_BELOW_CONTEXT = "\n\n"

_SENTENCE_END = r"""(?:[.!?]["'”’)\]]?(?=\s)|[。！？])"""
# The places to cut, best first.
_PROSE_CUTS = [re.compile(cut) for cut in (_SENTENCE_END + r"\n", _SENTENCE_END, r"\n", r"\s")]
_CODE_CUTS = [re.compile(cut) for cut in (r"\n\n", r"\n", r"\s")]
_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
_START_OF_PROSE = re.compile(r"\S")
_INDENTED_START = re.compile(r"(?m:^[ \t]{1,40}+)?\S")


@dataclass
class _Section:
    """Holds the blocks from one heading to the next."""

    headings: list[Block]  # From the outermost to its own.
    opening: list[Block]  # Those of them that stand directly above the blocks.
    blocks: list[Block] = field(default_factory=list)


@dataclass
class _Passage:
    place: dict[str, int]
    body: str
    last: Block


def document_entries(document: Document, passage_size: int = DEFAULT_PASSAGE_SIZE) -> list[Entry]:
    """Return an entry for each passage, with its place, number, title and headings as metadata."""
    entries: list[Entry] = []
    whole_title = _title(document)
    title = _shortened(whole_title, _LONGEST_HEADING)
    for section in _sections(document.blocks, title):
        headings = [heading.text for heading in section.headings]
        context = _context(title, headings, int(_LONGEST_CONTEXT * passage_size))
        # A title or heading that doesn't fit into the context is in the text once.
        unseen = [heading for heading in section.opening if heading.text not in context]
        if not entries and whole_title.casefold() not in context.casefold() and whole_title not in headings:
            first = (section.opening or section.blocks)[0]
            unseen.insert(0, Block(Kind.PARAGRAPH, whole_title, first.place, first.lines[:1]))
        room = passage_size - len(context + _BELOW_CONTEXT) if context else passage_size
        # What is under one heading has one subject. Without headings, each paragraph may have its own.
        passages = _packed([*unseen, *section.blocks], room, passage_size, fill=bool(headings))

        described = {key: value for key, value in [("title", title), ("headings", headings)] if value}
        for place, body in _placed_bodies(passages, section):
            text = _BELOW_CONTEXT.join(filter(None, [context, body]))
            metadata = document.metadata | described | place | {"passage": len(entries) + 1}
            entries.append(Entry([text], metadata))
    return entries


def row_texts(text: str, passage_size: int | None) -> list[str]:
    """Return a row's text whole, or as passages if it is too long.

    A row is the user's own unit, with its own id. So unless the user chose a size, it stays whole until it is
    as long as an article.
    """
    if len(text) <= (passage_size or _LONGEST_WHOLE_ROW):
        return [text]
    size = passage_size or DEFAULT_PASSAGE_SIZE
    return [passage.body for passage in _packed(plain_blocks(text), size, size)]


def _title(document: Document) -> str:
    """Without a title of its own, a document that begins with its only top heading has that."""
    if document.title:
        return " ".join(document.title.split())
    levels = [block.level for block in document.blocks if _is_heading(block)]
    if levels and _is_heading(document.blocks[0]) and all(level > levels[0] for level in levels[1:]):
        return document.blocks[0].text
    return ""


def _is_heading(block: Block) -> bool:
    return block.kind is Kind.HEADING and len(block.text) <= _LONGEST_HEADING


def _sections(blocks: list[Block], title: str) -> list[_Section]:
    """Return the sections. An empty one is left out only if another carries its heading."""
    sections = [_Section([], [])]
    for block in blocks:
        section = sections[-1]
        if not _is_heading(block):
            section.blocks.append(block)
            continue
        outer = [heading for heading in section.headings if heading.level < block.level]
        is_only_title = [heading.text for heading in section.headings] == [title]
        opening = []
        if not section.blocks and len(outer) == len(section.headings):
            opening = sections.pop().opening
        elif not section.blocks and is_only_title:
            sections.pop()
        sections.append(_Section([*outer, block], [*opening, block]))
    return [section for section in sections if section.blocks or section.headings]


def _context(title: str, headings: list[str], longest: int) -> str:
    """Join the title and the headings. Of too many, those in the middle give way, and then the ends."""
    repeats_title = headings and headings[0].casefold() == title.casefold()
    names = headings if repeats_title or not title else [title, *headings]
    while len(names) > 2 and len(_BETWEEN_HEADINGS.join(names)) > longest:
        names = [names[0], *names[2:]]
    if len(_BETWEEN_HEADINGS.join(names)) > longest:
        width = (longest - len(_BETWEEN_HEADINGS)) // len(names)
        names = [_shortened(name, width) for name in names]
    return _BETWEEN_HEADINGS.join(names)


def _shortened(name: str, width: int) -> str:
    return name if len(name) <= width else name[:width].rsplit(" ", 1)[0][: width - 1] + "…"


def _placed_bodies(passages: list[_Passage], section: _Section) -> list[tuple[dict[str, int], str]]:
    """Return each passage's place and body. The first begins at its heading, if that is on the same page."""
    if not passages:
        return [(section.opening[0].place_at(0), "")]
    bodies = [(passage.place, passage.body) for passage in passages]
    if section.opening and section.opening[0].place == passages[0].last.place:
        bodies[0] = (section.opening[0].place_at(0), passages[0].body)
    return bodies


def _packed(blocks: list[Block], room: int, passage_size: int, *, fill: bool = False) -> list[_Passage]:
    """Return passages whose bodies have at most `room` characters. With `fill`, all blocks that fit join."""
    passages: list[_Passage] = []
    for block in blocks:
        passage = passages[-1] if passages and passages[-1].last.place == block.place else None
        if passage and (fill or _belongs_with(passage, block, passage_size)):
            gap = "\n" if block.is_tight or _is_same_list(passage.last, block) else "\n\n"
            if len(passage.body) + len(gap) + len(block.text) <= room:
                passage.body += gap + block.text
                passage.last = block
                continue
        header = f"{block.header}\n" if 0 < len(block.header) <= _LONGEST_CONTEXT * passage_size else ""
        if header and passage and passage.body == block.header:
            passages.pop()  # The header would stand alone, and comes again here.
        for start, stop in _pieces(block, room - len(header)):
            passages.append(_Passage(block.place_at(start), header + block.text[start:stop].rstrip(), block))
    return passages


def _belongs_with(passage: _Passage, block: Block, passage_size: int) -> bool:
    is_short = len(passage.body) < _SHORTEST_BODY * passage_size
    is_announced = passage.body.endswith(":")
    return is_short or is_announced or block.kind is Kind.CODE or _is_same_list(passage.last, block)


def _is_same_list(before: Block, block: Block) -> bool:
    return block.kind is before.kind and block.kind in (Kind.ITEM, Kind.ROW)


def _pieces(block: Block, room: int) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each piece of a block: just one, if it fits."""
    is_code = block.kind is Kind.CODE
    cuts = _CODE_CUTS if is_code else _PROSE_CUTS
    keeps_indent = is_code or block.kind is Kind.ITEM or (block.kind is Kind.ROW and "\n" in block.text)
    stop = 0
    while found := (_INDENTED_START if keeps_indent else _START_OF_PROSE).search(block.text, stop):
        start = found.start()
        stop = min(start + room, len(block.text))
        if stop < len(block.text):
            late_cuts = (cut.search(block.text, start + room // 2, stop) for cut in cuts)
            cut = next(filter(None, late_cuts), None) or _LAST_SPACE.match(block.text, found.end(), stop)
            stop = cut.end() if cut else stop
        yield start, stop
