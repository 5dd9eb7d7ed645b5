"""Runs transactions on an index's SQLite file, for many threads and processes."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from cince_index.errors import StorageError
from cince_index.files import staged
from cince_index.parallel import Lock
from cince_index.store import locks
from cince_index.store.forks import fork_guard

FILE = "index.sqlite"
_PAGE_BYTES = 4096
_LONG_LOG_BYTES = 32_000_000


class Database:
    """Keeps a pool of connections to `folder`'s file, or one connection to memory if `folder` is None."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.place = str(folder or "memory")
        self.read_only = folder is not None and not all(map(_writable, (folder, folder / FILE)))
        self.closed = False
        self._idle: list[sqlite3.Connection] = []
        self._exclusive: dict[
            int, sqlite3.Connection
        ] = {}  # The transactions that keep writes out, by thread.
        self._writing = Lock()
        self._using: AbstractContextManager[object] = nullcontext() if folder else Lock()
        self._log_limit = _LONG_LOG_BYTES
        self._file = str(folder / FILE) if folder else ""
        self._inode: int | None = None
        fork_guard.pools.add(self)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """See one state of the index. A write is on disk when the block ends, or else undone."""
        thread = threading.get_ident()
        outer = self._exclusive.get(thread)
        if (
            outer and write
        ):  # A caller's function, such as `group_by`, uses the index. It would wait for itself.
            raise StorageError(
                f"The index in {self.place} can't be changed from inside one of its own calls."
            )
        if outer and not self.folder:
            yield outer
            return
        is_exclusive = write or not self.folder
        with self._only_writer() if write else self._connection() as connection:
            try:
                with connection:
                    locks.patiently(lambda: connection.execute("BEGIN IMMEDIATE" if write else "BEGIN"))
                    if is_exclusive:
                        self._exclusive[thread] = connection
                    yield connection
            finally:
                if is_exclusive:
                    self._exclusive.pop(thread, None)
            if write:
                self._keep_log_short(connection)

    def is_held_by_this_thread(self) -> bool:
        """Say whether this thread is inside a transaction that a write would have to wait for."""
        return threading.get_ident() in self._exclusive

    def require_writable(self) -> None:
        if self.read_only:
            raise StorageError(
                f"Can't change the index in {self.place}: it is read-only for this user. "
                "Get write permission, or save a copy elsewhere."
            )

    def purge(self, wait_seconds: float = locks.LONGEST_WAIT_SECONDS) -> None:
        """Rewrite the file and empty its log, so that nothing deleted lingers in either."""
        with self._only_writer() as connection:
            locks.patiently(lambda: connection.execute("VACUUM"))
        deadline = time.monotonic() + wait_seconds
        while not self.empty_log():
            if time.monotonic() > deadline:
                raise StorageError(
                    f"A long read keeps deleted text in the log in {self.place}. Try again once it has ended."
                )
            time.sleep(locks.SQLITE_WAIT_SECONDS)  # Other writers get their turn.

    def empty_log(self) -> bool:
        """Move the log into the file. Return False if a reader is in the way."""
        with self._only_writer() as connection:
            return _empty_log(connection)

    def copy_to_new(self, folder: Path) -> bool:
        """Make `folder`'s file, whole or not at all. Return False if it has one already."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with _write_lock(folder):
                if (folder / FILE).exists():
                    return False
                for suffix in ("-wal", "-shm"):  # SQLite would apply a removed file's log to ours.
                    (folder / (FILE + suffix)).unlink(missing_ok=True)
                for abandoned_draft in folder.glob(".partial-*/draft"):  # No refit would purge its texts.
                    shutil.rmtree(abandoned_draft.parent)
                with staged(folder / FILE) as draft, self._connection() as connection:
                    locks.patiently(lambda: connection.execute("VACUUM INTO ?", (draft.as_uri(),)))
                    with closing(sqlite3.connect(draft)) as copy:
                        copy.execute("PRAGMA journal_mode = WAL")
        except OSError as error:
            raise StorageError(f"Can't write an index in {folder}: {error.strerror}.") from error
        return True

    def replace_with(self, source: sqlite3.Connection) -> None:
        """Take on another database's contents in one transaction, as others may have this one open."""
        with self._only_writer() as connection:
            source.backup(connection, progress=lambda *_: None)  # Python sees Ctrl-C only in a callback.

    def close(self) -> None:
        self.closed = True
        self._close_idle()

    def close_before_fork(self) -> None:
        if self.folder:  # An index in memory lives in its connection.
            self._close_idle()

    def damaged(self, cause: str) -> StorageError:
        return StorageError(
            f"The records in {self.place} are damaged ({cause}). Restore a backup, or build the index again."
        )

    @contextmanager
    def _only_writer(self) -> Iterator[sqlite3.Connection]:
        """Keep out other writes and checkpoints. SQLite before 3.51.3 can damage a file if those overlap."""
        self.require_writable()
        with (
            self._writing,
            self._connection() as connection,
            _write_lock(self.folder) if self.folder else nullcontext(),
        ):
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._using, fork_guard.holding_forks_back(), self._storage_errors():
            if self.closed:
                raise StorageError(f"The index in {self.place} is closed. Open it again.")
            self._require_the_same_file()
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = locks.patiently(self._connect)
            try:
                yield connection
            finally:
                self._idle.append(connection)
                if self.closed or self.read_only:
                    self._close_idle()

    def _require_the_same_file(self) -> None:
        """An open connection would go on with a deleted file, and lose what it writes there."""
        if not self._file:
            return
        inode = None
        with suppress(OSError):
            inode = os.stat(self._file).st_ino  # noqa: PTH116 (This runs for each search.)
        if self._inode not in (None, inode):
            raise StorageError(f"The index in {self.place} was moved, deleted or replaced. Open it again.")
        self._inode = inode

    def _keep_log_short(self, connection: sqlite3.Connection) -> None:
        """SQLite's own checkpoints wait for no reader, so under steady searching the log would only grow."""
        if self.folder:
            log = self.folder / f"{FILE}-wal"
            with suppress(OSError, sqlite3.Error):  # The write is done, so this must not raise.
                if log.stat().st_size > self._log_limit:
                    _empty_log(connection)
                    self._log_limit = log.stat().st_size + _LONG_LOG_BYTES

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._address(),
            uri=True,
            timeout=locks.SQLITE_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA cache_size = -32000;"
                "PRAGMA journal_size_limit = 16000000;"
            )
        except BaseException as error:
            connection.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's message quoted a damaged schema.
                raise self.damaged("the tables can't be read") from error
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
            if locks.error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self.damaged(str(error)) from error
            raise StorageError(f"Can't use the index in {self.place}: {error}.") from error

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


def _write_lock(folder: Path) -> AbstractContextManager[None]:
    return locks.file_lock(
        folder / ".lock", f"Another write to the index in {folder} hasn't ended. Try again."
    )


def _empty_log(connection: sqlite3.Connection) -> bool:
    was_blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not was_blocked


def _writable(path: Path) -> bool:
    return not path.exists() or os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
