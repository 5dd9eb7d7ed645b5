"""Keeps the Markdown parser out of TeX, in which `=` underlines no heading and `\\\\` escapes nothing."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import getLine
from markdown_it.rules_inline import StateInline

_LONGEST_FORMULA = 3_000  # characters
_FORMULA = re.compile(
    r"\$\$[^$`][^`]*?\$\$"
    r"|\\begin\{(?P<environment>[A-Za-z]+\*?)\}[^`]*?\\end\{(?P=environment)\}"
    r"|\\\[\n[^`]*?\\\]"
)
# These may as well be prices or escaped brackets, so they count only with a command or an exponent in them.
_DOUBTFUL_FORMULA = re.compile(
    r"\$(?!\s)(?=[^$]*\\)[^$`\n]+(?<!\s)\$(?!\d)"
    r"|\\[(\[](?=(?:(?!\\[()\[\]]).)*?(?:\\[A-Za-z{]|\^))[^`\n]*?\\[)\]]"
)
_OPENING = re.compile(r"\$\$|\\begin\{([A-Za-z]+\*?)\}|\\\[$")
_CODE_SPAN = re.compile(r"`[^`]*`")


def inline_formula(state: StateInline, silent: bool) -> bool:
    """Take a formula as it is written."""
    stop = min(state.posMax, state.pos + _LONGEST_FORMULA)
    found = _FORMULA.match(state.src, state.pos, stop) or _DOUBTFUL_FORMULA.match(state.src, state.pos, stop)
    if not found:
        return False
    if not silent:
        state.push("formula", "", 0).content = found[0]
    state.pos = found.end()
    return True


def display_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Make one paragraph of the lines of a formula, whatever they look like."""
    last = None if state.is_code_block(start) else _last_line(state, start, end)
    if last is None:
        return False
    if not silent:
        push_paragraph(state, state.getLines(start, last + 1, state.blkIndent, False).strip(), start)
        state.line = last + 1
    return True


def push_paragraph(state: StateBlock, text: str, line: int) -> None:
    state.push("paragraph_open", "p", 1)
    token = state.push("inline", "", 0)
    token.content = text
    token.map = [line, line + text.count("\n") + 1]
    token.children = []
    state.push("paragraph_close", "p", -1)


def _last_line(state: StateBlock, start: int, end: int) -> int | None:
    """Return the line that closes a formula which the first line leaves open."""
    first = _FORMULA.sub("", _CODE_SPAN.sub("", getLine(state, start)[:_LONGEST_FORMULA])).strip()
    opening = _OPENING.search(first)
    if not opening:
        return None
    closing = {"$$": "$$", r"\[": r"\]"}.get(opening[0], rf"\end{{{opening[1]}}}")
    position = state.src.find(closing, state.eMarks[start], state.eMarks[start] + _LONGEST_FORMULA)
    if position < 0:
        return None
    last = start + state.src.count("\n", state.eMarks[start], position)
    if last >= end or "`" in state.src[state.eMarks[start] : position]:
        return None
    # A stray $$ must not take in the text up to the next one.
    is_set_apart = first == opening[0] and getLine(state, last).strip() == closing
    for line in range(start + 1, last + 1):
        if state.isEmpty(line):
            if not is_set_apart:
                return None
        elif state.sCount[line] < state.blkIndent or getLine(state, line).startswith("#"):
            return None
    return last
