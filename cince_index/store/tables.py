"""The SQL: an index's tables, as one transaction sees them. docs/format.md describes them."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cince_index.arrays import Floats, Ints
from cince_index.encoders.encoder_set import Encoded
from cince_index.errors import StorageError
from cince_index.store.database import Database
from cince_index.store.filters import Mask, Matcher, field_entries, matching
from cince_index.store.records import Record
from cince_index.texts import FIT_SAMPLE_SIZE, from_bytes, text_digest, to_bytes

FORMAT_VERSION = 1
_SCHEMA = [
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
    """CREATE TABLE records (row INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, digest INTEGER NOT NULL,
        metadata TEXT NOT NULL, text BLOB NOT NULL, terms BLOB NOT NULL, views BLOB NOT NULL)""",
    "CREATE INDEX records_by_digest ON records (digest)",
    """CREATE TABLE fields (key BLOB, kind INTEGER, value, row INTEGER,
        PRIMARY KEY (key, kind, value, row)) WITHOUT ROWID""",
    """CREATE TABLE writes (number INTEGER PRIMARY KEY, stamp INTEGER NOT NULL, fingerprint TEXT NOT NULL,
        size INTEGER NOT NULL, next_row INTEGER NOT NULL, deleted BLOB NOT NULL)""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]
_RECORD = "id, text, metadata, digest"
_LISTED = "(SELECT value FROM json_each(?))"


