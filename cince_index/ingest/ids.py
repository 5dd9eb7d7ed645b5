"""Chooses each entry's id, so that a sync never takes one from a record that should keep it."""

import os
import sqlite3
import weakref
from collections import Counter

from cince_index.ingest.catalogue import IndexedFile
from cince_index.ingest.ownership import Ownership
from cince_index.ingest.records import FileEntry
from cince_index.store.records import Record
from cince_index.store.tables import Tables
from cince_index.texts import text_digest


class IdSet:
    """Holds hashes of ids in a temporary database, as a large table has millions."""

    def __init__(self) -> None:
        connection = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, connection.close)
        self._run = connection.execute
        self._run("PRAGMA cache_size = -64000")
        self._run("CREATE TABLE ids (digest INTEGER PRIMARY KEY)")

    def add(self, id: str) -> None:
        self._run("INSERT INTO ids VALUES (?)", (text_digest(id),))

    def __contains__(self, id: str) -> bool:
        return self._run("SELECT 1 FROM ids WHERE digest = ?", (text_digest(id),)).fetchone() is not None


class Ids:
    """An id stays with the record that had it first, for as long as that one's file still gives it.

    Attributes:
        claimed: The ids that the files have given in this run.
        taken: For each file, how many of its entries couldn't have their ids.
        first_taken: For each file, one such id.
    """

    def __init__(self, ownership: Ownership, to_read: list[IndexedFile], to_prune: list[IndexedFile]) -> None:
        self._ownership = ownership
        self.claimed = IdSet()
        self._undecided = set(to_read)  # These have yet to show which of their ids they still give.
        self._giving_up = set(to_prune)
        self.taken: Counter[IndexedFile] = Counter()
        self.first_taken: dict[IndexedFile, str] = {}

    def free_those_of(self, file: IndexedFile) -> None:
        """Let any entry have a file's ids, unless they are claimed."""
        self._giving_up.add(file)

    def keep_those_of(self, file: IndexedFile) -> None:
        self._undecided.discard(file)

    def claim(self, tables: Tables, entry: FileEntry) -> list[Record] | None:
        """Return the entry's records under free ids, or None if it must wait for an undecided file."""
        records = entry.records(entry.wanted_id)
        verdicts = {self._is_free(tables, record, entry.file) for record in records}
        if False in verdicts:
            self.taken[entry.file] += 1
            self.first_taken.setdefault(entry.file, entry.wanted_id)
            records = self._under_its_place(tables, entry)
        elif None in verdicts:
            return None
        for record in records:
            self.claimed.add(record.id)
        return records

    def _under_its_place(self, tables: Tables, entry: FileEntry) -> list[Record]:
        id = entry.place_id
        while not all(self._is_free(tables, record, entry.file) for record in entry.records(id)):
            id += "+"
        return entry.records(id)

    def _is_free(self, tables: Tables, record: Record, file: IndexedFile) -> bool | None:
        """Return None if that is still undecided."""
        if record.id in self.claimed:
            return False
        stored = tables.record(record.id)
        if stored is None:
            return True
        owned = self._ownership.of(tables, stored)
        if owned is None:
            return False
        if owned.file in self._giving_up:
            return True
        if owned.file in self._undecided:
            return None
        is_same_row = stored.text == record.text and owned.file.metadata == file.metadata
        return is_same_row and not os.path.lexists(owned.file.path)  # Then it has moved here.
