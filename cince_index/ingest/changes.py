"""What must be written and deleted so that an index holds what the files hold now."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cince_index.cli.console import say
from cince_index.errors import InputError
from cince_index.ingest.readers import Entry, Reading, options_for, read
from cince_index.ingest.sources import Options, shown
from cince_index.store.records import Record
from cince_index.texts import text_digest


class _Stored(NamedTuple):
    source: str | None  # None if the record didn't come from a file.
    text: int
    metadata: int

    @classmethod
    def of(cls, record: Record) -> "_Stored":
        source = record.metadata.get("source")
        # Other programs set `source` too, and their records aren't ours to drop.
        has_place = not record.metadata.keys().isdisjoint(("passage", "line", "row"))
        is_ours = has_place and isinstance(source, str) and os.path.isabs(source)  # noqa: PTH117
        metadata = json.dumps(record.metadata, sort_keys=True)
        return cls(source if is_ours else None, text_digest(record.text), text_digest(metadata))


class Changes:
    """Run through `records`, then ask for `stale`."""

    def __init__(self, stored: Iterable[Record], *, prune: bool) -> None:
        self._stored: dict[str, _Stored] = {}
        self._options: dict[str, Options] = {}  # What each file was read with.
        for record in stored:
            self._stored[record.id] = one = _Stored.of(record)
            if one.source:
                self._options[one.source] = record.metadata.get("read_with", {})
        self.gone = {source for source in self._options if _is_gone(source)}
        self._gone_texts: dict[str, set[int]] = {}  # By their options, as JSON.
        for source, text, _ in self._stored.values():
            if source in self.gone and self._options[source]:
                self._gone_texts.setdefault(json.dumps(self._options[source]), set()).add(text)
        self._outdated = set(self.gone) if prune else set()  # Files whose old records are to go.
        self._claimed: set[str] = set()
        self.files_read = self.written = self.unchanged = 0

    def earlier_options(self, file: Path) -> Options:
        """What the file was read with. One that has moved is known by the texts of those that are gone."""
        if str(file) in self._options:
            return self._options[str(file)]
        for spelling, gone in self._gone_texts.items():
            options: Options = json.loads(spelling)
            if options.keys() - options_for(file):
                continue
            with suppress(InputError):
                texts = [text for entry in read(file, Reading(**options)) for text in entry.texts]
                if 2 * sum(text_digest(text) in gone for text in texts) > min(len(texts), len(gone)):
                    return options
        return {}

    def records(self, files: Iterable[tuple[str, list[Entry]]]) -> Iterator[Record]:
        """The records that are new or differ from the stored ones."""
        waiting = []
        for source, entries in files:
            self.files_read += 1
            self._outdated.add(source)
            for number, entry in enumerate(entries, 1):
                if self._are_free(records := _records(source, entry, entry.id or f"{source}#{number}")):
                    yield from self._claim(records)
                else:
                    waiting.append((source, number, entry, records))
        # Only now is it known which ids the other files have given up.
        clashes: dict[str, list[str]] = {}
        for source, number, entry, records in waiting:
            if not self._are_free(records):
                clashes.setdefault(source, []).append(records[0].id)
                own, id = {entry.id_column: entry.id} if entry.id else {}, f"{source}#{number}"
                while not self._are_free(records := _records(source, entry, id, own)):
                    id += "+"
            yield from self._claim(records)
        for source, ids in clashes.items():
            say(
                f"{shown(Path(source))}: {len(ids):,} id(s), such as {ids[0]!r:.60}, are already taken. "
                "These rows are stored under FILE#NUMBER, with their own id as metadata."
            )

    def stale(self) -> list[str]:
        old = (id for id, stored in self._stored.items() if stored.source in self._outdated)
        return [id for id in old if id not in self._claimed]

    def _are_free(self, records: list[Record]) -> bool:
        for record in records:
            if record.id in self._claimed:
                return False
            if (stored := self._stored.get(record.id)) and stored.source not in self._outdated:
                was_moved = stored.source in self.gone and stored.text == text_digest(record.text)
                if not was_moved:
                    return False
        return True

    def _claim(self, records: list[Record]) -> Iterator[Record]:
        for record in records:
            self._claimed.add(record.id)
            if record.id in self._stored and self._stored[record.id] == _Stored.of(record):
                self.unchanged += 1
            else:
                self.written += 1
                yield record


def _records(source: str, entry: Entry, id: str, more: dict[str, str] | None = None) -> list[Record]:
    metadata = {**(more or {}), **entry.metadata, "source": source}
    if len(entry.texts) == 1:
        return [Record(id, entry.texts[0], metadata)]
    return [
        Record(id if number == 1 else f"{id}#{number}", text, metadata | {"document": id, "passage": number})
        for number, text in enumerate(entry.texts, 1)
    ]


def _is_gone(source: str) -> bool:
    try:
        Path(source).stat()
    except (OSError, ValueError) as error:  # A file that may not be looked at is still there.
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
