"""Waits for other processes in short steps, so that Ctrl-C is never ignored."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from cince_index.errors import StorageError

LONGEST_WAIT_SECONDS = 600
SQLITE_WAIT_SECONDS = 0.1  # SQLite is deaf to signals while it waits.

_POLL_SECONDS = 0.002

Result = TypeVar("Result")


class Busy(StorageError):
    """Another thread or process holds a lock."""


@contextmanager
def file_lock(path: Path, refusal: str, wait_seconds: float = LONGEST_WAIT_SECONDS) -> Iterator[None]:
    """Hold a lock that ends with its process, or raise `Busy` with the message `refusal`."""
    lock = FileLock(path)
    try:
        lock.acquire(wait_seconds, _POLL_SECONDS)
    except Timeout:
        raise Busy(refusal) from None
    except OSError as error:
        raise StorageError(f"Can't write an index in {path.parent}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


def patiently(action: Callable[[], Result]) -> Result:
    """Repeat an action for as long as SQLite says that the file is busy."""
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while True:
        try:
            return action()
        except sqlite3.OperationalError as error:
            if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)


def error_code(error: sqlite3.Error) -> int:
    """Return SQLite's primary result code, or 0 for an error of Python's own."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
