"""Holds the SQL that remembers which files were indexed, and which records came from each."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cince_index.store.records import Record
from cince_index.texts import from_bytes, text_digest, to_bytes

_IDS_OF_ROWS = "(SELECT records.id FROM json_each(?) CROSS JOIN records ON row = value)"
# A record whose text someone has replaced is theirs from then on.
_WITH_RECORDS = "origins CROSS JOIN records USING (id, digest)"


class Origin(NamedTuple):
    """Says which file a record came from, by its number, and which keys of the metadata came with it."""

    file: int
    keys: list[str]


class Origins:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    def files(self) -> Iterator[tuple[int, dict[str, Any], bool]]:
        """Yield each file's number and state, and whether its records are as a finished sync left them."""
        for number, state, is_current in self._run("SELECT number, state, is_current FROM files"):
            yield number, json.loads(state), bool(is_current)

    def save_file(self, number: int, state: dict[str, Any], *, is_current: bool) -> None:
        self._run("REPLACE INTO files VALUES (?, ?, ?)", (number, json.dumps(state), is_current))

    def remove_file(self, number: int) -> None:
        self._run("DELETE FROM origins WHERE file = ?", (number,))
        self._run("DELETE FROM files WHERE number = ?", (number,))

    def of(self, id: str) -> Origin | None:
        found = self._run(f"SELECT file, keys FROM {_WITH_RECORDS} WHERE id = ?", (to_bytes(id),)).fetchone()
        return Origin(found[0], json.loads(found[1])) if found else None

    def rows_from(self, file: int) -> Iterator[tuple[str, int]]:
        """Yield the id and the row of each of a file's records."""
        for id, row in self._run(f"SELECT id, row FROM {_WITH_RECORDS} WHERE file = ?", (file,)):
            yield from_bytes(id), row

    def save(self, origins: Iterable[tuple[Record, Origin]]) -> None:
        rows = (
            (to_bytes(record.id), text_digest(record.text), origin.file, json.dumps(origin.keys))
            for record, origin in origins
        )
        self._connection.executemany("REPLACE INTO origins VALUES (?, ?, ?, ?)", rows)

    def mark_changed(self, rows: list[int]) -> None:
        """Have the next sync read the files of these rows again."""
        files = f"SELECT file FROM origins WHERE id IN {_IDS_OF_ROWS}"
        self._run(f"UPDATE files SET is_current = 0 WHERE number IN ({files})", (json.dumps(rows),))

    def forget(self, rows: list[int]) -> None:
        """Keep no id of rows that are about to be deleted."""
        self._run(f"DELETE FROM origins WHERE id IN {_IDS_OF_ROWS}", (json.dumps(rows),))
