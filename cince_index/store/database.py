"""Transactions on an index's SQLite file, for many threads and processes."""

import os
import shutil
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from cince_index.errors import StorageError
from cince_index.files import staged
from cince_index.parallel import Lock

FILE = "index.sqlite"
_PAGE_BYTES = 4096
_WAIT_SECONDS = 600  # for another process's write
_FORK_WAIT_SECONDS = 60


class Database:
    """A pool of connections to `folder`'s file, or one connection to memory if `folder` is None."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.place = str(folder or "memory")
        self.read_only = folder is not None and not all(map(_writable, (folder, folder / FILE)))
        self.closed = False
        self._idle: list[sqlite3.Connection] = []
        self._writing = Lock()
        self._using: AbstractContextManager[object] = nullcontext() if folder else Lock()
        _forks.databases.add(self)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Sees one state of the index. A write is on disk when the block ends, or else undone."""
        if write:
            self.require_writable()
        with self._writing if write else nullcontext(), self.connection() as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with connection:
                yield connection

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self._using, _forks.held_back(), self._explained():
            if self.closed:
                raise StorageError(f"The index in {self.place} is closed. Open it again.")
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                self._idle.append(connection)
                if self.closed or self.read_only:
                    self._close_idle()

    def require_writable(self) -> None:
        if self.read_only:
            raise StorageError(
                f"Can't change the index in {self.place}: it is read-only for this user. "
                "Get write permission, or save a copy elsewhere."
            )

    def purge(self) -> None:
        """Rewrite the file and empty its log, so that nothing deleted lingers in either."""
        with self._writing, self.connection() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StorageError(
                    f"The change is saved, but a long read keeps deleted text in the log in {self.place}. "
                    "Refit again once that has ended."
                )

    def copy_to_new(self, folder: Path) -> bool:
        """Make `folder`'s file, whole or not at all. False if it has one already."""
        from filelock import FileLock

        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):
                if (folder / FILE).exists():
                    return False
                for suffix in ("-wal", "-shm"):  # SQLite would apply a removed file's log to ours.
                    (folder / (FILE + suffix)).unlink(missing_ok=True)
                for left_by_a_kill in folder.glob(".partial-*/draft"):  # No refit would purge its texts.
                    shutil.rmtree(left_by_a_kill.parent)
                with staged(folder / FILE) as draft, self.connection() as connection:
                    connection.execute("VACUUM INTO ?", (draft.as_uri(),))
                    with closing(sqlite3.connect(draft)) as copy:
                        copy.execute("PRAGMA journal_mode = WAL")
        except OSError as error:
            raise StorageError(f"Can't write an index in {folder}: {error.strerror}.") from error
        return True

    def close(self) -> None:
        self.closed = True
        self._close_idle()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address(), uri=True, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA cache_size = -32000;"
                "PRAGMA journal_size_limit = 16000000;"
            )
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _address(self) -> str:
        if self.folder is None:
            return "file::memory:"
        file = self.folder / FILE
        if file.exists() and file.stat().st_size % _PAGE_BYTES:  # SQLite would read the lost part as zeros.
            raise self.damaged("the file is cut short")
        if not self.read_only:
            return f"{file.as_uri()}?mode=rw"
        # Without a log, SQLite reads a folder that it can't write only if told that nothing changes.
        # So such a connection serves one transaction, and the next one looks again.
        return file.as_uri() + ("?mode=ro" if (self.folder / f"{FILE}-wal").exists() else "?immutable=1")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self.damaged(str(error)) from error
            raise StorageError(f"Can't use the index in {self.place}: {error}.") from error

    def damaged(self, cause: str) -> StorageError:
        return StorageError(
            f"The records in {self.place} are damaged ({cause}). Restore a backup, or build the index again."
        )

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


def _writable(path: Path) -> bool:
    return not path.exists() or os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


class _Forks:
    """A child with an open connection takes its parent's locks for its own, and may hang or lose data.

    So a fork waits for other threads' transactions to end, and closes the connections to files.
    """

    def __init__(self) -> None:
        self.databases: weakref.WeakSet[Database] = weakref.WeakSet()
        self._users: list[int] = []
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._before, after_in_parent=self._after, after_in_child=self._reset)

    def _reset(self) -> None:
        self._changed, self._waiting = threading.Condition(), 0
        self._users = [user for user in self._users if user == threading.get_ident()]

    @contextmanager
    def held_back(self) -> Iterator[None]:
        me = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or me in self._users)
            self._users.append(me)
        try:
            yield
        finally:
            with self._changed, suppress(ValueError):
                self._users.remove(me)
                self._changed.notify_all()

    def _before(self) -> None:
        with self._changed:
            self._waiting += 1
            self._changed.wait_for(lambda: set(self._users) <= {threading.get_ident()}, _FORK_WAIT_SECONDS)
        for database in list(self.databases):
            if database.folder:
                database._close_idle()

    def _after(self) -> None:
        with self._changed:
            self._waiting -= 1
            self._changed.notify_all()


_forks = _Forks()
