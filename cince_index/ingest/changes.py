"""Works out what must be written and deleted, so that an index holds what the files hold now."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from cince_index.errors import InputError
from cince_index.ingest.readers import Entry, Reading, options_for, read
from cince_index.ingest.records import entry_records, source_file
from cince_index.ingest.report import shown
from cince_index.ingest.sources import Options, Sources
from cince_index.store.records import Record
from cince_index.texts import text_digest


class _Summary(NamedTuple):
    """Keeps enough of a record to tell whether it has changed."""

    source: str | None
    text_digest: int
    metadata_digest: int

    @classmethod
    def of(cls, record: Record) -> Self:
        metadata = json.dumps(record.metadata, sort_keys=True)
        return cls(source_file(record), text_digest(record.text), text_digest(metadata))


class _Numbered(NamedTuple):
    """Pairs an entry with its number among those of its file."""

    file: Path
    number: int
    entry: Entry

    @property
    def place_id(self) -> str:
        return f"{self.file}#{self.number}"

    def records(self) -> list[Record]:
        return entry_records(self.file, self.entry, self.entry.id or self.place_id)


class Changes:
    """Compares files with stored records. Read `records` to the end, and then ask for `stale_ids`."""

    def __init__(self, sources: Sources, stored: Iterable[Record], *, prune: bool) -> None:
        self._sources = sources
        self._report = sources.reporter.report
        self._stored: dict[str, _Summary] = {}
        self._options_by_file: dict[str, Options] = {}
        for record in stored:
            summary = _Summary.of(record)
            self._stored[record.id] = summary
            if summary.source:
                self._options_by_file[summary.source] = record.metadata.get("read_with", {})
        self._gone = {file for file in self._options_by_file if _is_gone(file)}
        self._gone_texts = self._texts_of_gone_files()
        self._claimed_ids: set[str] = set()
        self._outdated: set[str] = set()  # The files whose unclaimed records are to go.
        if prune:
            self._outdated |= self._gone
        else:
            self._report.missing = sorted(map(Path, self._gone))

    def records(self) -> Iterator[Record]:
        """Yield the records that are new, or differ from the stored ones."""
        waiting = []
        for file, entries in self._sources.read(self._earlier_options):
            self._outdated.add(str(file))
            for number, entry in enumerate(entries, 1):
                numbered = _Numbered(file, number, entry)
                records = numbered.records()
                if self._ids_are_free(records):
                    yield from self._claim(records)
                else:
                    waiting.append(numbered)
        # Only now is it known which ids the other files have given up.
        yield from self._settle_clashes(waiting)

    def stale_ids(self) -> list[str]:
        outdated = (id for id, summary in self._stored.items() if summary.source in self._outdated)
        return [id for id in outdated if id not in self._claimed_ids]

    def _settle_clashes(self, waiting: list[_Numbered]) -> Iterator[Record]:
        taken_ids: defaultdict[Path, list[str]] = defaultdict(list)
        for numbered in waiting:
            records = numbered.records()
            if not self._ids_are_free(records):
                taken_ids[numbered.file].append(records[0].id)
                records = self._under_a_free_id(numbered)
            yield from self._claim(records)
        for file, ids in taken_ids.items():
            self._sources.reporter.note(
                f"{shown(file)}: {len(ids):,} id(s), such as {ids[0]!r:.60}, are already taken. "
                "These rows are stored under FILE#NUMBER, with their own id as metadata."
            )

    def _under_a_free_id(self, numbered: _Numbered) -> list[Record]:
        entry = numbered.entry
        if entry.id:
            entry = replace(entry, metadata={entry.id_column: entry.id, **entry.metadata})
        id = numbered.place_id
        while not self._ids_are_free(entry_records(numbered.file, entry, id)):
            id += "+"
        return entry_records(numbered.file, entry, id)

    def _ids_are_free(self, records: list[Record]) -> bool:
        return all(map(self._id_is_free, records))

    def _id_is_free(self, record: Record) -> bool:
        if record.id in self._claimed_ids:
            return False
        holder = self._stored.get(record.id)
        if holder is None or holder.source in self._outdated:
            return True
        has_moved_here = holder.source in self._gone and holder.text_digest == text_digest(record.text)
        return has_moved_here

    def _claim(self, records: list[Record]) -> Iterator[Record]:
        for record in records:
            self._claimed_ids.add(record.id)
            if record.id in self._stored and self._stored[record.id] == _Summary.of(record):
                self._report.unchanged += 1
            else:
                self._report.written += 1
                yield record

    def _earlier_options(self, file: Path) -> Options:
        """Return what a file was read with. A moved one is known by the texts of those that are gone."""
        if str(file) in self._options_by_file:
            return self._options_by_file[str(file)]
        for options_json, gone_texts in self._gone_texts.items():
            options: Options = json.loads(options_json)
            if _gives_mostly(file, options, gone_texts):
                return options
        return {}

    def _texts_of_gone_files(self) -> dict[str, set[int]]:
        """Return their digests, by the options (as JSON) that the files were read with, if they had any."""
        digests: defaultdict[str, set[int]] = defaultdict(set)
        for summary in self._stored.values():
            if summary.source in self._gone and self._options_by_file[summary.source]:
                digests[json.dumps(self._options_by_file[summary.source])].add(summary.text_digest)
        return digests


def _gives_mostly(file: Path, options: Options, digests: set[int]) -> bool:
    """Say whether a file, read with these options, shares over half its texts with a set, or the reverse."""
    if not options.keys() <= set(options_for(file)):
        return False
    try:
        entries = read(file, Reading(**options))
    except InputError:
        return False
    texts = [text for entry in entries for text in entry.texts]
    shared = sum(text_digest(text) in digests for text in texts)
    return shared > min(len(texts), len(digests)) / 2


def _is_gone(file: str) -> bool:
    try:
        Path(file).stat()
    except (OSError, ValueError) as error:  # A file that may not be looked at is still there.
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
