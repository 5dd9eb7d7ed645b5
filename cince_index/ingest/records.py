"""Makes records of what was read from a file, and tells from a record's metadata where it came from."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from cince_index.ingest.catalogue import IndexedFile
from cince_index.ingest.entry import Entry
from cince_index.store.records import Record


@dataclass(eq=False)
class FileEntry:
    """Holds an entry with its number among those of its file, and its records once it has an id."""

    file: IndexedFile
    number: int
    entry: Entry
    stored_as: list[Record] | None = None

    @property
    def place_id(self) -> str:
        return f"{self.file.name}#{self.number}"

    @property
    def wanted_id(self) -> str:
        return self.entry.id or self.place_id

    def records(self, id: str) -> list[Record]:
        """Return one record, or for a long row of a table one for each of its passages."""
        metadata = self.entry.metadata | {"source": self.file.name}
        if self.entry.id and id != self.entry.id:
            metadata = {self.entry.id_column: self.entry.id} | metadata
        if self.file.options:
            metadata["read_with"] = self.file.options
        metadata = overruled(metadata, self.file.metadata)
        if len(self.entry.texts) == 1:
            return [Record(id, self.entry.texts[0], metadata)]
        records = []
        for number, text in enumerate(self.entry.texts, 1):
            passage_id = id if number == 1 else f"{id}#{number}"
            records.append(Record(passage_id, text, metadata | {"document": id, "passage": number}))
        return records

    def drafts(self) -> list["Draft"]:
        records = enumerate(self.records(self.wanted_id))
        return [Draft(record.id, record.text, record.metadata, self, piece) for piece, record in records]


@dataclass(frozen=True)
class Draft(Record):
    """A draft is one of an entry's records, as it will be if no other record has its id."""

    of: FileEntry
    piece: int

    @property
    def place(self) -> str:
        """Return its number in the file, as in "3", or "3#2" for a later passage of a long row."""
        return f"{self.of.number}#{self.piece + 1}" if self.piece else str(self.of.number)


def drafts_of(file: IndexedFile, entries: Iterable[Entry]) -> Iterator[Draft]:
    for number, entry in enumerate(entries, 1):
        yield from FileEntry(file, number, entry).drafts()


def overruled(metadata: dict[str, Any], by_user: dict[str, Any]) -> dict[str, Any]:
    """Add the user's keys. Where a file has another value, that stays under a prefixed key."""
    clashing = [key for key, value in by_user.items() if metadata.get(key, value) != value]
    return {f"column_{key}": metadata[key] for key in clashing} | metadata | by_user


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
