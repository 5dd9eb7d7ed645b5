"""Defines a record, and checks what a caller asks to store."""

import datetime
import enum
import json
import math
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from typing import Any

import numpy as np

from cince_index.errors import InputError
from cince_index.texts import checked_texts, items

MAX_COUNT = 100_000
MAX_ID_CHARACTERS = 8_192
MAX_METADATA_BYTES = 1_000_000
MAX_METADATA_DEPTH = 32

Metadata = Mapping[str, Any]
Ids = Iterable[str | None] | None
Metadatas = Iterable[Metadata | None] | None

_ENDED: Any = object()


@dataclass(frozen=True)
class Record:
    """A record is one stored text.

    Attributes:
        id: Its name, which is unique in its index.
        text: The text that is searched.
        metadata: Values to filter and group by, in JSON's types.
    """

    id: str
    text: str
    metadata: dict[str, Any]


def checked_records(
    texts: Iterable[str],
    ids: Ids = None,
    metadatas: Metadatas = None,
    new_id: Callable[[int], str] | None = None,
) -> Iterator[Record]:
    """Check the arguments of an `add` as `Index` does, and yield their records. This is for other stores.

    Args:
        texts: The documents.
        ids: One for each text, or None.
        metadatas: A dict, or None, for each text. Its values are converted to JSON's types.
        new_id: Names a record that has no id, given its position. By default it makes a UUID.

    Raises:
        InputError: A value is malformed or past a limit, or the arguments differ in length.
    """
    new_id = new_id or (lambda _: str(uuid.uuid4()))
    columns: dict[str, Iterator[Any]] = {"texts": checked_texts(texts)}
    if ids is not None:
        columns["ids"] = items(ids, "ids")
    if metadatas is not None:
        columns["metadatas"] = items(metadatas, "metadatas")
    for position, row in enumerate(zip_longest(*columns.values(), fillvalue=_ENDED)):
        cells = dict(zip(columns, row, strict=True))
        for name, cell in cells.items():
            if cell is _ENDED:
                raise InputError(
                    f"`{name}` ends after {position} items, but {' and '.join(cells)} must be equally long."
                )
        id = new_id(position) if cells.get("ids") is None else checked_id(cells["ids"])
        yield Record(id, cells["texts"], checked_metadata(cells.get("metadatas"), id))


def checked_ids(ids: Iterable[str]) -> list[str]:
    """Check the ids of a `get` or `delete` as `Index` does, and return them. This is for other stores.

    Args:
        ids: Strings or UUIDs.

    Raises:
        InputError: `ids` is one string, or an id is empty, too long or no string.
    """
    return [checked_id(id) for id in items(ids, "ids")]


def checked_count(count: int, name: str, *, least: int = 1) -> int:
    """Check a number of records that a caller asks for as `Index` does, and return it.

    Args:
        count: The caller's number.
        name: The argument's name for the message, such as "k".
        least: The lowest number that is allowed.

    Raises:
        InputError: It is no whole number from `least` to 100,000.
    """
    if not isinstance(count, int | np.integer) or not least <= count <= MAX_COUNT:
        raise InputError(f"{name} must be a whole number from {least} to {MAX_COUNT:,}, not {count!r}.")
    return int(count)


def checked_id(id: object) -> str:
    if isinstance(id, uuid.UUID):
        return str(id)
    if not isinstance(id, str) or not 0 < len(id) <= MAX_ID_CHARACTERS:
        raise InputError(f"Bad id {id!r:.60}: an id is a string of 1 to {MAX_ID_CHARACTERS:,} characters.")
    return str.__str__(id)


def checked_metadata(metadata: object, id: str | None = None) -> dict[str, Any]:
    if metadata is None:
        return {}
    try:
        if not isinstance(metadata, Mapping):
            raise InputError(f"it is a {type(metadata).__name__}; pass a dict.")
        plain: dict[str, Any] = plain_value(metadata, MAX_METADATA_BYTES)
        if len(json.dumps(plain)) > MAX_METADATA_BYTES:
            raise InputError(f"it is over the limit of {MAX_METADATA_BYTES:,} bytes as JSON.")
    except InputError as error:
        owner = "" if id is None else f" for record {id!r:.60}"
        raise InputError(f"Bad metadata{owner}: {error}") from None
    return plain


def plain_value(value: object, most: int) -> Any:
    """Return a copy in JSON's types, or refuse one that is over `most` bytes. docs/index.md has a table."""
    room = most

    def plain(value: object, key: str, depth: int) -> Any:
        nonlocal room
        room -= 1 + (len(value) if isinstance(value, str) else 0)  # No more than its JSON takes.
        if depth > MAX_METADATA_DEPTH or room < 0:
            raise InputError(f"it is over the limit of {MAX_METADATA_DEPTH} nested levels or {most:,} bytes.")
        match value:
            case enum.Enum():
                return plain(value.value, key, depth + 1)
            case None | bool():
                return value
            case str() if value.isascii():
                return str.__str__(value)
            case str():  # JSON joins the two halves of a surrogate pair.
                return value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            case int() if -(2**63) <= value < 2**63:
                return int(value)
            case float() | Decimal() if math.isfinite(value):
                return float(value)
            case datetime.datetime() if value.tzinfo:  # In one zone, the strings sort like the moments.
                return value.astimezone(datetime.UTC).isoformat()
            case datetime.date() | datetime.time() if value == value:  # pandas' missing date isn't itself.
                return value.isoformat()
            case np.datetime64() if not np.isnat(value):
                has_time = "T" in str(value)
                moment = value.astype("M8[us]") if has_time else value
                return plain(moment.item(), key, depth)
            case np.ndarray() if value.ndim:
                return [plain(item, key, depth + 1) for item in value]
            case np.ndarray() | np.number() | np.bool_() if not isinstance(value.item(), np.generic):
                return plain(value.item(), key, depth)
            case os.PathLike():
                return os.fsdecode(value)
            case uuid.UUID():
                return str(value)
            case list() | tuple():
                return [plain(item, key, depth + 1) for item in value]
            case Mapping() if all(isinstance(name, str) for name in value):
                return {plain(name, key, depth): plain(item, name, depth + 1) for name, item in value.items()}
            case Mapping():
                raise InputError(f"the keys {list(value)!r:.60} must all be strings.")
        shown = "an integer over 64 bits" if isinstance(value, int) else f"{value!r:.60}"
        raise InputError(f"{key or 'a value'} holds {shown}, which can't be stored. Use a string, or None.")

    return plain(value, "", 0)
