"""Encodes records as rows, and writes them by binary COPY."""

import json
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np
import pgvector
from numpy.typing import ArrayLike, NDArray
from psycopg.types.json import Jsonb

from cince_index import Record, SparseVector, comparable_value
from cince_pgvector.database import Connection
from cince_pgvector.table import SPARSE_DIM, Table

BATCH_SIZE = 2_048

_COPY = "COPY {table} (id, text, metadata, fields, meaning, keywords, terms) FROM STDIN (FORMAT BINARY)"
_TYPES = ["text", "text", "text", "jsonb", "halfvec", "sparsevec", "int4[]"]  # A json is sent as its text.
_DELETE = "DELETE FROM {table} WHERE id = ANY(%b) RETURNING id, xmin = pg_current_xact_id()::xid"


class Batch(NamedTuple):
    """Holds records with their (n, width) meanings."""

    records: Sequence[Record]
    meanings: NDArray[np.float16]


Batches = Generator[Batch, None, None]


def from_vectors(table: Table, records: Sequence[Record], vectors: ArrayLike) -> Batch:
    """Make a batch from the records' portable vectors."""
    return Batch(records, table.model.meanings(vectors).astype(np.float16))


def encoded(table: Table, records: Sequence[Record], known: dict[str, NDArray[np.float16]]) -> Batch:
    """Make a batch by running the encoders on each text whose meaning isn't `known`."""
    texts = [record.text for record in records if record.text not in known]
    if texts:
        meanings = table.model.meanings(table.model.encode_documents(texts))
        known = known | dict(zip(texts, meanings.astype(np.float16), strict=True))
    return Batch(records, np.stack([known[record.text] for record in records]))


def stored_meanings(
    connection: Connection, table: Table, records: Sequence[Record]
) -> dict[str, NDArray[np.float16]]:
    """Return the meanings of the rows that these records would replace, by their texts."""
    query = table.sql("SELECT text, meaning FROM {table} WHERE id = ANY(%b) AND meaning IS NOT NULL")
    rows = connection.execute(query, [[record.id for record in records]], binary=True)
    return {text: meaning.to_numpy() for text, meaning in rows}


def write(connection: Connection, table: Table, batch: Batch) -> list[str]:
    """Add or replace records with distinct ids. Return the ids that this transaction had written before."""
    deleted = connection.execute(table.sql(_DELETE), [[record.id for record in batch.records]]).fetchall()
    all_keywords = _keywords(table, batch.records)
    with connection.cursor().copy(table.sql(_COPY)) as copy:
        copy.set_types(_TYPES)
        for record, meaning, keywords in zip(batch.records, batch.meanings, all_keywords, strict=True):
            row = [
                record.id,
                record.text,
                json.dumps(record.metadata, ensure_ascii=False),
                Jsonb(comparable_value(record.metadata)),
                pgvector.HalfVector(meaning) if table.width else None,
                sparsevec(keywords),
                keywords.indices,
            ]
            copy.write_row(row)
    return [id for id, is_ours in deleted if is_ours]


def sparsevec(keywords: SparseVector) -> pgvector.SparseVector:
    return pgvector.SparseVector(keywords.to_dict(), SPARSE_DIM)


def _keywords(table: Table, records: Sequence[Record]) -> list[SparseVector]:
    if not table.model.encoders.keywords:
        return [SparseVector([], [])] * len(records)
    return table.model.encode_sparse_documents(record.text for record in records)
