"""Sets up the Markdown parser, with other rules wherever its own would lose or change text."""

import re
from functools import cache

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from cince_index.ingest.documents.markdown_tags import TAG
from cince_index.ingest.documents.markdown_tex import display_formula, inline_formula, push_paragraph

_DEEPEST_NESTING = 100  # The parser drops what is deeper.
_LONGEST_CODE = 10_000  # characters of one tag, comment or import
# MkDocs' boxes and tabs, as in `!!! note "Title"` and `=== "Title"`
_BOX = re.compile(r"""(?:(?:!!!|\?\?\?\+?) +(?P<kind>[\w-]+)[\w -]*|===[+!]* +(?="))(?:"(?P<title>.*)")?""")
_DOCUSAURUS_IMPORT = re.compile(
    r"""^import [\w{}, ]+ from ["'](?:@(?:theme|site|docusaurus)/.*|\..*\.mdx?)["'];?$""", re.MULTILINE
)
_MDX_COMMENT_OR_FRAGMENT = re.compile(r"\{/\*(?:(?!\*/|\{/\*).)*\*/\}|</?>", re.DOTALL)
_MDX_STATEMENT = re.compile(
    r"""import\s+(?:[\w$*{},\s]+\sfrom\s+)?["']"""
    r"|export\s+(?:(?:const|let|var)\s+\S+\s*=|(?:default\s+)?(?:async\s+)?function\b"
    r"|default\s+(?:[({]|[\w.]+(?:[;(]|$))|[{*])",
    re.MULTILINE,
)


@cache
def markdown_parser(*, is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST_NESTING}).enable("table")
    parser.disable("emphasis")  # It would change 2*3*4 and __init__.
    parser.validateLink = lambda _: True  # type: ignore[method-assign,assignment]  # No address is kept.
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.at("reference", _link_definition)
    parser.inline.ruler.at("newline", _line_break)
    parser.inline.ruler.before("escape", "formula", inline_formula)
    parser.block.ruler.before("lheading", "formula", display_formula, {"alt": ["paragraph"]})
    parser.block.ruler.before("lheading", "box", _box, {"alt": ["paragraph"]})
    if is_mdx:
        parser.disable("code")  # There, Markdown goes on inside tags, at any indentation.
        parser.block.ruler.at("html_block", _mdx_tag_on_own_lines, {"alt": ["paragraph"]})
        parser.block.ruler.before("table", "statement", _mdx_statement)
        parser.inline.ruler.before("autolink", "mdx", _mdx_tag_or_comment)
    return parser


def imports_components(tokens: list[Token]) -> bool:
    """Tell whether a .md file was written for Docusaurus, which reads it as MDX."""
    paragraphs = (token.content for token in tokens if token.type == "inline" and token.level == 1)
    return any(text.startswith("import ") and _DOCUSAURUS_IMPORT.search(text) for text in paragraphs)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Put the cells that a row has too many into its last cell."""
    first_token = len(state.tokens)
    if not rules_block.table(state, start, end, silent):
        return False
    row = []
    for token in state.tokens[first_token:]:
        if token.type == "inline":
            row.append(token)
        elif token.type == "tr_close" and row[-1].map:
            cells = escapedSplit(getLine(state, row[-1].map[0]).strip().removeprefix("|"))
            if any(cells[len(row) :]):
                row[-1].content = "|".join(cells[len(row) - 1 :]).removesuffix("|").strip()
            row = []
    return True


def _link_definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Leave a footnote as text, though `[^1]: Ibid.` looks like the definition of a link."""
    return not getLine(state, start).startswith("[^") and rules_block.reference(state, start, end, silent)


def _line_break(state: StateInline, silent: bool) -> bool:
    """Keep where the next line begins, as a link or code before it may have swallowed line breaks."""
    if not rules_inline.newline(state, silent):
        return False
    if not silent:
        state.tokens[-1].meta["position"] = state.pos
    return True


def _box(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read the indented content of a box or tab as Markdown, below its title or else its kind."""
    found = _BOX.fullmatch(getLine(state, start).rstrip())
    if not found or state.is_code_block(start):
        return False
    if not silent:
        state.push("box_open", "aside", 1)
        push_paragraph(state, found["title"] or found["kind"] or "", start)
        outer_indent = state.blkIndent
        state.blkIndent = state.sCount[start] + 4
        state.line = start + 1
        state.md.block.tokenize(state, start + 1, end)
        state.blkIndent = outer_indent
        state.push("box_close", "aside", -1)
    return True


def _mdx_statement(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Pass over an import or export, which goes on to the next blank line."""
    position = state.bMarks[start]
    found = _MDX_STATEMENT.match(state.src, position, position + _LONGEST_CODE)
    if state.level or not found or "\n\n" in found[0]:
        return False
    state.line = next((line for line in range(start, end) if state.isEmpty(line)), end)
    return True


def _mdx_tag_on_own_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Take a tag whole, as a line within it could pass for a quotation or a list."""
    position = state.bMarks[start] + state.tShift[start]
    tag = TAG.match(state.src, position, position + _LONGEST_CODE)
    if not tag or "\n" not in tag[0]:
        return False
    last = start + tag[0].count("\n")
    if last >= end or state.src[tag.end() : state.eMarks[last]].strip():
        return False
    if not silent:
        token = state.push("html_block", "", 0)
        token.content = tag[0]
        token.map = [start, last + 1]
        state.line = last + 1
    return True


def _mdx_tag_or_comment(state: StateInline, silent: bool) -> bool:
    stop = min(state.posMax, state.pos + _LONGEST_CODE)
    tag = TAG.match(state.src, state.pos, stop)
    found = tag or _MDX_COMMENT_OR_FRAGMENT.match(state.src, state.pos, stop)
    if not found:
        return False
    if tag and not silent:
        state.push("html_inline", "", 0).content = tag[0]
    state.pos = found.end()
    return True
