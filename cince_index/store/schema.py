"""Defines an index's tables, and migrates those of an older format. docs/format.md describes them."""

import sqlite3

from cince_index.store.checksums import CHECKED_COLUMNS, record_checksums, write_checksum

FORMAT_VERSION = 2

_TABLES_OF_SYNC = [
    "CREATE TABLE files (number INTEGER PRIMARY KEY, state TEXT NOT NULL, is_current INTEGER NOT NULL)",
    """CREATE TABLE origins (id BLOB PRIMARY KEY, digest INTEGER NOT NULL, file INTEGER NOT NULL,
        keys TEXT NOT NULL) WITHOUT ROWID""",
    "CREATE INDEX origins_by_file ON origins (file)",
]
_TABLES = [
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
    """CREATE TABLE records (row INTEGER PRIMARY KEY, checksums BLOB NOT NULL, id BLOB NOT NULL UNIQUE,
        digest INTEGER NOT NULL, metadata TEXT NOT NULL, text BLOB NOT NULL, terms BLOB NOT NULL,
        views BLOB NOT NULL, parts BLOB NOT NULL)""",
    "CREATE INDEX records_by_digest ON records (digest)",
    """CREATE TABLE fields (key BLOB, kind INTEGER, value, row INTEGER,
        PRIMARY KEY (key, kind, value, row)) WITHOUT ROWID""",
    """CREATE TABLE writes (number INTEGER PRIMARY KEY, stamp INTEGER NOT NULL, fingerprint TEXT NOT NULL,
        size INTEGER NOT NULL, next_row INTEGER NOT NULL, checksum BLOB NOT NULL, deleted BLOB NOT NULL)""",
    *_TABLES_OF_SYNC,
]
_AS_BLOBS = ", ".join(f"CAST({column} AS BLOB)" for column in CHECKED_COLUMNS)
_FROM_FORMAT_1 = [
    "ALTER TABLE records ADD COLUMN checksums BLOB NOT NULL DEFAULT x''",
    "ALTER TABLE records ADD COLUMN parts BLOB NOT NULL DEFAULT x''",
    "ALTER TABLE writes ADD COLUMN checksum BLOB NOT NULL DEFAULT x''",
    f"UPDATE records SET checksums = record_checksums(row, {_AS_BLOBS})",
    "UPDATE writes SET checksum = write_checksum(number, stamp, fingerprint, size, next_row)",
    *_TABLES_OF_SYNC,
    "INSERT INTO settings VALUES ('unlisted_files', 1)",
]


def create(connection: sqlite3.Connection) -> None:
    _run(connection, _TABLES)


def migrate_from_format_1(connection: sqlite3.Connection) -> None:
    connection.create_function("record_checksums", -1, record_checksums)
    connection.create_function("write_checksum", -1, write_checksum)
    _run(connection, _FROM_FORMAT_1)


def column(name: str, version: int) -> str:
    """Return the SQL that reads a column. Format 1 lacks some, and can be read without being migrated."""
    if version == 1 and name in ("checksums", "checksum", "parts"):
        return "x''"
    return "CAST(metadata AS BLOB)" if name == "metadata" else name


def _run(connection: sqlite3.Connection, statements: list[str]) -> None:
    for statement in statements:
        connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
