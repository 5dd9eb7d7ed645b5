"""Reads Markdown, MDX and notebooks, by way of the HTML that they stand for."""

import json
import re
from dataclasses import replace
from html import escape
from itertools import pairwise

from markdown_it.token import Token
from selectolax.lexbor import LexborHTMLParser

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.blocks import Block, Document, Kind
from cince_index.ingest.documents.front_matter import read_front_matter
from cince_index.ingest.documents.html import html_blocks
from cince_index.ingest.documents.html_source import line_mark, with_line_marks
from cince_index.ingest.documents.markdown_rules import imports_components, markdown_parser
from cince_index.ingest.documents.markdown_tags import TagCleaner
from cince_index.ingest.lines import LineCounter

# as in `## Options {#options .wide}`
_HEADING_ID = re.compile(r" ?\{:? *#[\w:.-]+(?: +(?:\.[\w-]+|[\w-]+=[^\s{}]+))* *\}$")


def markdown_document(text: str, note: Note, *, is_mdx: bool = False) -> Document:
    """The text of the front matter goes below the first heading, if the file begins with one."""
    front = read_front_matter(text, note)
    blank_lines = "\n" * text.count("\n", 0, front.length)
    blocks = _blocks(blank_lines + text[front.length :], is_mdx=is_mdx)
    position = 1 if blocks and blocks[0].kind is Kind.HEADING else 0
    blocks[position:position] = front.blocks
    return Document(blocks, front.title, front.metadata)


def notebook_document(text: str, note: Note) -> Document:
    """Read the cells of a Jupyter notebook, without what they printed."""
    cells = json.loads(text).get("cells")
    if not isinstance(cells, list):
        raise InputError("It has no list of cells. Open it in Jupyter, and save it again.")
    blocks = []
    for number, cell in enumerate(cells, 1):
        source = "".join(cell.get("source", ""))
        if cell.get("cell_type") == "markdown":
            blocks += [replace(block, place={"cell": number}, lines=[]) for block in _blocks(source)]
        elif source.strip():
            blocks.append(Block(Kind.CODE, source.rstrip(), {"cell": number}))
    if any(cell.get("outputs") for cell in cells):
        note("Left out the cells' output.")
    return Document(blocks)


def _blocks(text: str, *, is_mdx: bool = False) -> list[Block]:
    tokens = markdown_parser(is_mdx=is_mdx).parse(text)
    if not is_mdx and imports_components(tokens):
        return _blocks(text, is_mdx=True)
    cleaner = TagCleaner(is_mdx=is_mdx)
    for opening, content in pairwise(tokens):
        if opening.type == "heading_open" and content.children and content.children[-1].type == "text":
            content.children[-1].content = _HEADING_ID.sub("", content.children[-1].content)
    html = "".join(_block_html(token, cleaner) for token in tokens)
    return html_blocks(LexborHTMLParser(f"<!doctype html><body>{html}"))


def _block_html(token: Token, cleaner: TagCleaner) -> str:
    line = token.map[0] + 1 if token.map else 0
    match token.type:
        case "inline":
            return _inline_html(token, line, cleaner)
        case "html_block":
            return f"<hr>{cleaner.clean_block(with_line_marks(token.content, line))}<hr>"
        case "fence":
            return f"<pre>{line_mark(line + 1)}{escape(token.content)}</pre>"
        case "code_block":
            return f"<pre>{line_mark(line)}{escape(token.content)}</pre>"
        case "ordered_list_open":
            return f"<ol start={token.attrs.get('start', 1)}>"
    return f"</{token.tag}>" if token.nesting < 0 else f"<{token.tag}>"


def _inline_html(token: Token, first_line: int, cleaner: TagCleaner) -> str:
    """Write a paragraph, heading or cell, with a line mark before each text. A link gives only its text."""
    children = token.children or []
    tags = iter(cleaner.clean_tags([child.content for child in children if child.type == "html_inline"]))
    lines = LineCounter(token.content)
    mark = line_mark(first_line)
    parts = []
    for child in children:
        if "position" in child.meta:
            mark = line_mark(first_line + lines.line_at(child.meta["position"]) - 1)
        if child.type == "html_inline":
            parts.append(mark + next(tags))
        elif child.type == "formula":
            parts.append(mark + escape(child.content).replace("\n", "<br>\n"))
        else:
            parts.append("<br>" if child.type == "hardbreak" else mark + escape(_text(child)))
    return "".join(parts)


def _text(token: Token) -> str:
    if token.type == "image":
        return f" {''.join(map(_text, token.children or []))} "
    return " " if token.type in ("softbreak", "hardbreak") else token.content
