"""Reads files as records, for a store that isn't ours."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest.decoding import Note
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.report import Reporter, failure
from cince_index.ingest.sources import Paths, Sources
from cince_index.ingest.sync import batches, first_changes
from cince_index.store.build import begin_build
from cince_index.store.records import Record

_ONLY_FOR_AN_INDEX = {"prune", "allow_empty", "dry_run"}


def read_files(
    sources: Paths, *, skip_unreadable: bool = False, on_note: Note | None = None, **options: Any
) -> Iterator[Record]:
    """Yield the records that `Index.from_files` would store, with the same ids. Nothing is encoded.

    Args:
        sources: A file or folder, or a list of them.
        skip_unreadable: Whether to go on after a file that can't be read. `on_note` is told of it.
        on_note: As for `Index.sync`.
        **options: `metadata`, `exclude`, `passage_size`, `text`, `id`, `lines` and `encoding`, as for
            `Index.sync`.

    Raises:
        InputError: A source is missing, a file can't be read, or the sources hold no file of a known type.
    """
    if refused := sorted(options.keys() & _ONLY_FOR_AN_INDEX):
        raise InputError(f"Only a sync of an index takes `{refused[0]}`. Leave it out.")
    checked = SyncOptions.checked(**options)
    reporter = Reporter(on_note) if skip_unreadable else _StrictReporter(on_note)
    found = Sources(sources, None, checked, reporter)
    changes = first_changes(found, None, checked, reporter)
    # Ids are chosen as they would be for an empty index.
    with closing(begin_build(None, "keywords", None, None)) as empty:
        for batch in batches(changes.drafts(None)):
            with empty.tables() as tables:
                new = changes.compare(tables, batch)
            yield from (record for record, _ in new.values())
    changes.note_taken_ids()
    if not reporter.report.files:
        raise found.no_text_error()


class _StrictReporter(Reporter):
    def fail(self, path: PathLike, cause: str) -> None:
        raise InputError(f"{failure(path, cause)} To read the other files, pass skip_unreadable=True.")