class Write(NamedTuple):
    """The state after one write. Its random stamp tells it from that of a copy which went its own way."""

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
    """A row never changes and its number is never used again: an upsert deletes one row and adds another."""

    def __init__(self, database: Database, connection: sqlite3.Connection) -> None:
        self._database, self._connection, self._run = database, connection, connection.execute

    def check_format(self) -> None:
        version = self._run("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise StorageError(
                f"The index in {self._database.place} has format version {version}, but this release "
                f"reads up to {FORMAT_VERSION}. Upgrade cince-index."
            )
        if not version:
            raise self._database.damaged("the file has lost its tables")

    def create(self) -> None:
        for statement in _SCHEMA:
            self._run(statement)
        self._log(Write(0, 0, "", 0, 0))

    def setting(self, name: str) -> Any:
        return (self._run("SELECT value FROM settings WHERE name = ?", (name,)).fetchone() or [None])[0]

    def set(self, **settings: object) -> None:
        self._connection.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())

    def set_model(self, fingerprint: str, data: bytes) -> None:
        """Also forgets the earlier writes, which makes everything cached for the old model stale."""
        last = self.last_write()
        self.set(model=data)
        self._run("DELETE FROM writes")
        self._log(last._replace(fingerprint=fingerprint))

    def last_write(self) -> Write:
        query = "SELECT number, stamp, fingerprint, size, next_row FROM writes ORDER BY number DESC LIMIT 1"
        return Write(*self._run(query).fetchone())

    def knows_write(self, number: int, stamp: int) -> bool:
        return bool(
            self._run("SELECT 1 FROM writes WHERE number = ? AND stamp = ?", (number, stamp)).fetchone()
        )

    def deleted_since(self, number: int) -> Ints:
        found = self._run("SELECT deleted FROM writes WHERE number > ? AND length(deleted)", (number,))
        return np.frombuffer(b"".join(rows for (rows,) in found), dtype="<i8")

    def upsert(self, records: Sequence[Record], encoded: Encoded) -> None:
        latest = {record.id: at for at, record in enumerate(records)}
        replaced = self._remove(self.rows_of(latest).values())
        last = self.last_write()
        views = encoded.views.astype("<f4", copy=False)
        rows = [(row, records[at], at) for row, at in enumerate(latest.values(), last.next_row)]
        self._connection.executemany(
            f"INSERT INTO records (row, {_RECORD}, terms, views) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                (row, *_cells(record), encoded.terms[at].tobytes(), views[at].tobytes())
                for row, record, at in rows
            ),
        )
        self._connection.executemany(
            "INSERT INTO fields VALUES (?, ?, ?, ?)",
            ((*entry, row) for row, record, _ in rows for entry in field_entries(record.metadata)),
        )
        size = last.size + len(rows) - len(replaced)
        self._log(last._replace(size=size, next_row=last.next_row + len(rows)), replaced)

    def delete(self, rows: Iterable[int]) -> int:
        if removed := self._remove(rows):
            last = self.last_write()
            self._log(last._replace(size=last.size - len(removed)), removed)
        return len(removed)

    def rows_of(self, ids: Iterable[str]) -> dict[str, int]:
        found = (
            (id, self._run("SELECT row FROM records WHERE id = ?", (to_bytes(id),)).fetchone()) for id in ids
        )
        return {id: row[0] for id, row in found if row}

    def matching(self, matcher: Matcher | None) -> Mask | None:
        return None if matcher is None else matching(matcher, self._connection, self.last_write().next_row)

    def records(self, rows: Iterable[int]) -> list[Record]:
        return [self._record(*cells) for cells in self._select(_RECORD, rows)]

    def encoded(self, rows: Iterable[int]) -> Encoded:
        return self._encoded(self._select("views, terms", rows))

    def page(self, after: str, limit: int, allowed: Mask | None) -> list[Record]:
        found = self._run("SELECT row FROM records WHERE id > ? ORDER BY id", (to_bytes(after),))
        with closing(found):
            return self.records(islice((row for (row,) in found if allowed is None or allowed[row]), limit))

    def scan(self, start: int, stop: int) -> Iterator[tuple[Ints, Encoded]]:
        """The rows numbered from `start` to before `stop`, a batch at a time."""
        found = self._run("SELECT views, terms, row FROM records WHERE row >= ? AND row < ?", (start, stop))
        while batch := found.fetchmany(2048):
            yield np.array([cells[2] for cells in batch], dtype=np.int64), self._encoded(batch)

    def known_views(self, texts: Iterable[str]) -> dict[str, Floats]:
        query = "SELECT views FROM records WHERE digest = ? AND text = ? LIMIT 1"
        found = ((text, self._run(query, (text_digest(text), to_bytes(text))).fetchone()) for text in texts)
        return {text: np.frombuffer(cells[0], dtype="<f4") for text, cells in found if cells}

    def sample_rows(self) -> list[int]:
        """The rows of the texts that `fit_sample` would choose."""
        query = "SELECT min(row) FROM records GROUP BY digest ORDER BY digest LIMIT ?"
        return [row for (row,) in self._run(query, (FIT_SAMPLE_SIZE,))]

    def rows_by_text(self) -> list[list[int]]:
        """All rows, with those of one text in one list."""
        found = self._run("SELECT json_group_array(row) FROM records GROUP BY digest")
        return sorted(sorted(json.loads(rows)) for (rows,) in found)

    def _select(self, columns: str, rows: Iterable[int]) -> list[Any]:
        query = f"SELECT {columns} FROM (SELECT value FROM json_each(?)) CROSS JOIN records ON row = value"
        wanted = list(rows)
        found = self._run(query, (_json(wanted),)).fetchall()
        if len(found) != len(wanted):
            raise self._database.damaged("a record is missing")
        return found

    def _record(self, id: bytes, text: bytes, metadata: str, digest: int) -> Record:
        try:
            record = Record(from_bytes(id), from_bytes(text), json.loads(metadata))
        except (ValueError, TypeError, AttributeError) as error:
            raise self._database.damaged(f"record {id!r} can't be read") from error
        if text_digest(record.text) != digest:
            raise self._database.damaged(f"the text of record {record.id!r} has changed")
        return record

    def _encoded(self, rows: list[Any]) -> Encoded:
        try:
            views = np.frombuffer(b"".join([cells[0] for cells in rows]), dtype="<f4")
            views = views.reshape(len(rows), len(rows[0][0]) // 4 if rows else 0)
            terms = [np.frombuffer(cells[1], dtype="<u8") for cells in rows]
        except (ValueError, TypeError) as error:
            raise self._database.damaged("a record's vectors can't be read") from error
        if views.size and not -1.01 < views.min() <= views.max() < 1.01:
            raise self._database.damaged("a record's vectors have changed")
        return Encoded(views, terms)

    def _remove(self, rows: Iterable[int]) -> list[int]:
        query = f"DELETE FROM records WHERE row IN {_LISTED} RETURNING row, metadata"
        removed = self._run(query, (_json(rows),)).fetchall()
        self._connection.executemany(
            "DELETE FROM fields WHERE key = ? AND kind = ? AND value = ? AND row = ?",
            ((*entry, row) for row, metadata in removed for entry in field_entries(json.loads(metadata))),
        )
        return [row for row, _ in removed]

    def _log(self, state: Write, deleted: Sequence[int] = ()) -> None:
        write = state._replace(number=state.number + 1, stamp=secrets.randbits(63))
        self._run(
            "INSERT INTO writes VALUES (?, ?, ?, ?, ?, ?)", (*write, np.array(deleted, "<i8").tobytes())
        )


def _cells(record: Record) -> tuple[bytes, bytes, str, int]:
    return to_bytes(record.id), to_bytes(record.text), json.dumps(record.metadata), text_digest(record.text)


def _json(rows: Iterable[int]) -> str:
    return f"[{','.join(map(str, rows))}]"
