"""Keeps records and their model in PostgreSQL with pgvector, and searches them by meaning and keywords."""

from cince_index import CinceError
from cince_index.extras import require_extra

require_extra("pgvector", "cince_pgvector", error=CinceError)

from cince_pgvector.index import PostgresIndex  # noqa: E402

__all__ = ["PostgresIndex"]
