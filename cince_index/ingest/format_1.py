"""Recognises what `cince index` wrote in an index of format 1, which kept no list of its files.

There, a record's `source` is its file's absolute path. Other programs write such records too.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cince_index.ingest.catalogue import Catalogue
from cince_index.ingest.readers import EXCEL_SUFFIXES, is_table, suffix_of
from cince_index.ingest.tables.reader import DELIMITED_SUFFIXES, JSON_SUFFIXES
from cince_index.store.filters.parsing import parse_filter
from cince_index.store.records import Record
from cince_index.store.tables import Tables, in_batches

_END_OF_ID = re.compile(r"#\d+\+*(#\d+)?")
# The keys that give a row's place, of which a row has one.
_ROW_PLACES = {
    **dict.fromkeys(DELIMITED_SUFFIXES, ("line",)),
    **dict.fromkeys(JSON_SUFFIXES, ("line", "row")),
    **dict.fromkeys(EXCEL_SUFFIXES, ("sheet",)),
    ".parquet": ("row",),
}


def source_of(record: Record) -> str:
    """Return the path of the file that `cince index` read a record from, or nothing if it didn't."""
    source = record.metadata.get("source")
    if not isinstance(source, str) or not Path(source).is_absolute():
        return ""
    has_our_id = record.id.startswith(source) and _END_OF_ID.fullmatch(record.id, len(source))
    place_keys = ("passage", "line", "row") if has_our_id else _ROW_PLACES.get(suffix_of(source), ())
    return source if any(key in record.metadata for key in place_keys) else ""


def own_keys(record: Record) -> set[str]:
    """Return the keys that `cince index` may have set, beside those that the file gives now."""
    keys = {"source", "read_with", "passage", "line"}
    return keys | {"document", "row"} if is_table(record.metadata["source"]) else keys


def records_from(tables: Tables, source: str) -> Iterator[tuple[int, Record]]:
    """Yield a file's records, each after its row."""
    condition = parse_filter({"source": source})
    assert condition
    with tables.decoding():
        all_rows = np.flatnonzero(condition.rows(tables.fields())).tolist()
    for rows in in_batches(all_rows):
        for row, record in zip(rows, tables.records(rows), strict=True):
            if source_of(record) == source:
                yield row, record


def has_unlisted_files(tables: Tables) -> bool:
    return not tables.is_migrated or bool(tables.setting("unlisted_files"))


def list_files(tables: Tables, catalogue: Catalogue) -> None:
    """Add each file that has such records to the catalogue."""
    files = {}
    ids_by_place = defaultdict(list)
    for rows in in_batches(tables.rows_between(0, tables.last_write().next_row)):
        for record in tables.records(rows):
            source = source_of(record)
            if not source:
                continue
            if source not in files:
                files[source] = catalogue.new_file(source)
            file = files[source]
            file.format_1_source = source
            file.options = record.metadata.get("read_with", {})
            file.used_columns.setdefault(record.metadata.get("sheet", ""), {})
            file.records += 1
            if not record.id.startswith(source):
                place = [record.metadata.get(key) for key in ("sheet", "row", "line", "passage")]
                ids_by_place[source, repr(place)].append(record.id)
    for (source, _), ids in ids_by_place.items():
        if len(ids) > 1:  # Someone has added a record with a row's metadata, and we can't tell which it is.
            files[source].format_1_doubtful_ids += ids
    catalogue.files.update({file.number: file for file in files.values()})
