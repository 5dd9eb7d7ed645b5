"""Defines the table that holds an index's records under one model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from psycopg.sql import SQL, Composable, Composed, Identifier, Literal

from cince_index import CinceModel, InputError
from cince_pgvector.database import Connection

SPARSE_DIM = 1_000_000_000

_WIDEST_HALFVEC = 16_000

# `metadata` is kept as it was given. `fields` has it in the form that filters compare.
# With MAIN, a long row's text is moved out of its page before anything that a search scores.
_CREATE = """
CREATE TABLE {table} (
    id text COLLATE "C" PRIMARY KEY,
    text text NOT NULL,
    metadata json NOT NULL,
    fields jsonb NOT NULL,
    meaning halfvec({width}),
    keywords sparsevec,
    terms integer[]
);
ALTER TABLE {table}
    ALTER meaning SET STORAGE MAIN, ALTER keywords SET STORAGE MAIN, ALTER terms SET STORAGE MAIN
"""


def table_name(index_name: str, fingerprint: str) -> str:
    """Name a table after its model, so that a statement with another model's vectors can't reach it."""
    return f"cince_{index_name}_{fingerprint[:16]}"


@dataclass(frozen=True)
class Table:
    schema: str
    index_name: str
    model: CinceModel

    @property
    def name(self) -> str:
        return table_name(self.index_name, self.model.fingerprint)

    @property
    def identifier(self) -> Identifier:
        return Identifier(self.schema, self.name)

    @cached_property
    def width(self) -> int:
        """Return the width of the meanings. It is 0 if the model has only keywords."""
        return int(self.model.meanings(np.zeros((1, self.model.dim))).shape[1])

    def sql(self, template: str, **parts: Composable) -> Composed:
        """Fill in a statement's {table}, its {width} and any other parts."""
        return SQL(template).format(table=self.identifier, width=Literal(self.width or 1), **parts)

    def create(self, connection: Connection) -> None:
        if self.width > _WIDEST_HALFVEC:
            raise InputError(
                f"pgvector can't hold vectors this wide. Fit with dim={_WIDEST_HALFVEC} or less."
            )
        connection.execute(self.sql(_CREATE))
