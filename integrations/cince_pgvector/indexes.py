"""Builds a table's indexes once it is large enough to need them. That is quicker than growing them."""

from psycopg.sql import Composed, Identifier

from cince_pgvector.database import Connection, one_value
from cince_pgvector.table import Table

LEAST_ROWS = 5_000  # Reading fewer is about as quick as an index, and exact.

_WIDEST_HNSW = 4_000  # pgvector indexes no wider halfvec, so a wider one is indexed by its signs.
_GRAPH_BYTES_PER_ROW = 1_000  # besides the vector
_MOST_KILOBYTES = 1_048_576

_MAY_BUILD = """
SELECT to_regclass(%(index)s) IS NULL AND pg_has_role(relowner, 'USAGE')
FROM pg_class WHERE oid = %(table)s::regclass
"""
# A parallel build takes its memory from /dev/shm, of which a container may have very little.
_RAISE_MEMORY = """
SELECT set_config(name, %(kilobytes)s::text, true), set_config('max_parallel_maintenance_workers', '0', true)
FROM pg_settings WHERE name = 'maintenance_work_mem' AND setting::bigint < %(kilobytes)s
"""
_HNSW = "CREATE INDEX IF NOT EXISTS {index} ON {table} USING hnsw (meaning halfvec_ip_ops)"
_HNSW_OF_SIGNS = """
CREATE INDEX IF NOT EXISTS {index} ON {table}
USING hnsw ((binary_quantize(meaning)::bit({width})) bit_hamming_ops)
"""
# Every search reads through a GIN index's pending list, so that is kept short.
_TERMS = "CREATE INDEX IF NOT EXISTS {index} ON {table} USING gin (terms) WITH (gin_pending_list_limit = 256)"
_FIELDS = """
CREATE INDEX IF NOT EXISTS {index} ON {table}
USING gin (fields jsonb_path_ops) WITH (gin_pending_list_limit = 256)
"""


def distance(table: Table) -> Composed:
    """Return the order in which the HNSW index gives rows, for the parameter `meaning`."""
    if table.width > _WIDEST_HNSW:
        return table.sql("binary_quantize(meaning)::bit({width}) <~> binary_quantize(%(meaning)b)")
    return table.sql("meaning <#> %(meaning)b")


def build_if_due(connection: Connection, table: Table) -> None:
    """Build the indexes if the table has none yet, has enough rows, and belongs to this role."""
    names = {
        "table": table.identifier.as_string(connection),
        "index": Identifier(table.schema, f"{table.name}_fields").as_string(connection),
    }
    if one_value(connection.execute(_MAY_BUILD, names)) and _count(connection, table) >= LEAST_ROWS:
        build(connection, table)


def build(connection: Connection, table: Table) -> None:
    """Build the indexes that are missing. Call this in a transaction that keeps other writers out."""
    statements = {"fields": _FIELDS}
    if table.model.encoders.keywords:
        statements["terms"] = _TERMS
    if table.width:
        statements["meaning"] = _HNSW_OF_SIGNS if table.width > _WIDEST_HNSW else _HNSW
    # The build is several times slower once the graph outgrows its memory.
    graph_bytes = _count(connection, table) * (2 * table.width + _GRAPH_BYTES_PER_ROW)
    connection.execute(_RAISE_MEMORY, {"kilobytes": min(graph_bytes // 1024, _MOST_KILOBYTES)})
    for column, statement in statements.items():
        connection.execute(table.sql(statement, index=Identifier(f"{table.name}_{column}")))
    connection.execute(table.sql("ANALYZE {table} (id, fields, terms)"))


def _count(connection: Connection, table: Table) -> int:
    return int(one_value(connection.execute(table.sql("SELECT count(*) FROM {table}"))))
