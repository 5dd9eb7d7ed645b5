"""Chooses the columns of a table that hold the text and the ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.spool import Spool
from cince_index.ingest.tables.grid import Grid
from cince_index.ingest.tables.names import (
    BODY_NAMES,
    HEADING_NAMES,
    ID_NAMES,
    POSSIBLE_BODY_NAMES,
    matching_names,
)
from cince_index.ingest.tables.numerals import is_numeral

_SAMPLE_ROWS = 1_000
_MIN_PROSE_WORDS = 4  # The mean over a column's cells.
_MAX_NAME_WORDS = 2
_MAX_LISTED_NAMES = 40
_SENTENCE_ENDS = (".", "?", "!", "。")

NamedRow = tuple[int, dict[str, Any]]  # A row's number, and its cells by name. It need not have every column.


@dataclass(frozen=True)
class NamedTable:
    """Holds a table to index, in which each column has a name of its own.

    Attributes:
        names: The names of the columns.
        rows: They are kept on disk, if they are many.
        unit: What the rows' numbers count: "line" or "row".
        is_typed: Whether the cells have types of their own, as in JSON. If not, each is a string.
        separator: What parts the cells, if the table is a delimited file.
        sheet: The name of the sheet, if the table is one.
        title: The rows above the header.
    """

    names: list[str]
    rows: Spool[NamedRow]
    unit: str
    is_typed: bool
    separator: str = ""
    sheet: str = ""
    title: Grid = field(default_factory=list)


def unnamed_column(number: int) -> str:
    return f"column {number}"


def has_text_column(names: Iterable[str], wanted: Sequence[str]) -> bool:
    """Return whether one of the names is a wanted text column or, if none is wanted, a usual one."""
    candidates = list(wanted)
    for name in wanted:
        candidates += name.split(",")
    return bool(matching_names(names, candidates or HEADING_NAMES + BODY_NAMES + POSSIBLE_BODY_NAMES))


def choose_id_column(table: NamedTable, wanted: str | None) -> str:
    """Return the wanted column, or else one that is named like an id, or else an empty string."""
    if wanted:
        return _find_column(table.names, wanted, "--id")
    matches = matching_names(table.names, ID_NAMES)
    return matches[0] if matches else ""


def choose_text_columns(table: NamedTable, wanted: Sequence[str], id_column: str) -> list[str]:
    """Return the wanted columns, or else the evident ones, or else none."""
    if wanted:
        return _wanted_text_columns(table.names, wanted)
    sample = [cells for _, cells in islice(table.rows, _SAMPLE_ROWS)]
    columns = _evident_text_columns(sample, [name for name in table.names if name != id_column])
    if not columns and not table.is_typed and _lacks_a_header(table.names, sample):
        raise InputError(
            f"The first row must name the columns, but it looks like data: {format_names(table.names)}. "
            "Add a row of names. If these are the names, pass --text with one of them."
        )
    return columns


def format_names(names: list[str]) -> str:
    """Return the names as a quoted list for a message, cut short if it is long."""
    shown = [f"{name!r:.60}" for name in names[:_MAX_LISTED_NAMES]]
    if len(names) > _MAX_LISTED_NAMES:
        shown.append("...")
    return ", ".join(shown)


def _wanted_text_columns(names: list[str], wanted: Sequence[str]) -> list[str]:
    """Return the wanted columns. "a,b" stands for two, unless a column has that very name."""
    columns = []
    for name in wanted:
        parts = [name] if matching_names(names, [name]) else name.split(",")
        for part in parts:
            columns.append(_find_column(names, part, "--text"))
    return columns


def _find_column(names: list[str], wanted: str, option: str) -> str:
    if wanted in names:
        return wanted
    matches = matching_names(names, [wanted])
    if not matches:
        raise InputError(f"It has no column {wanted!r}. Pass {option} with one of {format_names(names)}.")
    return matches[0]


def _evident_text_columns(sample: list[dict[str, Any]], names: list[str]) -> list[str]:
    """Return the heading and the body among `names`, as far as there are any. In doubt, return neither."""
    heading = matching_names(names, HEADING_NAMES)[:1]
    body = matching_names(names, BODY_NAMES)[:1]
    if body:
        return heading + body
    candidates = [name for name in names if name not in heading]
    if len(names) > 1:
        candidates = [name for name in candidates if _may_be_body(sample, name)]
    # Without a header, the first row's cells stand in for the names, and that row would be lost.
    if len(candidates) > 1 or any(_is_sentence(name) for name in candidates):
        return []
    if heading or len(names) == 1:
        return heading + candidates
    return [name for name in candidates if _tells_rows_apart(sample, name)]


def _may_be_body(sample: list[dict[str, Any]], name: str) -> bool:
    """Return whether a column holds prose, or has a name such as `description`."""
    if matching_names([name], POSSIBLE_BODY_NAMES):
        return True
    word_counts = [len(text.split()) for text in _strings(sample, name)]
    prose_cells = sum(count >= _MIN_PROSE_WORDS for count in word_counts)
    # A few long footnotes under a column of labels don't make it prose.
    return prose_cells > len(word_counts) / 3 and sum(word_counts) >= _MIN_PROSE_WORDS * len(word_counts)


def _tells_rows_apart(sample: list[dict[str, Any]], name: str) -> bool:
    """A column that repeats one value, or that most rows leave empty, can't stand for the rows."""
    counts = Counter(repr(cells.get(name) or "") for cells in sample)
    [(_, commonest_count)] = counts.most_common(1)
    return len(sample) == 1 or commonest_count <= len(sample) / 2


def _lacks_a_header(names: list[str], sample: list[dict[str, Any]]) -> bool:
    """Data begins with a number or has a sentence. Only a header has a word above a column of numbers."""
    if len(names) == 1:
        return _is_sentence(names[0])
    for name in names:
        cells = _strings(sample, name)
        if cells and all(map(is_numeral, cells)) and not is_numeral(name):
            return False
    return is_numeral(names[0]) or any(name.endswith(_SENTENCE_ENDS) and _is_wordy(name) for name in names)


def _strings(sample: list[dict[str, Any]], name: str) -> list[str]:
    return [cell for cells in sample if isinstance(cell := cells.get(name), str) and cell]


def _is_wordy(name: str) -> bool:
    return len(name.split()) > _MAX_NAME_WORDS


def _is_sentence(name: str) -> bool:
    return _is_wordy(name) or name.endswith(_SENTENCE_ENDS)
