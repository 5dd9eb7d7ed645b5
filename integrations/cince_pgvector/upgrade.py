"""Reads a table that version 0.1.0's pgvector example made with langchain-postgres."""

from psycopg.sql import SQL, Identifier

from cince_index import InputError, checked_records
from cince_pgvector import rows
from cince_pgvector.database import Connection, one_value
from cince_pgvector.strings import require_storable
from cince_pgvector.table import Table

_COMMENT = "SELECT obj_description(to_regclass(%s), 'pg_class')"
_ROWS = "SELECT langchain_id, content, langchain_metadata, embedding::real[] FROM {}"


def example_batches(connection: Connection, table: Table, collection: str) -> rows.Batches:
    """Yield the rows of the collection's table for this model. Call this in a transaction."""
    fingerprint = table.model.fingerprint
    name = f"{collection}_{fingerprint}"
    require_storable(name, "The collection's name")
    source = Identifier("public", name)
    if one_value(connection.execute(_COMMENT, [source.as_string(connection)])) != fingerprint:
        raise InputError(
            f"There is no published table public.{name}. Check the collection's name, and create the index "
            "with the model that filled it."
        )
    with connection.cursor("example", binary=True) as cursor:
        cursor.execute(SQL(_ROWS).format(source))
        while batch := cursor.fetchmany(rows.BATCH_SIZE):
            ids, texts, metadatas, vectors = zip(*batch, strict=True)
            yield rows.from_vectors(table, list(checked_records(texts, ids, metadatas)), vectors)
