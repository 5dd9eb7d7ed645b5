"""Runs transactions on an index's SQLite file, for many threads and processes."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from cince_index.errors import StorageError
from cince_index.files import staged
from cince_index.parallel import Lock
from cince_index.store.forks import fork_guard

FILE = "index.sqlite"
_PAGE_BYTES = 4096
_WAIT_SECONDS = 600  # for another process's write


class Database:
    """Keeps a pool of connections to `folder`'s file, or one connection to memory if `folder` is None."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.place = str(folder or "memory")
        self.read_only = folder is not None and not all(map(_writable, (folder, folder / FILE)))
        self.closed = False
        self._idle: list[sqlite3.Connection] = []
        self._open_in_memory: dict[int, sqlite3.Connection] = {}  # By the thread whose transaction it is.
        self._writing = Lock()
        self._using: AbstractContextManager[object] = nullcontext() if folder else Lock()
        fork_guard.pools.add(self)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """See one state of the index. A write is on disk when the block ends, or else undone."""
        if write:
            self.require_writable()
        outer = self._open_in_memory.get(threading.get_ident())
        if outer:  # A caller's function, such as `group_by`, uses the index. It would wait for itself.
            if write:
                raise StorageError("An index in memory can't be changed from inside one of its own calls.")
            yield outer
            return
        with self._writing if write else nullcontext(), self.connection() as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if not self.folder:
                self._open_in_memory[threading.get_ident()] = connection
            try:
                with connection:
                    yield connection
            finally:
                self._open_in_memory.pop(threading.get_ident(), None)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self._using, fork_guard.holding_forks_back(), self._storage_errors():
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
            was_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if was_blocked:
                raise StorageError(
                    f"The change is saved, but a long read keeps deleted text in the log in {self.place}. "
                    "Refit again once that has ended."
                )

    def copy_to_new(self, folder: Path) -> bool:
        """Make `folder`'s file, whole or not at all. Return False if it has one already."""
        from filelock import FileLock

        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):
                if (folder / FILE).exists():
                    return False
                for suffix in ("-wal", "-shm"):  # SQLite would apply a removed file's log to ours.
                    (folder / (FILE + suffix)).unlink(missing_ok=True)
                for abandoned_draft in folder.glob(".partial-*/draft"):  # No refit would purge its texts.
                    shutil.rmtree(abandoned_draft.parent)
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

    def close_before_fork(self) -> None:
        if self.folder:  # An index in memory lives in its connection.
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
        has_log = (self.folder / f"{FILE}-wal").exists()
        return f"{file.as_uri()}?mode=ro" if has_log else f"{file.as_uri()}?immutable=1"

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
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
