"""Makes passages of a document's blocks. Each begins with the document's title and its own headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cince_index.ingest.documents.blocks import Block, Document, Kind
from cince_index.ingest.documents.text import plain_blocks
from cince_index.ingest.entry import Entry

# All lengths are in characters.
LONGEST_PASSAGE = 1_600
LONGEST_WHOLE_ROW = 5_000
_SHORTEST_PASSAGE = 300  # A shorter one says too little on its own, so the next block joins it.
_LONGEST_HEADING = 200  # A longer one is read as a paragraph.
_LONGEST_CONTEXT = 400  # of the headings, and again of a table's header

_SENTENCE_END = r"""(?:[.!?]["'”’)\]]?(?=\s)|[。！？])"""
# The places to cut, best first.
_PROSE_CUTS = [re.compile(cut) for cut in (_SENTENCE_END + r"\n", _SENTENCE_END, r"\n", r"\s")]
_CODE_CUTS = [re.compile(cut) for cut in (r"\n\n", r"\n", r"\s")]
_START_OF_PROSE = re.compile(r"\S")
_START_OF_CODE = re.compile(r"(?m:^[ \t]{1,80}+)?\S")  # It keeps its indentation.


@dataclass
class _Section:
    """Holds the blocks from one heading to the next."""

    headings: list[Block]  # From the outermost to its own.
    opening: Block | None  # The first of the headings that stand directly above the blocks.
    blocks: list[Block] = field(default_factory=list)


@dataclass
class _Passage:
    place: dict[str, int]
    body: str
    last: Block


def document_entries(document: Document) -> list[Entry]:
    """Return an entry for each passage, with its place, number, title and headings as metadata."""
    entries: list[Entry] = []
    title = _title(document)
    for section in _sections(document.blocks):
        headings = [heading.text for heading in section.headings]
        context = _context(title, headings)
        described = {key: value for key, value in [("title", title), ("headings", headings)] if value}
        for place, body in _bodies(section, LONGEST_PASSAGE - len(context) - 2 * bool(context)):
            text = "\n\n".join(filter(None, [context, body]))
            entries.append(
                Entry([text], document.metadata | described | place | {"passage": len(entries) + 1})
            )
    return entries


def row_texts(text: str) -> list[str]:
    """Return a row's text whole, or as passages if it is as long as an article.

    A row is the user's own unit, with its own id, so it may be longer than a passage.
    """
    if len(text) <= LONGEST_WHOLE_ROW:
        return [text]
    return [passage.body for passage in _packed(plain_blocks(text), LONGEST_PASSAGE)]


def _title(document: Document) -> str:
    """Without a title of its own, a document that begins with its only top heading has that."""
    if document.title:
        return " ".join(document.title.split())[:_LONGEST_HEADING]
    levels = [block.level for block in document.blocks if _is_heading(block)]
    if levels and _is_heading(document.blocks[0]) and all(level > levels[0] for level in levels[1:]):
        return document.blocks[0].text
    return ""


def _is_heading(block: Block) -> bool:
    return block.kind is Kind.HEADING and len(block.text) <= _LONGEST_HEADING


def _sections(blocks: list[Block]) -> Iterator[_Section]:
    """Yield each section. An empty one is left out only if a subsection carries its heading."""
    section = _Section([], None)
    for block in blocks:
        if not _is_heading(block):
            section.blocks.append(block)
            continue
        outer = [heading for heading in section.headings if heading.level < block.level]
        is_carried = not section.blocks and len(outer) == len(section.headings)
        if not is_carried:
            yield section
        opening = section.opening if is_carried else None
        section = _Section([*outer, block], opening or block)
    if section.blocks or section.headings:
        yield section


def _context(title: str, headings: list[str]) -> str:
    """Join the title and the headings. Of too many, those in the middle give way."""
    repeats_title = headings and headings[0].casefold() == title.casefold()
    names = headings if repeats_title or not title else [title, *headings]
    while len(names) > 2 and len(" > ".join(names)) > _LONGEST_CONTEXT:
        names = [names[0], *names[2:]]
    return " > ".join(names)


def _bodies(section: _Section, room: int) -> list[tuple[dict[str, int], str]]:
    """Return each passage's place and body. The first begins at its heading, if that is on the same page."""
    bodies = [(passage.place, passage.body) for passage in _packed(section.blocks, room)]
    opening = section.opening
    if opening and not bodies:
        return [(opening.place_at(0), "")]
    if opening and opening.place == section.blocks[0].place:
        bodies[0] = (opening.place_at(0), bodies[0][1])
    return bodies


def _packed(blocks: list[Block], room: int) -> list[_Passage]:
    passages: list[_Passage] = []
    for block in blocks:
        if passages and _belongs_with(passages[-1], block):
            passage = passages[-1]
            is_same_list = block.kind is passage.last.kind and block.kind in (Kind.ITEM, Kind.ROW)
            body = passage.body + ("\n" if is_same_list else "\n\n") + block.text
            if len(body) <= room:
                passages[-1] = _Passage(passage.place, body, block)
                continue
        header = f"{block.header}\n" if 0 < len(block.header) <= _LONGEST_CONTEXT else ""
        if header and passages and passages[-1].body == block.header:
            passages.pop()  # The header would stand alone, and comes again here.
        for start, stop in _pieces(block, room - len(header)):
            passages.append(_Passage(block.place_at(start), header + block.text[start:stop].rstrip(), block))
    return passages


def _belongs_with(passage: _Passage, block: Block) -> bool:
    if block.place != passage.last.place:
        return False
    is_short = len(passage.body) < _SHORTEST_PASSAGE
    is_continued = block.kind is passage.last.kind and block.kind in (Kind.ITEM, Kind.ROW)
    return is_short or is_continued or block.kind is Kind.CODE or passage.body.endswith(":")


def _pieces(block: Block, room: int) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each piece of a block: just one, if it fits."""
    is_code = block.kind is Kind.CODE
    stop = 0
    while found := (_START_OF_CODE if is_code else _START_OF_PROSE).search(block.text, stop):
        start = found.start()
        stop = min(start + room, len(block.text))
        if stop < len(block.text):
            cuts = (
                cut.search(block.text, start + room // 2, stop)
                for cut in (_CODE_CUTS if is_code else _PROSE_CUTS)
            )
            stop = next((cut.end() for cut in cuts if cut), stop)
        yield start, stop
