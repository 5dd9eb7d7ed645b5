"""Makes records of what was read from a file, and tells from a record's metadata where it came from."""

from collections.abc import Hashable
from pathlib import Path

from cince_index.ingest.readers import Entry
from cince_index.store.records import Record

_PLACE_KEYS = ("passage", "line", "row")


def entry_records(file: Path, entry: Entry, id: str) -> list[Record]:
    """Return one record, or for a long row of a table one for each of its passages."""
    metadata = {**entry.metadata, "source": str(file)}
    if len(entry.texts) == 1:
        return [Record(id, entry.texts[0], metadata)]
    records = []
    for number, text in enumerate(entry.texts, 1):
        passage_id = id if number == 1 else f"{id}#{number}"
        records.append(Record(passage_id, text, metadata | {"document": id, "passage": number}))
    return records


def source_file(record: Record) -> str | None:
    """Return the file that we read a record from. Other programs set `source` too; theirs give None."""
    source = record.metadata.get("source")
    has_place = any(key in record.metadata for key in _PLACE_KEYS)
    if has_place and isinstance(source, str) and Path(source).is_absolute():
        return source
    return None


def document_of(record: Record) -> Hashable:
    """Name the document that a passage was cut from: a file, or a long row of a table.

    Pass this function as `group_by`, to get only the best passage of each document.

    Args:
        record: A record from `Index.from_files` or `Index.sync`.

    Returns:
        A value that all passages of one document share, or None for a record that is no passage.
    """
    if "passage" not in record.metadata:
        return None
    return repr([record.metadata.get("source"), record.metadata.get("document")])
