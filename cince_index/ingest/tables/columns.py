"""Which of a table's columns are the text, the id and the metadata."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.entry import Entry, Reading
from cince_index.ingest.passages import row_texts
from cince_index.ingest.tables.cells import typed
from cince_index.store.records import MAX_METADATA_BYTES, plain_value

OUR_KEYS = ("source", "page", "line", "sheet", "row", "passage", "document", "read_with")

_IDS = ["id", "_id", "doc_id", "docid", "document_id", "uuid"]
_HEADINGS = ["title", "subject", "headline", "question"]
_BODIES = ["text", "page_content", "content", "contents", "body", "answer"]
_MAYBE_BODIES = ["abstract", "description", "summary", "sentence", "message", "comment", "review"]


@dataclass(frozen=True)
class Table:
    rows: list[tuple[dict[str, Any], dict[str, Any]]]  # The place of each row, and its cells by name.
    header: list[str] | None = None  # Given where every cell is a string, whatever it stands for.
    sheet: str = ""
    separator: str = ""


def names_text(header: Iterable[str], reading: Reading) -> bool:
    wanted = reading.text or [*_HEADINGS, *_BODIES, *_MAYBE_BODIES]
    return bool(_among(header, [part for name in wanted for part in (name, *name.split(","))]))


def table_entries(tables: list[Table], reading: Reading) -> list[Entry]:
    """A workbook's sheets that can't be used, such as a cover or a legend, are named and left out."""
    entries: list[Entry] = []
    refusals = []
    for table in (table for table in tables if table.rows):
        try:
            entries += list(_entries(table, reading))
        except InputError as error:
            refusals.append(f"Sheet {table.sheet!r}: {error}" if table.sheet else str(error))
    if refusals and not entries:
        raise InputError(" ".join(refusals))
    for refusal in refusals:
        reading.note(f"Left out: {refusal}")
    return entries


def _entries(table: Table, reading: Reading) -> Iterator[Entry]:
    names = table.header or list({name: None for _, cells in table.rows for name in cells})
    ids = _chosen(names, reading.id, "--id") if reading.id else _among(names, _IDS)
    id_column = ids[0] if ids else ""
    texts = [name for wanted in reading.text for name in _chosen(names, wanted, "--text")]
    texts = texts or _evident_text(table, [name for name in names if name != id_column])
    if not texts:
        raise InputError(
            f"Which column holds the text? Pass --text (once for each), and --id if one holds ids. "
            f"The first row must name the columns; they are {_listed(names)}."
        )
    lead = f"In sheet {table.sheet!r}, text" if table.sheet else "Text"
    reading.note(f"{lead} from {_listed(texts)}; ids from {repr(id_column) if ids else 'the row numbers'}.")
    bodies = [_joined(cells, texts) for _, cells in table.rows]
    if not any(bodies):
        raise InputError(f"No row has text in {_listed(texts)}. Pass --text with one of {_listed(names)}.")
    if "" in bodies:
        unit, number = list(table.rows[bodies.index("")][0].items())[-1]
        reading.note(f"Left out {bodies.count(''):,} row(s) without text, the first at {unit} {number}.")
    table = replace(table, rows=list(compress(table.rows, bodies)))
    metadatas = _metadatas(table, [name for name in names if name not in (*texts, id_column)], reading)
    for (place, cells), body, metadata in zip(table.rows, filter(None, bodies), metadatas, strict=True):
        id = _as_text(cells.get(id_column)) if ids else ""
        yield Entry(row_texts(body), metadata | place, id or None, _free_key(id_column, names))


def _joined(cells: dict[str, Any], names: list[str]) -> str:
    return "\n".join(filter(None, (_as_text(cells.get(name)).strip() for name in names)))


def _among(names: Iterable[str], wanted: list[str]) -> list[str]:
    """The names that are wanted, in the order of `wanted`, whatever their letter case and spacing."""

    def plain(name: str) -> str:
        return "_".join(name.casefold().replace("-", " ").split())

    keys = [plain(name) for name in wanted]
    return sorted((name for name in names if plain(name) in keys), key=lambda name: keys.index(plain(name)))


def _chosen(names: list[str], wanted: str, option: str) -> list[str]:
    if found := [wanted] if wanted in names else _among(names, [wanted])[:1]:
        return found
    if option == "--text" and "," in wanted:
        return [name for part in wanted.split(",") for name in _chosen(names, part, option)]
    raise InputError(f"It has no column {wanted!r}. Pass {option} with one of {_listed(names)}.")


def _evident_text(table: Table, names: list[str]) -> list[str]:
    """A heading, and a column that is named like a body or is the only one with prose. Else nothing."""
    heading = _among(names, _HEADINGS)[:1]
    if bodies := _among(names, _BODIES):
        return heading + bodies[:1]
    others = [name for name in names if name not in heading]
    bodies = [name for name in others if _is_prose(table, name) or _among([name], _MAYBE_BODIES)]
    bodies = bodies or (others if len(names) == 1 else [])
    # Without a header, the first row's cells stand in for the names, and that row would be lost.
    is_headerless = any(len(name.split()) > 2 or name.endswith((".", "?", "!", "。")) for name in bodies)
    return [] if len(bodies) > 1 or is_headerless else heading + bodies


def _is_prose(table: Table, name: str) -> bool:
    texts = [cell for _, cells in table.rows[:1000] if isinstance(cell := cells.get(name), str) and cell]
    return bool(texts) and sum(len(text.split()) for text in texts) >= 4 * len(texts)


def _metadatas(table: Table, names: list[str], reading: Reading) -> list[dict[str, Any]]:
    keys = {name: _free_key(name, names) for name in names}
    for name in _among(names, list(OUR_KEYS)):
        if keys[name] != name:
            reading.note(f"The column {name!r} is stored as {keys[name]!r}.")
    values: dict[str, dict[str, Any]] = {}
    for name in names if table.header else []:
        spellings = {cells[name] for _, cells in table.rows if name in cells}
        values[name] = typed(name, spellings, table.separator, reading.note)
    metadatas, binary = [], set()
    for _, cells in table.rows:
        metadata = {}
        for name, cell in cells.items():
            if name in keys and isinstance(cell, bytes):
                binary.add(name)
            elif name in keys and (value := values[name][cell] if values else _storable(cell)) is not None:
                metadata[keys[name]] = value
        metadatas.append(metadata)
    if binary:
        reading.note(f"Left out the binary column(s) {_listed(sorted(binary))}.")
    return metadatas


def _free_key(name: str, names: list[str]) -> str:
    key = name
    while key in OUR_KEYS or (key != name and key in names):
        key = f"column_{key}"
    return key


def _storable(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    try:
        return plain_value(value, MAX_METADATA_BYTES)
    except InputError:
        return str(value)


def _as_text(value: Any) -> str:
    match value:
        case bytes():
            return value.decode()
        case list():
            return "\n".join(map(_as_text, value))
        case dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case float() if value.is_integer():  # A column of whole numbers with a gap is often saved so.
            return str(int(value))
    return "" if value is None or value != value else str(value)


def _listed(names: list[str]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:40]) + ", ..." * (len(names) > 40)
