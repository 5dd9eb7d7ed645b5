"""Adds, updates and deletes records. Each call is one transaction."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from cince_index.arrays import checked_unit_vectors
from cince_index.encoders.encoded import NO_PARTS, Encoded, TextViews
from cince_index.errors import InputError
from cince_index.keywords.terms import NO_TERMS
from cince_index.model.model import CinceModel
from cince_index.store import refit
from cince_index.store.filters.conditions import AllOf, Condition
from cince_index.store.filters.parsing import Filter, parse_filter
from cince_index.store.filters.selection import Filtered
from cince_index.store.records import Metadata, Record, checked_ids, checked_metadata
from cince_index.store.store import Store
from cince_index.store.tables import Tables, in_batches
from cince_index.texts import checked_texts

# Writes records in a transaction. Sync has its own, which chooses their ids and leaves out unchanged ones.
Upsert = Callable[[Tables, Sequence[Any], Encoded], None]
OnDuplicate = Literal["replace", "skip", "fail"]


def add(
    store: Store, records: Sequence[Record], vectors: ArrayLike | None = None, upsert: Upsert = Tables.upsert
) -> None:
    if not records:
        return
    model = store.last_seen_model
    if vectors is None:
        encoded = encode(store, model, [record.text for record in records])
    else:
        encoded = _given_vectors(model, vectors, len(records))
    with store.tables() as tables:
        is_refitting = not store.is_pinned and refit.refit_is_due(tables, records)
    queries = refit.stand_in_queries(store, model.encoders, records) if is_refitting else None
    with store.writing() as tables:
        is_refitting = is_refitting and refit.refit_is_due(tables, records)  # It may be pinned by now.
        upsert(tables, records, by_current_rules(store.model(tables), records, encoded, model))
        if queries and is_refitting:
            refit.refit(store, tables, store.model(tables).dim, queries)
    if is_refitting:
        refit.clean_up(store, purge=True)


def add_within(
    store: Store,
    records: Sequence[Record],
    vectors: ArrayLike | None,
    wall: Condition | None,
    on_duplicate: OnDuplicate = "replace",
) -> list[str]:
    """Add records only if they, and those that they replace, pass a condition. Return the ids written."""
    written: list[str] = []

    def upsert(tables: Tables, records: Sequence[Record], encoded: Encoded) -> None:
        if on_duplicate != "replace":
            positions = _new_positions(tables, records, on_duplicate)
            records = [records[position] for position in positions]
            encoded = encoded.take(positions)
        if wall:
            replaced = tables.records(tables.rows_of(record.id for record in records).values())
            for record in filterfalse(wall.passes, replaced):
                raise InputError(f"The id {record.id!r:.60} belongs to a record outside the filter.")
        if records:
            tables.upsert(records, encoded)
        written.extend(record.id for record in records)

    if on_duplicate not in get_args(OnDuplicate):
        raise InputError(f'on_duplicate must be "replace", "skip" or "fail", not {on_duplicate!r:.60}.')
    for record in records:
        _require_within(wall, record)
    if on_duplicate != "replace" and vectors is None:
        with store.tables() as tables:  # This only saves encoding. The check that counts is in the write.
            records = [records[position] for position in _new_positions(tables, records, on_duplicate)]
    add(store, records, vectors, upsert)
    return written


def delete(store: Store, ids: Iterable[str] | None, filter: Filter | None) -> int:
    with _chosen(store, ids, filter, "delete") as (filtered, rows):
        if filtered.condition:
            for batch in in_batches(rows):
                filtered.records(batch)  # Damage must not delete a record that the filter leaves out.
        return filtered.tables.delete(rows)


def update(
    store: Store,
    ids: Iterable[str] | None,
    filter: Filter | None,
    metadata: Metadata | None,
    remove: Iterable[str],
    within: Filter | None,
) -> int:
    """Store each record again with its new metadata, and with what the encoders once made of it."""
    changes = checked_metadata(metadata)
    wall = parse_filter(within)
    removed_keys = set(checked_texts(remove, "remove"))
    if not (changes or removed_keys):
        raise InputError("Say what to change, with `metadata` or `remove`.")
    if both := removed_keys & changes.keys():
        raise InputError(f"The key {min(both)!r:.60} is both set and removed. Choose one.")

    def updated(record: Record) -> Record:
        kept = {key: value for key, value in record.metadata.items() if key not in removed_keys}
        return replace(record, metadata=checked_metadata(kept | changes, record.id))

    with _chosen(store, ids, filter, "update", wall) as (filtered, rows):
        for batch in in_batches(rows):
            changed = {}
            for row, old in zip(batch, filtered.records(batch), strict=True):
                new = updated(old)
                _require_within(wall, new)
                if repr(new.metadata) != repr(old.metadata):  # To `==`, 1 and True are the same.
                    changed[row] = new
            if changed:
                filtered.tables.upsert([*changed.values()], filtered.tables.encoded(changed, with_parts=True))
        return len(rows)


def encode(
    store: Store, model: CinceModel, texts: Sequence[str], known: dict[str, TextViews] | None = None
) -> Encoded:
    """Encode documents, apart from those whose views are stored or `known`."""
    with store.tables() as tables:
        stored = tables.known_views(set(texts)) if tables.last_write().size else {}
    return model.run_encoders(texts, stored | (known or {}))


def by_current_rules(
    current: CinceModel, records: Sequence[Record], encoded: Encoded, encoded_by: CinceModel
) -> Encoded:
    """Return `encoded`, or encode the records again if a refit has changed the rules since."""
    if current.encoders.rules == encoded_by.encoders.rules:
        return encoded
    return current.run_encoders([record.text for record in records])


@contextmanager
def _chosen(
    store: Store, ids: Iterable[str] | None, filter: Filter | None, verb: str, wall: Condition | None = None
) -> Iterator[tuple[Filtered, list[int]]]:
    """Begin a write, and yield the rows that have one of the ids and pass the filter and the wall."""
    condition = parse_filter(filter)
    wanted_ids = None if ids is None else checked_ids(ids)
    if condition is None and (ids is None or filter is not None):
        raise InputError(f"Say what to {verb}, with ids or a filter that isn't empty.")
    if wall:
        condition = AllOf([wall, condition]) if condition else wall
    selector = store.selector(condition)
    with store.writing() as tables:
        filtered = selector.filtered(tables)
        if wanted_ids is None:
            yield filtered, np.flatnonzero(filtered.selection.mask).tolist()
        else:
            yield filtered, filtered.rows_of(wanted_ids)


def _new_positions(tables: Tables, records: Sequence[Record], on_duplicate: OnDuplicate) -> list[int]:
    """Return the positions of the records whose ids are neither stored nor earlier among them."""
    taken = set(tables.rows_of(record.id for record in records))
    positions = []
    for position, record in enumerate(records):
        if record.id not in taken:
            taken.add(record.id)
            positions.append(position)
        elif on_duplicate == "fail":
            raise InputError(
                f"The id {record.id!r:.60} is taken. Use another, or skip or replace duplicates."
            )
    return positions


def _require_within(wall: Condition | None, record: Record) -> None:
    if wall and not wall.passes(record):
        raise InputError(
            f"The record {record.id!r:.60} would be outside the filter that it must stay within."
        )


def _given_vectors(model: CinceModel, vectors: ArrayLike, count: int) -> Encoded:
    if not model.is_passthrough:
        raise InputError("`vectors` needs a pass-through model: a fitted one keeps each encoder's vectors.")
    return Encoded(checked_unit_vectors(vectors, count, model.dim), [NO_TERMS] * count, [NO_PARTS] * count)
