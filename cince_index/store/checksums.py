"""Computes the checksums by which damage to SQLite's file is noticed, since SQLite keeps none."""

import xxhash

CHECKED_COLUMNS = ("id", "metadata", "terms", "views", "parts")  # A text is checked by its digest.

_BYTES = 4  # of one checksum
_PLACES = {column: slice(_BYTES * at, _BYTES * (at + 1)) for at, column in enumerate(CHECKED_COLUMNS)}


def record_checksums(row: int, *cells: bytes) -> bytes:
    """Return a checksum for each of the `CHECKED_COLUMNS`, so that one can be read without the others."""
    return b"".join([_checksum(row, cell) for cell in cells])


def is_intact(row: int, checksums: bytes, column: str, cell: bytes) -> bool:
    return _checksum(row, cell) == checksums[_PLACES[column]]


def write_checksum(number: int, stamp: int, fingerprint: str, size: int, next_row: int) -> bytes:
    return _checksum(0, f"{number} {stamp} {fingerprint} {size} {next_row}".encode())


def _checksum(row: int, cell: bytes) -> bytes:
    """The row number is the seed, so that a cell is intact only in its own row."""
    return xxhash.xxh3_64_digest(cell, row)[:_BYTES]
