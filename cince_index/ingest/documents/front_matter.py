"""Reads the YAML or TOML at the top of a Markdown file."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import Any, ClassVar

import yaml

from cince_index.ingest.decoding import Note
from cince_index.ingest.documents.blocks import Block, Kind, block_of_lines
from cince_index.ingest.tables.metadata import metadata_key
from cince_index.store.records import MAX_METADATA_BYTES, plain_value

# Dashes before a blank line, or before more dashes, are only a rule.
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?![ \t]*\n|\1)(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_KEYS_OF_PASSAGES = ("title", "headings", "cell")  # They are reserved in documents, but not in tables.
_PROSE_KEYS = ("description", "summary", "abstract", "excerpt", "subtitle")
_LEAST_WORDS_OF_PROSE = 3
# YAML's own rules would turn 01234, NO, 1.10 and 12:30 into other values.
_PLAIN_TYPES = {
    "null": r"~|null|",
    "bool": r"true|false|True|False|TRUE|FALSE",
    "int": r"0|-?[1-9][0-9]{0,17}",
    "float": r"(?=.{3,16}$)-?(?:0|[1-9][0-9]*)\.(?:0|[0-9]*[1-9])",
}


@dataclass(frozen=True)
class FrontMatter:
    """Holds what a file's front matter gives.

    Attributes:
        length: How many of the file's characters it takes up.
        title: Its field `title`.
        metadata: Its other fields.
        blocks: What is to be searched: its fields of prose, or all of it if it is malformed.
    """

    length: int = 0
    title: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)


class _Loader(yaml.SafeLoader):
    """Reads a value as a string, unless a number or a truth value says exactly the same."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [
            (f"tag:yaml.org,2002:{name}", re.compile(rf"(?:{form})\Z")) for name, form in _PLAIN_TYPES.items()
        ]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        fields = {key.value: self.construct_object(value, deep) for key, value in node.value}
        if len(fields) < len(node.value):
            raise ValueError("A key is given twice.")
        return fields


def read_front_matter(text: str, note: Note) -> FrontMatter:
    found = _FRONT_MATTER.match(text)
    if not found:
        return FrontMatter()
    as_written = block_of_lines(Kind.PARAGRAPH, found[2].rstrip().split("\n"), 2)
    try:
        fields = tomllib.loads(found[2]) if found[1] == "+++" else yaml.load(found[2], _Loader)
        fields = plain_value(fields, MAX_METADATA_BYTES)
    except (yaml.YAMLError, ValueError, TypeError):
        note("Its front matter is malformed, so it is read as text.")
        return FrontMatter(found.end(), blocks=[as_written])
    if not isinstance(fields, dict):  # The dashes were only rules.
        return FrontMatter()

    title = str(fields.pop("title")) if isinstance(fields.get("title"), str | int | float) else ""
    metadata = {_key(name, fields): value for name, value in fields.items()}
    if not text[found.end() :].strip():  # There is nothing else to find the file by.
        return FrontMatter(found.end(), title, metadata, [as_written])
    prose = [value.strip() for name, value in fields.items() if _is_prose(name, value)]
    blocks = [Block(Kind.PARAGRAPH, value, lines=[(0, 1)]) for value in prose]
    return FrontMatter(found.end(), title, metadata, blocks)


def _key(name: str, fields: dict[str, Any]) -> str:
    key = f"column_{name}" if name in _KEYS_OF_PASSAGES else metadata_key(name, [])
    while key != name and key in fields:
        key = f"column_{key}"
    return key


def _is_prose(name: str, value: object) -> bool:
    if not isinstance(value, str):
        return False
    words = [word for word in value.split() if any(map(str.isalpha, word))]
    return len(words) >= (1 if name in _PROSE_KEYS else _LEAST_WORDS_OF_PROSE)
