"""Tells the HTML in Markdown from text that only looks like it, as in List<String> or `cp <source>`."""

import re
from collections import defaultdict
from html import escape

from cince_index.ingest.documents.html import BLOCK_TAGS

# In MDX, an attribute may be code in braces.
_DEEPEST_BRACES = 8
_BRACES = r"\{(?:[^{}]++|" * _DEEPEST_BRACES + r"(?!)" + r")*+\}" * _DEEPEST_BRACES
TAG = re.compile(
    r"<(?P<end>/?)(?P<name>[A-Za-z][\w.:-]*+)"
    rf"""(?P<attributes>\s(?:"[^"]*+"|'[^']*+'|{_BRACES}|[^<>"'{{])*+|/)?>"""
)
_TAG_OR_COMMENT = re.compile(rf"{TAG.pattern}|<!--(?:(?!<!--).)*?-->|<", re.DOTALL)
_SHOWN_ATTRIBUTE = re.compile(r"""\s(?:title|label|caption|description|alt)=(["'])(.*?)\1""", re.DOTALL)
# A component such as <ParamField body="id" type="string" required> describes a parameter.
_FIELD_COMPONENT = re.compile(r"(?:Field|Param|Parameter|Property)$")
_FIELD_ATTRIBUTE = re.compile(
    r"""\s(?:name|body|path|query|header|type)=(["'])(?P<value>.*?)\1"""
    r"""|\s(?P<setting>default=(?:"[^"]*"|'[^']*'|\{[^{}]*\})|(?:required|deprecated)(?=[\s/>]))"""
    r"""|"[^"]*"|'[^']*'"""
)
_QUOTED_VALUE = re.compile(r"""=\s*["'{]""")
_OPENS_WITH_VALUE = re.compile(r"\s+[\w:-]+\s*=|\s*/$")

_VOID_TAGS = {"br", "hr", "img", "input", "wbr"}
# These may go on past a blank line, and may lack an end tag.
_TABLE_AND_LIST_TAGS = {
    "table",
    "thead",
    "tbody",
    "tfoot",
    "tr",
    "td",
    "th",
    "ol",
    "ul",
    "li",
    "dl",
    "dt",
    "dd",
}
_CONTAINER_TAGS = {"div", "p", "details", "summary", "center", "blockquote", "section", "figure"}
_OTHER_TAGS = """a abbr audio b big button cite code colgroup defs del em font g i iframe ins kbd label mark
    math mfrac mi mn mo mrow msqrt msub msup picture q rp rt ruby s samp script small span strike strong style
    sub sup svg tt u var video""".split()  # noqa: SIM905
_PART_TAGS = {"source", "track", "col", "path", "circle", "ellipse", "rect", "line", "polygon", "use"}
_HTML_TAGS = {*BLOCK_TAGS, *_VOID_TAGS, *_TABLE_AND_LIST_TAGS, *_OTHER_TAGS}


class TagCleaner:
    """Rewrites the tags of one file, so that none can hide text beyond its own paragraph or block."""

    def __init__(self, *, is_mdx: bool) -> None:
        self._is_mdx = is_mdx
        self._opened: set[str] = set()  # The names of the start tags that were taken for markup.

    def clean_block(self, html: str) -> str:
        tags = iter(self.clean_tags([found[0] for found in _TAG_OR_COMMENT.finditer(html)], in_block=True))
        return _TAG_OR_COMMENT.sub(lambda _: next(tags), html)

    def clean_tags(self, sources: list[str], *, in_block: bool = False) -> list[str]:
        """Return the HTML to put in place of each tag or comment of a paragraph or block."""
        tags = [TAG.fullmatch(source) for source in sources]
        paired = _paired(tags)
        cleaned = []
        for position, (source, tag) in enumerate(zip(sources, tags, strict=True)):
            if source.startswith("<!--"):
                cleaned.append("")
            elif tag and self._is_markup(tag, is_paired=position in paired, in_block=in_block):
                self._opened.add(tag["name"])
                cleaned.append(self._harmless(tag, is_paired=position in paired))
            else:
                cleaned.append(escape(source))
        return cleaned

    def _is_markup(self, tag: re.Match[str], *, is_paired: bool, in_block: bool) -> bool:
        name = tag["name"].lower()
        attributes = tag["attributes"] or ""
        if self._is_mdx or name in _VOID_TAGS - {"input"} or (is_paired and "=" in attributes):
            return True
        if _has_attributes_of_markup(tag, in_block=in_block):
            return True
        if in_block and (name in _TABLE_AND_LIST_TAGS or name in _CONTAINER_TAGS):
            return True
        return (is_paired and name in _HTML_TAGS) or (bool(tag["end"]) and tag["name"] in self._opened)

    def _harmless(self, tag: re.Match[str], *, is_paired: bool) -> str:
        name = tag["name"] if self._is_mdx else tag["name"].lower()  # In MDX, <Select> is a component.
        if name not in _HTML_TAGS:
            shown = [found[2] for found in _SHOWN_ATTRIBUTE.finditer(tag[0])]
            if _FIELD_COMPONENT.search(tag["name"]):
                parts = (found["value"] or found["setting"] for found in _FIELD_ATTRIBUTE.finditer(tag[0]))
                shown = [*filter(None, parts), *shown]
            return f" {' '.join(shown).replace('<', '&lt;')} "
        if is_paired or name in _VOID_TAGS or name in _TABLE_AND_LIST_TAGS:
            return re.sub(_BRACES, "''", tag[0]) if self._is_mdx else tag[0]
        return "<hr>" if name in BLOCK_TAGS else " "


def _has_attributes_of_markup(tag: re.Match[str], *, in_block: bool) -> bool:
    """Tell <font color=red> and <x-icon/> from <port default=80> and `a<b and c=d>e`."""
    name = tag["name"].lower() if tag["name"].isupper() else tag["name"]  # <Button> is no HTML.
    attributes = tag["attributes"] or ""
    is_quoted = bool(_QUOTED_VALUE.search(attributes))
    is_closed = attributes.endswith("/")
    if in_block and (is_quoted or is_closed):
        return True
    if name in _HTML_TAGS or name in _PART_TAGS:
        return is_quoted or bool(_OPENS_WITH_VALUE.match(attributes))
    return is_closed and "-" in name


def _paired(tags: list[re.Match[str] | None]) -> set[int]:
    """Return the positions of the start tags that are closed, and of the end tags that close them."""
    paired = set()
    unclosed: dict[str, list[int]] = defaultdict(list)
    for position, tag in enumerate(tags):
        if tag is None or tag[0].endswith("/>"):
            continue
        starts = unclosed[tag["name"].lower()]
        if not tag["end"]:
            starts.append(position)
        elif starts:
            paired |= {starts.pop(), position}
    return paired
