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

from cince_index.errors import InputError
from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.blocks import Block, Document, Kind
from cince_index.ingest.documents.html import LINE_ATTRIBUTE, html_blocks, with_line_numbers
from cince_index.ingest.tables.metadata import metadata_key, storable_value

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TAG_NAME = re.compile(r"\s*</?([A-Za-z][\w-]*)")
_INLINE_TAGS = """a abbr b big br cite code del em font i img ins kbd mark picture q s samp small source span
    strong sub sup tt u var video""".split()  # noqa: SIM905
# Any other tag is probably meant as text, as in List<String>. One such as <title> would swallow all after it.
_TAGS_IN_TEXT = {*block_names, *_INLINE_TAGS} - {"title", "iframe", "noframes", "head"}
_TAGS_ON_THEIR_OWN = {*_TAGS_IN_TEXT, "script", "style", "pre", "svg", "iframe"}
_MDX_CODE = re.compile(r"(?:import|export)\s.*[\"'{=].*|\{/\*.*\*/\}", re.DOTALL)
_DEEPEST_NESTING = 100  # The parser drops what is deeper.


def markdown_document(text: str, note: Note, *, is_mdx: bool = False) -> Document:
    fields, text = _split_off_front_matter(text, note)
    names = list(fields)
    metadata = {metadata_key(name, names): storable_value(value) for name, value in fields.items()}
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
    except (yaml.YAMLError, ValueError):
        note("Its front matter is malformed, so it is read as text.")
        return {}, text
    if not isinstance(fields, dict):  # The dashes were only rules.
        return {}, text
    named = {str(name): value for name, value in fields.items() if value is not None}
    return named, "\n" * found[0].count("\n") + text[found.end() :]


def _blocks(text: str, *, is_mdx: bool = False) -> list[Block]:
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST_NESTING}).enable(["table", "strikethrough"])
    parser.validateLink = lambda _: True  # type: ignore[method-assign,assignment]  # No address is kept.
    if is_mdx:
        parser.disable("code")  # There, indentation means nothing.
    tokens = parser.parse(text)
    for token in tokens:
        _prepare(token, is_mdx=is_mdx)
    return html_blocks(parser.renderer.render(tokens, parser.options, {}))


def _prepare(token: Token, *, is_mdx: bool) -> None:
    """Make a token's HTML tell its line, and show as text what only looks like a tag."""
    line = token.map[0] + 1 if token.map else 0
    if token.type == "inline" and is_mdx and token.level == 1 and _MDX_CODE.fullmatch(token.content):
        token.children = []
    elif token.type == "inline":
        for child in token.children or []:
            if child.type == "html_inline" and _is_text(child.content, _TAGS_IN_TEXT, is_mdx=is_mdx):
                child.type = "text"
    elif token.type == "html_block":
        is_text = _is_text(token.content, _TAGS_ON_THEIR_OWN, is_mdx=is_mdx)
        content = escape(token.content) if is_text else with_line_numbers(token.content, line)
        token.content = f"<hr {LINE_ATTRIBUTE}={line}>{content}"
    elif token.type in ("fence", "code_block"):
        first_line = line + (token.type == "fence")
        token.type = "html_block"
        token.content = f"<pre {LINE_ATTRIBUTE}={first_line}><code>{escape(token.content)}</code></pre>"
    elif line and token.nesting == 1:
        token.hidden = False
        token.attrSet(LINE_ATTRIBUTE, line)
    elif token.type == "paragraph_close":
        token.hidden = False


def _is_text(html: str, tags: set[str], *, is_mdx: bool) -> bool:
    name = _TAG_NAME.match(html)
    if not name or (is_mdx and name[1][0].isupper()):  # A comment, or a component.
        return False
    return name[1].lower() not in tags
