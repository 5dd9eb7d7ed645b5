"""Collects what a run over files did and noticed, for the caller to show."""

from dataclasses import dataclass, field
from pathlib import Path

from cince_index.files import PathLike
from cince_index.ingest.decoding import Note


@dataclass
class SyncReport:
    """Says what `Index.sync` or `Index.from_files` did, or in a dry run would do.

    Attributes:
        files: The number of files that were read, or found unchanged.
        written: The number of records that were new or had changed.
        unchanged: The number of records that were already up to date.
        removed: The number of records that were deleted.
        failed: The cause, for each file or folder that could not be read. Its records stay as they were.
        missing: Indexed files that the sources no longer have, and whose records stay for want of `prune`.
        notes: Sentences about what was chosen or left out, such as the text column of a table.
    """

    files: int = 0
    written: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: dict[Path, str] = field(default_factory=dict)
    missing: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Reporter:
    """Fills a report, and tells a listener of each note and failure as it happens."""

    def __init__(self, listener: Note | None = None) -> None:
        self.report = SyncReport()
        self._listener = listener

    def note(self, message: str) -> None:
        self.report.notes.append(message)
        self._tell(message)

    def fail(self, path: PathLike, cause: str) -> None:
        self.report.failed[Path(path)] = cause
        self._tell(failure(path, cause))

    def untold_failures(self) -> list[str]:
        if self._listener:
            return []
        return [failure(path, cause) for path, cause in self.report.failed.items()]

    def _tell(self, message: str) -> None:
        if self._listener:
            self._listener(message)


def shown(path: PathLike) -> Path:
    """Shorten a path for a message, if it is in the working directory."""
    whole = Path(path)
    return whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole


def failure(path: PathLike, cause: str) -> str:
    return f"Can't read {shown(path)}: {cause}"
