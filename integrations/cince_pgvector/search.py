"""Finds the rows with the highest sum of meaning and keywords, in one statement."""

from typing import Any

import numpy as np
from pgvector import HalfVector
from psycopg.sql import SQL, Composed

from cince_index import Hit, InputError, SparseVector
from cince_pgvector import indexes
from cince_pgvector.database import Connection
from cince_pgvector.filters import Where
from cince_pgvector.rows import sparsevec
from cince_pgvector.table import Table

LEAST_DEPTH = 200  # The depth is the number of rows that are taken by their meanings.

_DEPTH_PER_HIT = 4
_MOST_EF_SEARCH = 1_000  # pgvector takes no more. The iterative scan goes on from there.

# These last until the search ends. The full scan seldom runs, but its cost would have the server compile
# the plan and start workers every time, which takes longer than all the rest.
_SETTINGS = """
SELECT set_config('hnsw.ef_search', %s, true), set_config('hnsw.iterative_scan', 'relaxed_order', true),
    set_config('jit', 'off', true), set_config('max_parallel_workers_per_gather', '0', true)
"""

_EXACT = "SELECT id, {total} AS total FROM {table} WHERE {where} ORDER BY total DESC, id LIMIT %(k)s"

# A row outside `near` has no better meaning than any row in it. So to be a hit, its keywords must make up
# the `gap` to the k-th total. The lightest terms can't do that even together, and their rows aren't read
# (MaxScore). But HNSW may have missed a row, so a term that no near row has is always looked up.
# If the scan gave up before it had enough rows that pass the filter, all rows are scored instead.
_APPROXIMATE = """
WITH near AS MATERIALIZED (
    SELECT id, terms, {meaning} AS by_meaning, {total} AS total
    FROM {table} WHERE {where} ORDER BY {distance} LIMIT %(depth)s
), scan AS MATERIALIZED (
    SELECT count(*) = %(depth)s AS is_full,
        (SELECT total FROM near ORDER BY total DESC OFFSET %(k)s - 1 LIMIT 1) - min(by_meaning) AS gap
    FROM near
), needed AS MATERIALIZED (
    SELECT array_agg(term) AS terms
    FROM scan, unnest(%(terms)b::integer[], %(running_weights)b::float8[]) AS query (term, running_weight)
    WHERE is_full AND (running_weight >= gap OR NOT EXISTS (SELECT FROM near WHERE term = ANY(near.terms)))
)
SELECT id, total FROM near
UNION (
    SELECT id, {total} AS total FROM {table}
    WHERE (SELECT terms FROM needed) IS NOT NULL AND terms && (SELECT terms FROM needed) AND {where}
    ORDER BY total DESC, id LIMIT %(k)s
) UNION (
    SELECT id, {total} AS total FROM {table} WHERE NOT (SELECT is_full FROM scan) AND {where}
    ORDER BY total DESC, id LIMIT %(k)s
)
ORDER BY total DESC, id LIMIT %(k)s
"""

_HITS = """
SELECT id, text, metadata, 1 - acos(greatest(-1, least(1, total / %(total_weight)s))) / pi()
FROM ({best}) AS best JOIN {table} USING (id) ORDER BY total DESC, id
"""


class Search:
    """Encodes a query and writes its statement. That is the slow part, so it holds no connection."""

    def __init__(self, table: Table, query: str, k: int, where: Where, *, exact: bool) -> None:
        if not isinstance(query, str):
            raise InputError(f"The query is a {type(query).__name__}; it must be a string.")
        model = table.model
        [meaning] = model.meanings(model.encode_queries([query]))
        keywords = SparseVector([], [])
        keyword_weight = 0.0
        if model.encoders.keywords:
            [keywords] = model.encode_sparse_queries([query])
            keyword_weight = model.weights.sparse
        has_meaning = bool(meaning.any()) or not model.encoders.keywords
        lightest_first = np.argsort(keywords.values)

        self._query = query
        self._depth = max(LEAST_DEPTH, _DEPTH_PER_HIT * k)
        self.statement = table.sql(_HITS, best=_best(table, where, has_meaning=has_meaning, exact=exact))
        self.parameters: dict[str, Any] = {
            **where.parameters,
            "k": k,
            "depth": self._depth,
            "meaning": HalfVector(meaning) if has_meaning else None,
            "keywords": sparsevec(keywords),
            "terms": [keywords.indices[position] for position in lightest_first],
            "running_weights": np.cumsum(np.sort(keywords.values)).tolist(),
            "total_weight": (has_meaning + keyword_weight) or 1.0,
        }

    def run(self, connection: Connection) -> list[Hit]:
        with connection.pipeline():  # Both go in one round trip, and in one transaction.
            connection.execute(_SETTINGS, [str(min(self._depth, _MOST_EF_SEARCH))])
            rows = connection.execute(self.statement, self.parameters)
        return [Hit(id, text, metadata, score, self._query) for id, text, metadata, score in rows]


def _best(table: Table, where: Where, *, has_meaning: bool, exact: bool) -> Composed:
    """Return the statement that gives the id and total of the best k rows."""
    meaning = SQL("-(meaning <#> %(meaning)b)")
    keywords = SQL("-(keywords <#> %(keywords)b)")
    if not has_meaning:  # No encoder read the query, so as in `Index`, a hit must share a term with it.
        has_a_term = SQL("terms && %(terms)b::integer[] AND {}").format(where.sql)
        return table.sql(_EXACT, total=keywords, where=has_a_term)
    total = SQL("{} + {}").format(meaning, keywords)
    if exact:
        return table.sql(_EXACT, total=total, where=where.sql)
    distance = indexes.distance(table)
    return table.sql(_APPROXIMATE, meaning=meaning, total=total, where=where.sql, distance=distance)
