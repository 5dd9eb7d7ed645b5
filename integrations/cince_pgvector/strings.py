"""Refuses the strings that Python can hold and PostgreSQL can't."""

import re
from typing import Any

from cince_index import InputError, Record

MAX_ID_BYTES = 2_600  # A B-tree's entry must fit in a third of a page.

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def require_storable(value: Any, name: str) -> None:
    """Look at every string in a JSON value, keys included. `name` starts the message."""
    if isinstance(value, dict):
        require_storable([*value, *value.values()], name)
    elif isinstance(value, list):
        for item in value:
            require_storable(item, name)
    elif isinstance(value, str) and (found := _UNSTORABLE.search(value)):
        kind = "a NUL" if found[0] == "\0" else "a lone surrogate"
        raise InputError(f"{name} holds {kind} ({found[0]!r}), which PostgreSQL can't store. Remove it.")


def require_storable_record(record: Record) -> None:
    name = f"record {record.id!r:.60}"
    require_storable(record.id, f"The id of {name}")
    require_storable(record.text, f"The text of {name}")
    require_storable(record.metadata, f"The metadata of {name}")
    if len(record.id.encode()) > MAX_ID_BYTES:
        raise InputError(
            f"The id of {name} is over PostgreSQL's limit of {MAX_ID_BYTES:,} bytes. Shorten it."
        )
