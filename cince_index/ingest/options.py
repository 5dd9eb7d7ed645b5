"""Checks the options of a sync."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from cince_index.errors import InputError
from cince_index.ingest.entry import LARGEST_PASSAGE_SIZE, RESERVED_KEYS, SMALLEST_PASSAGE_SIZE
from cince_index.store.records import Metadata, checked_metadata
from cince_index.texts import checked_text, checked_texts

ReadingOptions = dict[str, Any]  # Some fields of a `Reading`.


@dataclass(frozen=True)
class SyncOptions:
    """`Index.sync` describes these. `reading` has only the options that were given."""

    reading: ReadingOptions
    metadata: dict[str, Any] | None
    exclude: list[str]
    prune: bool
    allow_empty: bool
    dry_run: bool

    @classmethod
    def checked(
        cls,
        *,
        metadata: Metadata | None = None,
        exclude: str | Iterable[str] = (),
        prune: bool = False,
        allow_empty: bool = False,
        dry_run: bool = False,
        passage_size: int | None = None,
        text: str | Iterable[str] | None = None,
        id: str | None = None,
        lines: bool | None = None,
        encoding: str | None = None,
    ) -> Self:
        if allow_empty and not prune:
            raise InputError("--allow-empty says how far to prune. Pass --prune with it.")
        reading = {
            "text": None if text is None else _strings(text, "text"),
            "id": None if id is None else checked_text(id, "`id`"),
            "lines": None if lines is None else bool(lines),
            "encoding": _codec(encoding),
            "passage_size": _passage_size(passage_size),
        }
        given = {name: value for name, value in reading.items() if value is not None}
        return cls(given, _metadata(metadata), _strings(exclude, "exclude"), prune, allow_empty, dry_run)


def _strings(strings: str | Iterable[str], name: str) -> list[str]:
    listed = [strings] if isinstance(strings, str) else checked_texts(strings, name)
    return [string for string in listed if string]


def _codec(encoding: str | None) -> str | None:
    if encoding is None or not checked_text(encoding, "`encoding`"):
        return encoding
    try:
        "".encode(encoding)  # This also refuses codecs that aren't for text.
        return codecs.lookup(encoding).name
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or shift_jis.") from error


def _passage_size(size: int | None) -> int | None:
    if size is None or (isinstance(size, int) and SMALLEST_PASSAGE_SIZE <= size <= LARGEST_PASSAGE_SIZE):
        return size
    raise InputError(
        f"The passage size counts characters, from {SMALLEST_PASSAGE_SIZE} to {LARGEST_PASSAGE_SIZE:,}. "
        f"It can't be {size!r}."
    )


def _metadata(metadata: Metadata | None) -> dict[str, Any] | None:
    if metadata is None:
        return None
    checked = checked_metadata(metadata)
    for key in RESERVED_KEYS:
        if key in checked:
            raise InputError(f"A sync sets the key {key!r} itself. Give yours another name.")
    return checked
