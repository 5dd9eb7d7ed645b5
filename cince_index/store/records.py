"""Records and hits, and the checks on what a caller asks to store."""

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

MAX_ID_CHARACTERS = 8_192
MAX_METADATA_BYTES = 1_000_000
MAX_METADATA_DEPTH = 32

Metadata = Mapping[str, Any]


@dataclass(frozen=True)
class Record:
    id: str
    text: str
    metadata: dict[str, Any]


@dataclass(frozen=True)
class Hit(Record):
    """A record and its score: 1 is the closest, and an unrelated text scores about 0.5."""

    score: float


def checked_records(
    texts: Iterable[str],
    ids: Iterable[str | None] | None,
    metadatas: Iterable[Metadata | None] | None,
    new_id: Callable[[int], str],
) -> Iterator[Record]:
    """Join the three columns, lazily. `new_id(position)` names a record that has no id."""
    end: Any = object()
    columns = {"ids": ids, "metadatas": metadatas}
    given = {name: items(column, name) for name, column in columns.items() if column is not None}
    for at, row in enumerate(zip_longest(checked_texts(texts), *given.values(), fillvalue=end)):
        cells = dict(zip(["texts", *given], row, strict=True))
        if ended := [name for name, cell in cells.items() if cell is end]:
            raise InputError(
                f"`{ended[0]}` ends after {at} items, but {' and '.join(cells)} must be equally long."
            )
        id = new_id(at) if cells.get("ids") is None else checked_id(cells["ids"])
        yield Record(id, cells["texts"], _checked_metadata(cells.get("metadatas"), id))


def checked_id(id: object) -> str:
    if isinstance(id, uuid.UUID):
        return str(id)
    if not isinstance(id, str) or not 0 < len(id) <= MAX_ID_CHARACTERS:
        raise InputError(f"Bad id {id!r:.60}: an id is a string of 1 to {MAX_ID_CHARACTERS:,} characters.")
    return str.__str__(id)


def _checked_metadata(metadata: object, id: str) -> dict[str, Any]:
    if metadata is None:
        return {}
    try:
        if not isinstance(metadata, Mapping):
            raise InputError(f"it is a {type(metadata).__name__}; pass a dict.")
        plain: dict[str, Any] = plain_value(metadata, MAX_METADATA_BYTES)
        if len(json.dumps(plain)) > MAX_METADATA_BYTES:
            raise InputError(f"it is over the limit of {MAX_METADATA_BYTES:,} bytes as JSON.")
    except InputError as error:
        raise InputError(f"Bad metadata for record {id!r:.60}: {error}") from None
    return plain


def plain_value(value: object, most: int) -> Any:
    """A copy in JSON's types. Dates become ISO strings, and paths, UUIDs and NumPy values the obvious."""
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
            case str():
                return str.__str__(value)
            case int() if -(2**63) <= value < 2**63:
                return int(value)
            case float() | Decimal() if math.isfinite(value):
                return float(value)
            case datetime.datetime() if value.tzinfo:  # In one zone, the strings sort like the moments.
                return value.astimezone(datetime.UTC).isoformat()
            case datetime.date() | datetime.time() if value == value:  # pandas' missing date isn't itself.
                return value.isoformat()
            case np.datetime64() if not np.isnat(value):
                return plain(value.astype("M8[us]").item() if "T" in str(value) else value.item(), key, depth)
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
