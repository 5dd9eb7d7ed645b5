"""Turns a record and its `Encoded` into the cells of a row, and back."""

import json
from collections.abc import Sequence

import numpy as np

from cince_index.encoders.encoded import NO_PARTS, Encoded
from cince_index.store.checksums import record_checksums
from cince_index.store.records import Record
from cince_index.texts import from_bytes, text_digest, to_bytes

ALL_COLUMNS = ("row", "checksums", "id", "digest", "metadata", "text", "terms", "views", "parts")
RECORD_COLUMNS = ("id", "metadata", "text", "digest")
ENCODED_COLUMNS = ("terms", "views", "parts")


def row_cells(row: int, record: Record, encoded: Encoded, position: int) -> tuple[object, ...]:
    """Return the cells of `ALL_COLUMNS`, for a record whose text is at `position` in `encoded`."""
    id = to_bytes(record.id)
    metadata = json.dumps(record.metadata)
    arrays = (
        encoded.terms[position].tobytes(),
        encoded.views[position].astype("<f4", copy=False).tobytes(),
        encoded.parts[position].tobytes(),
    )
    checksums = record_checksums(row, id, metadata.encode(), *arrays)
    return row, checksums, id, text_digest(record.text), metadata, to_bytes(record.text), *arrays


def record_of(id: bytes, metadata: bytes, text: bytes, digest: int) -> Record:
    """Read the cells of `RECORD_COLUMNS`, or raise ValueError."""
    record = Record(from_bytes(id), from_bytes(text), json.loads(metadata.decode()))
    if text_digest(record.text) != digest:
        raise ValueError(f"the text of record {record.id!r} has changed")
    return record


def encoded_of(rows: Sequence[Sequence[bytes]]) -> Encoded:
    """Read the cells of `ENCODED_COLUMNS`, with or without the parts, or raise ValueError."""
    width = len(rows[0][1]) // 4 if rows else 0
    joined_views = bytearray().join([cells[1] for cells in rows])
    views = np.frombuffer(joined_views, "<f4").reshape(len(rows), width)
    if views.size and not -1.01 < views.min() <= views.max() < 1.01:  # Format 1 has no checksums.
        raise ValueError("a record's vectors have changed")
    terms = [np.frombuffer(cells[0], "<u8") for cells in rows]
    parts = [
        np.frombuffer(cells[2], "<f2").reshape(-1, width) if any(cells[2:]) else NO_PARTS for cells in rows
    ]
    return Encoded(views, terms, parts)
