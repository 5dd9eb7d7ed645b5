"""Tells which stored records a sync wrote, and which of their keys someone has added since."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cince_index.ingest import format_1
from cince_index.ingest.catalogue import Catalogue, IndexedFile
from cince_index.store.records import Record
from cince_index.store.tables import Tables, in_batches


@dataclass(frozen=True)
class Owned:
    """Holds a record that came from a file, with the keys that came with it. Format 1 didn't note those."""

    record: Record
    file: IndexedFile
    keys: list[str] | None

    def tags(self, file_keys: set[str]) -> dict[str, Any]:
        """Return the metadata that someone else has added. `file_keys` are those that the file gives now."""
        own_keys = format_1.own_keys(self.record) | file_keys if self.keys is None else self.keys
        return {key: value for key, value in self.record.metadata.items() if key not in own_keys}


class Ownership:
    def __init__(self, catalogue: Catalogue) -> None:
        self._files = catalogue.files
        self._by_format_1_source = {
            file.format_1_source: file for file in catalogue.files.values() if file.format_1_source
        }

    def of(self, tables: Tables, record: Record) -> Owned | None:
        """Return None for a record that no sync wrote."""
        with tables.decoding():
            origin = tables.origins.of(record.id) if tables.is_migrated else None
        if origin and origin.file in self._files:
            return Owned(record, self._files[origin.file], origin.keys)
        file = self._by_format_1_source.get(format_1.source_of(record))
        return Owned(record, file, None) if file else None

    def rows(self, tables: Tables, file: IndexedFile) -> Iterator[tuple[str, int]]:
        """Yield the id and the row of each of a file's records."""
        if tables.is_migrated:
            yield from tables.origins.rows_from(file.number)
        if file.format_1_source:
            for row, record in format_1.records_from(tables, file.format_1_source):
                if record.id not in file.format_1_doubtful_ids:
                    yield record.id, row

    def records(self, tables: Tables, file: IndexedFile) -> Iterator[Owned]:
        for rows in in_batches([row for _, row in self.rows(tables, file)]):
            yield from filter(None, (self.of(tables, record) for record in tables.records(rows)))
