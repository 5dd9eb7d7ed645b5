"""Reads a file whole or not at all, and reports what was chosen or why it failed."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cince_index.errors import InputError
from cince_index.ingest.entry import Contents, Reading, UsedColumns
from cince_index.ingest.options import ReadingOptions
from cince_index.ingest.readers import applicable, read
from cince_index.ingest.report import Reporter, shown
from cince_index.ingest.sources import Sources
from cince_index.store.records import MAX_METADATA_BYTES, checked_id
from cince_index.texts import checked_text


class CheckedContents(NamedTuple):
    """Holds contents that an index will take, with the number of their records and their metadata's keys."""

    contents: Contents
    records: int
    keys: set[str]


def read_checked(
    path: str, options: ReadingOptions, earlier_columns: UsedColumns, reporter: Reporter
) -> CheckedContents | None:
    """Return None if the file can't be read."""
    notes: list[str] = []
    reading = Reading(**options, earlier_columns=earlier_columns, note=notes.append)
    try:
        checked = _checked(read(Path(path), reading))
    except InputError as error:
        reporter.fail(path, str(error))
        return None
    if not checked.records:
        notes.append("It holds no text.")
    if notes:
        reporter.note(f"{shown(path)}: {' '.join(notes)}")
    reporter.report.files += 1
    return checked


def all_texts(sources: Sources, options: ReadingOptions, reporter: Reporter) -> Iterator[str]:
    """Yield the text of each record that the sources would give."""
    for path in sources.files:
        if checked := read_checked(path, applicable(options, path), {}, reporter):
            for entry in checked.contents.entries:
                yield from entry.texts


def _checked(contents: Contents) -> CheckedContents:
    """What the index would refuse must fail this file, not the whole run."""
    records = 0
    keys = set(contents.columns)
    for entry in contents.entries:
        if entry.id:
            checked_id(entry.id)
        checked_text(entry.texts[0], "A text")
        if len(json.dumps(entry.metadata)) > MAX_METADATA_BYTES:
            raise InputError(
                f"The metadata of {entry.texts[0]!r:.40} is over the limit of {MAX_METADATA_BYTES:,} bytes. "
                "If a long column is text, pass it with --text."
            )
        keys.update(entry.metadata)
        records += len(entry.texts)
    return CheckedContents(contents, records, keys)
