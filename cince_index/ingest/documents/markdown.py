"""Reads Markdown, MDX and notebooks, by way of the HTML that they stand for."""

import json
import re
import tomllib
from dataclasses import replace
from html import escape
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.common.html_blocks import block_names
from markdown_it.token import Token
from selectolax.lexbor import LexborHTMLParser

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.blocks import Block, Document, Kind
from cince_index.ingest.documents.html import LINE_ATTRIBUTE, html_blocks, with_line_numbers
from cince_index.ingest.tables.metadata import metadata_key
from cince_index.store.records import MAX_METADATA_BYTES, plain_value

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TAG_NAME = re.compile(r"\s*</?([A-Za-z][\w-]*)")
_VOID_TAGS = {"br", "img", "hr"}
_INLINE_TAGS = """a abbr audio b big button cite code del details div em font i ins kbd li mark ol p picture
    q s samp small span strong sub summary sup tt u ul var video""".split()  # noqa: SIM905
_BLOCK_TAGS = {*block_names, *_INLINE_TAGS, *_VOID_TAGS, "script", "style", "pre", "svg"} - {"title"}
_FOOTNOTE = re.compile(r"^(?=\[\^[^\]\s]+\]:)", re.MULTILINE)  # It looks like a link's definition.
_MDX_CODE = re.compile(r"(?:import|export)\s.*[\"'{=].*|\{/\*.*\*/\}", re.DOTALL)
_DEEPEST_NESTING = 100  # The parser drops what is deeper.


def markdown_document(text: str, note: Note, *, is_mdx: bool = False) -> Document:
    fields, text = _split_off_front_matter(text, note)
    metadata = {metadata_key(name, list(fields)): value for name, value in fields.items()}
    title = metadata.pop("title") if isinstance(metadata.get("title"), str) else ""
    return Document(_blocks(text, is_mdx=is_mdx), title, metadata)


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


def _split_off_front_matter(text: str, note: Note) -> tuple[dict[str, Any], str]:
    """Return its fields, and the text with blank lines in its place."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return {}, text
    try:
        fields = tomllib.loads(found[2]) if found[1] == "+++" else yaml.safe_load(found[2])
        if not isinstance(fields, dict):  # The dashes were only rules.
            return {}, text
        named = plain_value({str(name): value for name, value in fields.items()}, MAX_METADATA_BYTES)
    except (yaml.YAMLError, ValueError):
        note("Its front matter is malformed, so it is read as text.")
        return {}, text
    return named, "\n" * found[0].count("\n") + text[found.end() :]


def _blocks(text: str, *, is_mdx: bool = False) -> list[Block]:
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST_NESTING}).enable("table")
    parser.disable("emphasis")  # It would change 2*3*4 and __init__.
    parser.validateLink = lambda _: True  # type: ignore[method-assign,assignment]  # No address is kept.
    if is_mdx:
        parser.disable(["code", "html_block"])  # There, Markdown goes on inside tags, at any indentation.
    tokens = parser.parse(_FOOTNOTE.sub(r"\\", text))
    for token in tokens:
        if token.type == "inline":
            _prepare_inline(token, is_mdx=is_mdx)
        else:
            _prepare_block(token)
    return html_blocks(parser.renderer.render(tokens, parser.options, {}))


def _prepare_inline(token: Token, *, is_mdx: bool) -> None:
    """Show as text what only looks like a tag, as in List<String>. It could swallow all that follows."""
    if is_mdx and token.level == 1 and _MDX_CODE.fullmatch(token.content):
        token.children = []
    for child in token.children or []:
        found = _TAG_NAME.match(child.content) if child.type == "html_inline" else None
        if not found:
            continue
        tag = found[1].lower()
        is_html = tag in _VOID_TAGS or (tag in _INLINE_TAGS and f"</{found[1]}>" in token.content)
        if is_mdx and (found[1][0].isupper() or not is_html):  # There, every tag is markup.
            child.content = " "
        elif not is_html:
            child.type = "text"


def _prepare_block(token: Token) -> None:
    """Make a token's HTML tell its line."""
    line = token.map[0] + 1 if token.map else 0
    token.hidden = False  # Or the paragraphs of a tight list would have no tags.
    if token.type == "html_block":
        token.content = f"<hr {LINE_ATTRIBUTE}={line}>{_closed_html(token.content, line)}"
    elif token.type in ("fence", "code_block"):
        first_line = line + (token.type == "fence")
        token.type = "html_block"
        token.content = f"<pre {LINE_ATTRIBUTE}={first_line}><code>{escape(token.content)}</code></pre>"
    elif line and token.nesting == 1:
        token.attrSet(LINE_ATTRIBUTE, line)


def _closed_html(html: str, line: int) -> str:
    """Close what a block of HTML leaves open, so that it can't hide the rest of the file."""
    found = _TAG_NAME.match(html)
    if found and found[1].lower() not in _BLOCK_TAGS:
        return escape(html)
    body = LexborHTMLParser(f"<body>{with_line_numbers(html, line)}").body
    return (body.inner_html or "") if body else ""
