"""Reads many records without holding them all."""

from collections.abc import Iterator
from typing import Any

from cince_index import Index, Record

_RECORDS_PER_PAGE = 1000


def scan(index: Index, filter: dict[str, Any] | None = None) -> Iterator[Record]:
    after = ""
    while True:
        page = index.page(after=after, limit=_RECORDS_PER_PAGE, filter=filter)
        yield from page
        if len(page) < _RECORDS_PER_PAGE:
            return
        after = page[-1].id
