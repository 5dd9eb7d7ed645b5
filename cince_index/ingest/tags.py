"""Carries tags, the keys that a user has added to a file's records, over to that file's new records."""

from collections.abc import Callable, Iterator
from typing import Any

from cince_index.ingest.ownership import Owned
from cince_index.store.records import Record
from cince_index.texts import text_digest

Tags = dict[str, Any]


class FileTags:
    """A tag stays with a row's own id. Otherwise it follows the text, or stays where the text was edited.

    Args:
        stored: Gives the file's records, as they are before the first of the new ones is written.
        file_keys: The keys that the file gives now.
    """

    def __init__(self, stored: Callable[[], Iterator[Owned]], file_keys: set[str]) -> None:
        self._file_keys = file_keys
        self._by_text: dict[int, Tags] = {}
        self._by_place: dict[str, tuple[int, Tags]] = {}
        if not any(owned.tags(file_keys) for owned in stored()):
            return
        for owned in stored():
            if place := _place(owned.record):
                digest = text_digest(owned.record.text)
                self._by_text[digest] = owned.tags(file_keys)
                self._by_place[place] = (digest, self._by_text[digest])

    def of(self, record: Record, replaced: Owned | None, nearby_texts: set[int]) -> Tags:
        """Return a new record's tags. `nearby_texts` has the digests of those that are written with it."""
        place = _place(record)
        if replaced and (not place or replaced.record.text == record.text):
            return replaced.tags(self._file_keys)
        if not self._by_text:
            return {}
        digest = text_digest(record.text)
        if digest in self._by_text:
            return self._by_text[digest]
        earlier_digest, tags = self._by_place.get(place, (digest, {}))
        return {} if earlier_digest in nearby_texts else tags


def _place(record: Record) -> str:
    """Return the end of an id such as `a.md#3`, or nothing for a row's own id."""
    start = f"{record.metadata.get('source')}#"
    return record.id.removeprefix(start) if record.id.startswith(start) else ""
