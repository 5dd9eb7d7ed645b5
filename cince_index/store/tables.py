"""Holds the SQL that reads and writes an index's tables."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xxhash

from cince_index.arrays import Ints
from cince_index.encoders.encoded import Encoded, TextViews
from cince_index.errors import StorageError
from cince_index.store import cells, checksums, schema
from cince_index.store.database import Database
from cince_index.store.filters.fields import Fields, field_entries
from cince_index.store.locks import patiently
from cince_index.store.origins import Origins
from cince_index.store.records import Record
from cince_index.texts import FIT_SAMPLE_SIZE, text_digest, to_bytes

ROWS_PER_BATCH = 2048

_LISTED = "(SELECT value FROM json_each(?))"
_INSERT = f"INSERT INTO records ({', '.join(cells.ALL_COLUMNS)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
_MALFORMED = (ValueError, TypeError, AttributeError, IndexError)  # What decoding a damaged cell can raise.


Rows = TypeVar("Rows", Ints, list[int])


class Write(NamedTuple):
    """Describes the state after one write. Its random stamp tells it from a write in a copy of the index."""

    number: int
    stamp: int
    fingerprint: str
    size: int
    next_row: int


@contextmanager
def transaction(database: Database, *, write: bool = False) -> Iterator["Tables"]:
    with database.transaction(write=write) as connection:
        yield Tables(database, connection)


class Tables:
    """Reads and writes the tables as one transaction sees them. What it reads is checked for damage.

    A row never changes and its number is never used again: an upsert deletes one row and adds another.
    """

    def __init__(self, database: Database, connection: sqlite3.Connection) -> None:
        self.damaged = database.damaged
        self._connection = connection
        self._run = connection.execute
        self.origins = Origins(connection)
        self._last_write: Write | None = None
        # This first read decides which state the transaction sees.
        [self._version] = patiently(lambda: self._run("PRAGMA user_version").fetchone())
        if self._version > schema.FORMAT_VERSION:
            raise StorageError(
                f"The index in {database.place} has format version {self._version}, but this release "
                f"reads up to {schema.FORMAT_VERSION}. Upgrade cince-index."
            )

    def require_tables(self) -> None:
        if self._version < 1:
            raise self.damaged("the file has lost its tables")

    def create(self) -> None:
        schema.create(self._connection)
        self._version = schema.FORMAT_VERSION
        self._log(Write(0, 0, "", 0, 0))

    @property
    def is_migrated(self) -> bool:
        """Say whether it has the latest format's tables, such as those of `origins`."""
        return bool(self._version == schema.FORMAT_VERSION)

    def migrate(self) -> None:
        if not self.is_migrated:
            schema.migrate_from_format_1(self._connection)
            self._version = schema.FORMAT_VERSION

    # Settings, and the log of writes

    def setting(self, name: str) -> Any:
        found = self._run("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return found[0] if found else None

    def set(self, **settings: object) -> None:
        self._connection.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())

    def set_model(self, data: bytes) -> None:
        """Store the model's file. Its digest tells other processes cheaply that it has changed."""
        self.set(model=data, model_digest=xxhash.xxh3_64_hexdigest(data))

    def set_fingerprint(self, fingerprint: str) -> None:
        """Start a new log of writes, which makes everything that was cached for the old model stale."""
        last = self.last_write()
        self._run("DELETE FROM writes")
        self._log(last._replace(fingerprint=fingerprint))

    def last_write(self) -> Write:
        if self._last_write is None:
            columns = ", ".join([*Write._fields, schema.column("checksum", self._version)])
            found = self._run(f"SELECT {columns} FROM writes ORDER BY number DESC LIMIT 1").fetchone()
            if not found or (self._version > 1 and checksums.write_checksum(*found[:-1]) != found[-1]):
                raise self.damaged("the log of writes has changed")
            self._last_write = Write(*found[:-1])
        return self._last_write

    def knows_write(self, number: int, stamp: int) -> bool:
        cursor = self._run("SELECT 1 FROM writes WHERE number = ? AND stamp = ?", (number, stamp))
        return cursor.fetchone() is not None

    def deleted_since(self, number: int) -> Ints:
        cursor = self._run("SELECT deleted FROM writes WHERE number > ? AND length(deleted)", (number,))
        with self.decoding():
            return np.frombuffer(b"".join(rows for (rows,) in cursor), dtype="<i8")

    # Writing records

    def upsert(self, records: Sequence[Record], encoded: Encoded) -> None:
        """Add the records in place of any with their ids. Of several with one id, the last counts."""
        position_by_id = {record.id: position for position, record in enumerate(records)}
        replaced = list(self.rows_of(position_by_id).values())
        if replaced:
            self.origins.mark_changed(replaced)
            self._remove(replaced)
        last = self.last_write()
        position_by_row = dict(enumerate(position_by_id.values(), last.next_row))
        self._insert(position_by_row, records, encoded)
        added = len(position_by_row)
        size = last.size + added - len(replaced)
        self._log(last._replace(size=size, next_row=last.next_row + added), replaced)

    def replace_encoded(self, rows: Sequence[int], encoded: Encoded) -> None:
        """Store what other rules made of these rows. Follow with `set_fingerprint`: all caches are stale."""
        records = self.records(rows)
        self._remove(rows)
        self._insert({row: position for position, row in enumerate(rows)}, records, encoded)

    def delete(self, rows: Iterable[int]) -> int:
        removed = list(rows)
        if removed:
            self.origins.mark_changed(removed)
            self.origins.forget(removed)
            self._remove(removed)
            last = self.last_write()
            self._log(last._replace(size=last.size - len(removed)), removed)
        return len(removed)

    # Finding rows

    def fields(self) -> Fields:
        return Fields(self._connection, self.last_write().next_row)

    def rows_of(self, ids: Iterable[str]) -> dict[str, int]:
        """Return the row of each id that is stored."""
        # SQLite's index of the ids has no checksums, so the row's own id must agree with it.
        query = "SELECT row, (SELECT id FROM records WHERE row = found.row) FROM records found WHERE id = ?"
        rows = {}
        for id in ids:
            stored_id = to_bytes(id)
            if found := self._run(query, (stored_id,)).fetchone():
                if found[1] != stored_id:
                    raise self.damaged(f"the id {id!r} leads to another record")
                rows[id] = found[0]
        return rows

    def rows_between(self, start: int, stop: int) -> list[int]:
        cursor = self._run("SELECT row FROM records WHERE row >= ? AND row < ?", (start, stop))
        rows = [row for (row,) in cursor]
        if not all(left < right for left, right in pairwise([start - 1, *rows, stop])):
            raise self.damaged("the rows are out of order")
        return rows

    @contextmanager
    def ids_after(self, after: str, among: Ints | None = None) -> Iterator[Iterator[tuple[bytes, int]]]:
        """Yield the stored ids and their rows, in the order of the ids: those of all rows, or of some."""
        if among is None:
            cursor = self._run("SELECT id, row FROM records WHERE id > ? ORDER BY id", (to_bytes(after),))
        else:
            query = (
                f"SELECT id, row FROM {_LISTED} CROSS JOIN records ON row = value WHERE id > ? ORDER BY id"
            )
            cursor = self._run(query, (json.dumps(among.tolist()), to_bytes(after)))
        with closing(cursor), self.decoding():
            yield cursor

    def sample_rows(self) -> list[int]:
        """Return the rows of the texts that `fit_sample` would choose."""
        query = "SELECT min(row) FROM records GROUP BY digest ORDER BY digest LIMIT ?"
        return [row for (row,) in self._run(query, (FIT_SAMPLE_SIZE,))]

    # Reading records

    def records(self, rows: Iterable[int]) -> list[Record]:
        with self.decoding():
            return [cells.record_of(*found) for found in self._select(cells.RECORD_COLUMNS, rows)]

    def record(self, id: str) -> Record | None:
        row = self.rows_of([id]).get(id)
        return None if row is None else self.records([row])[0]

    def encoded(self, rows: Iterable[int], *, with_parts: bool = False) -> Encoded:
        """Return the rows' views and terms. Their parts are large, and are left out unless asked for."""
        columns = cells.ENCODED_COLUMNS if with_parts else cells.ENCODED_COLUMNS[:-1]
        with self.decoding():
            return cells.encoded_of(self._select(columns, rows))

    def known_views(self, texts: Iterable[str]) -> dict[str, TextViews]:
        """Return the views of each of the texts that some record has."""
        query = "SELECT row FROM records WHERE digest = ? AND text = ? LIMIT 1"
        rows = {}
        for text in texts:
            if found := self._run(query, (text_digest(text), to_bytes(text))).fetchone():
                rows[text] = found[0]
        return self.encoded(rows.values(), with_parts=True).by_text(rows) if rows else {}

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Report it as damage if what is read in this block makes no sense."""
        try:
            yield
        except _MALFORMED as error:
            raise self.damaged(str(error)) from error

    def _select(self, columns: Sequence[str], rows: Iterable[int]) -> list[Any]:
        """Return the cells of some columns in each row, or raise ValueError if one has changed."""
        wanted = list(rows)
        listed = ", ".join([schema.column(name, self._version) for name in (*columns, "checksums")])
        query = f"SELECT {listed} FROM {_LISTED} CROSS JOIN records ON row = value"
        selected = self._run(query, (json.dumps(wanted),)).fetchall()
        if len(selected) != len(wanted):
            raise ValueError("a record is missing")
        for at, name in enumerate(columns):
            if self._version > 1 and name in checksums.CHECKED_COLUMNS:
                for row, found in zip(wanted, selected, strict=True):
                    if not checksums.is_intact(row, found[-1], name, found[at]):
                        raise ValueError(f"a record's {name} changed on disk")
        return [found[:-1] for found in selected]

    def _insert(self, position_by_row: dict[int, int], records: Sequence[Record], encoded: Encoded) -> None:
        places = position_by_row.items()
        rows = (cells.row_cells(row, records[position], encoded, position) for row, position in places)
        self._connection.executemany(_INSERT, rows)
        entries = _entries((row, records[position].metadata) for row, position in places)
        self._connection.executemany("INSERT INTO fields VALUES (?, ?, ?, ?)", entries)

    def _remove(self, removed: Sequence[int]) -> None:
        # DELETE ... RETURNING would need SQLite 3.35, and RHEL 9 and Debian 11 have 3.34.
        with self.decoding():
            metadatas = [json.loads(metadata) for (metadata,) in self._select(("metadata",), removed)]
        self._run(f"DELETE FROM records WHERE row IN {_LISTED}", (json.dumps(removed),))
        self._connection.executemany(
            "DELETE FROM fields WHERE key = ? AND kind = ? AND value = ? AND row = ?",
            _entries(zip(removed, metadatas, strict=True)),
        )

    def _log(self, state: Write, deleted: Sequence[int] = ()) -> None:
        write = state._replace(number=state.number + 1, stamp=secrets.randbits(63))
        logged = (*write, checksums.write_checksum(*write), np.array(deleted, "<i8").tobytes())
        columns = ", ".join([*Write._fields, "checksum", "deleted"])
        self._run(f"INSERT INTO writes ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", logged)
        self._last_write = write


def in_batches(rows: Rows) -> list[Rows]:
    """Cut many rows into as many as are read at once."""
    return [rows[start : start + ROWS_PER_BATCH] for start in range(0, len(rows), ROWS_PER_BATCH)]


def _entries(metadata_by_row: Iterable[tuple[int, dict[str, Any]]]) -> Iterator[tuple[object, ...]]:
    for row, metadata in metadata_by_row:
        for entry in field_entries(metadata):
            yield *entry, row
