"""Connects to a server, checks that it has what we need, and lends connections to threads."""

import os
import re
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from pgvector.psycopg import register_vector
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from cince_index import InputError, StorageError, checked_count
from cince_pgvector.errors import translated_errors
from cince_pgvector.locks import ProcessLock

Connection = psycopg.Connection[Any]

_OLDEST_PGVECTOR = (0, 8)  # It brought iterative scans.
_BAD_ADDRESS = (
    "The address can't be read. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
    "and percent-encode any @, / or % in the password."
)


class Address:
    """Holds a checked address. No message repeats it, as it may hold a password."""

    def __init__(self, url: str) -> None:
        if not isinstance(url, str) or "\0" in url:
            raise InputError(_BAD_ADDRESS)
        try:
            settings = conninfo_to_dict(re.sub(r"^postgresql\+psycopg://", "postgresql://", url))
        except (psycopg.Error, UnicodeError):
            raise InputError(_BAD_ADDRESS) from None
        # A bare @ or / in a password puts the rest of it here, where the driver's errors would show it.
        if any("@" in str(settings.get(part, "")) for part in ("host", "port", "dbname")):
            raise InputError(_BAD_ADDRESS)
        self.password = str(settings.get("password", ""))
        self.options: dict[str, Any] = {
            "connect_timeout": 10,
            **settings,
            "client_encoding": "UTF8",
            "autocommit": True,
            "prepare_threshold": None,  # The best plan depends on a filter's values.
        }

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Yield a connection outside any pool. A pool would only say that it timed out, and not why."""
        with translated_errors(self.password), psycopg.connect(**self.options) as connection:
            yield connection


class Database:
    """Holds a pool of connections that know pgvector's types."""

    def __init__(self, url: str, connections: int, *, install: bool = False) -> None:
        self._address = Address(url)
        self._most_connections = checked_count(connections, "connections")
        with self._address.connection() as connection:
            _require_utf8(connection)
            _require_pgvector(connection, install=install)
        self._pools: dict[int, ConnectionPool] = {}
        self._opening = ProcessLock()
        # A pool that is left to the garbage collector may print a traceback from one of its own threads.
        weakref.finalize(self, _close_own_pool, self._pools)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend a connection on which each statement commits."""
        with translated_errors(self._address.password), self._pool().connection() as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connection() as connection, connection.transaction():
            yield connection

    def close(self) -> None:
        self._pool().close()

    def _pool(self) -> ConnectionPool:
        """Return this process's pool. On its parent's sockets, a forked child could get others' answers."""
        process = os.getpid()
        with self._opening:
            if process not in self._pools:
                self._pools[process] = ConnectionPool(
                    kwargs=self._address.options,
                    min_size=1,
                    max_size=self._most_connections,
                    configure=_configure,
                    check=ConnectionPool.check_connection,  # So that no call fails after a server's restart.
                    open=True,
                )
            return self._pools[process]


def one_value(cursor: psycopg.Cursor[Any]) -> Any:
    """Return the result of a statement that gives one row of one column."""
    [(value,)] = cursor.fetchall()
    return value


def _close_own_pool(pools: dict[int, ConnectionPool]) -> None:
    if pool := pools.get(os.getpid()):
        pool.close()


def _configure(connection: Connection) -> None:
    # A writer must see what was committed while it waited for its turn, whatever the server's default.
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    register_vector(connection)


def _require_utf8(connection: Connection) -> None:
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise StorageError(f"This database's encoding is {encoding}. Use one made with ENCODING 'UTF8'.")


def _require_pgvector(connection: Connection, *, install: bool) -> None:
    query = "SELECT extversion, extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
    if install and not connection.execute(query).fetchone():
        _install_pgvector(connection)
    extension = connection.execute(query).fetchone()
    if extension is None:
        raise StorageError("This database lacks pgvector, so it holds no index. Use PostgresIndex.create.")
    version, schema = extension
    if tuple(map(int, re.findall(r"\d+", version))) < _OLDEST_PGVECTOR:
        raise StorageError(
            f"This database has pgvector {version}, but 0.8 or newer is needed. "
            "Install that on the server, and run: ALTER EXTENSION vector UPDATE"
        )
    if one_value(connection.execute("SELECT to_regtype('halfvec')")) is None:
        raise StorageError(f"pgvector is in the schema {schema}. Add that to this role's search_path.")


def _install_pgvector(connection: Connection) -> None:
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.errors.UniqueViolation:
        return  # Another process has just done it.
    except (psycopg.ProgrammingError, psycopg.NotSupportedError, psycopg.errors.UndefinedFile) as error:
        raise StorageError(
            f"This database lacks pgvector ({error.diag.message_primary}). Install 0.8 or newer on the "
            "server, and have a superuser run in this database: CREATE EXTENSION vector"
        ) from None
