"""Turns the driver's errors into ours, which name the cure."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import errors
from psycopg_pool import PoolClosed, PoolTimeout

from cince_index import StorageError

# The first kind that fits an error gives its cure.
_CURES: dict[type[psycopg.Error], str] = {
    PoolTimeout: "Check that the server is running. If it is busy, open the index with more `connections`.",
    errors.InsufficientPrivilege: "Have that right granted, or connect as the role that created the index.",
    errors.ReadOnlySqlTransaction: "Connect to the primary server, with a role that may write.",
    errors.InvalidSchemaName: "Create the schema, or put one that this role may use on its search_path.",
    errors.DuplicateTable: "That table is left as it is. Choose another name for the index.",
    errors.DependentObjectsStillExist: "Drop your own views or keys that refer to the table first.",
    errors.UndefinedTable: "Restore the table from a backup, or drop the index and create it again.",
    errors.QueryCanceled: "If the statement needs more time, raise statement_timeout.",
    errors.DiskFull: "Free some disk space or shared memory on the server.",
    psycopg.OperationalError: "Check that the server is running, and the address, user and password.",
    psycopg.Error: "The server's log has the details.",
}


class MissingTableError(StorageError):
    """A table is gone, perhaps because its index has moved to another model."""


@contextmanager
def translated_errors(password: str) -> Iterator[None]:
    """Raise the driver's errors as StorageErrors. They aren't chained, as theirs may show the password."""
    try:
        yield
    except PoolClosed:
        raise StorageError("This index is closed. Open it again.") from None
    except psycopg.Error as error:
        cause = " ".join((error.diag.message_primary or str(error)).split()).rstrip(".")
        if password:
            cause = cause.replace(password, "***")
        cure = next(cure for kind, cure in _CURES.items() if isinstance(error, kind))
        our_kind = MissingTableError if isinstance(error, errors.UndefinedTable) else StorageError
        raise our_kind(f"PostgreSQL: {cause}. {cure}") from None
