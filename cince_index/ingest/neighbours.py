"""Finds the passages that stand around one in its document."""

from cince_index.errors import InputError
from cince_index.store import listing
from cince_index.store.filters.parsing import Filter, parse_filter
from cince_index.store.records import MAX_COUNT, Record
from cince_index.store.store import Store


def passages_around(store: Store, id: str, count: int, filter: Filter | None) -> list[Record]:
    found = listing.get(store, [id], parse_filter(filter))
    if not found:
        raise InputError(f"There is no record {id!r:.100}{' that passes the filter' if filter else ''}.")
    metadata = found[0].metadata
    number = metadata.get("passage")
    if not count or not isinstance(number, int) or "source" not in metadata:
        return found
    nearby = {
        "source": {"$eq": metadata["source"]},
        "document": {"$eq": metadata["document"]} if "document" in metadata else {"$exists": False},
        "passage": {"$gte": number - count, "$lte": number + count, "$ne": number},
    }
    others = listing.page(
        store, "", MAX_COUNT, parse_filter({"$and": [nearby, filter]} if filter else nearby)
    )
    return sorted([*found, *others], key=lambda record: record.metadata["passage"])
