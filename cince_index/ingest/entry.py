"""Defines what the reader of each format takes, and what it gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cince_index.ingest.decoding import Note, ignore_note

DEFAULT_PASSAGE_SIZE = 1_600  # characters
SMALLEST_PASSAGE_SIZE = 200
LARGEST_PASSAGE_SIZE = 100_000

# Indexing a file writes these keys itself.
RESERVED_KEYS = ("source", "page", "line", "sheet", "row", "passage", "document", "read_with")

# For each sheet, the columns of its "text" and its "id". Any other table has the empty name.
UsedColumns = dict[str, dict[str, list[str]]]


@dataclass(frozen=True)
class Entry:
    """Holds a passage of a document, or a row of a table.

    Attributes:
        texts: The text. Only a long row has several: its passages.
        metadata: The place in the file and, for a row, its other columns.
        id: The row's own id, if it has one.
        id_column: The metadata key under which to keep `id` if another row has taken that id.
    """

    texts: list[str]
    metadata: dict[str, Any]
    id: str | None = None
    id_column: str = ""


@dataclass(frozen=True)
class Contents:
    """Holds all that was read from a file.

    Attributes:
        entries: They can be iterated more than once.
        used_columns: Those of each table that gave entries.
        columns: The names of all its tables' columns.
    """

    entries: Iterable[Entry]
    used_columns: UsedColumns = field(default_factory=dict)
    columns: set[str] = field(default_factory=set)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Holds the user's choices for reading a file.

    Attributes:
        text: The columns of a table that are joined into the text. By default the evident ones are.
        id: The column of a table that holds the ids. By default it is one with a name such as `id`.
        lines: Whether each line of a text file is an entry, in place of each passage.
        encoding: The encoding of a file that isn't evidently Unicode. By default it is guessed.
        passage_size: The most characters in a passage, with its title and headings, if the user says.
        earlier_columns: Those of the file's last reading. A table that has lost them is refused.
        note: Called with each message about what the reader chose or left out.
    """

    text: Sequence[str] = field(default_factory=list)
    id: str | None = None
    lines: bool = False
    encoding: str | None = None
    passage_size: int | None = None
    earlier_columns: UsedColumns = field(default_factory=dict)
    note: Note = ignore_note
