"""Keeps only the best record of each group."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import Any

from cince_index.errors import InputError
from cince_index.search.options import GroupBy
from cince_index.search.ranking import Match, Ranking
from cince_index.store.filters.conditions import Among
from cince_index.store.filters.fields import stored_value
from cince_index.store.records import Record
from cince_index.store.store import Reader

_RECORDS_PER_READ = 32


def best_of_each_group(ranking: Ranking, reader: Reader, group_by: GroupBy) -> Iterator[Match]:
    """Yield the first match of each group, reading as far down the ranking as that takes."""
    seen: set[Any] = set()
    for matches in ranking.rounds():
        seen_before = seen.copy()
        yield from first_of_each_group(matches, reader, group_by, seen)
        if isinstance(group_by, str):
            # Without this, a search among a few large groups would read every record.
            with reader.tables.decoding():
                ranking.exclude(Among(group_by, frozenset(seen - seen_before)).rows(reader.tables.fields()))


def first_of_each_group(
    matches: Iterable[Match], reader: Reader, group_by: GroupBy, seen: set[Hashable]
) -> Iterator[Match]:
    """Yield each match whose group is not in `seen`, and add its group there."""
    for match, record in _with_records(iter(matches), reader):
        group = _group_of(record, group_by)
        if group is None:  # Such a record is a group of its own.
            yield match
        elif group not in seen:
            seen.add(group)
            yield match


def _group_of(record: Record, group_by: GroupBy) -> Hashable:
    if not isinstance(group_by, str):
        group = group_by(record)
        if not isinstance(group, Hashable):
            raise InputError(f"group_by returned a {type(group).__name__}. Return a string, number or tuple.")
        return group
    value = record.metadata.get(group_by)
    return None if value is None else stored_value(value)


def _with_records(matches: Iterator[Match], reader: Reader) -> Iterator[tuple[Match, Record]]:
    while batch := list(islice(matches, _RECORDS_PER_READ)):
        yield from zip(batch, reader.records(match.row for match in batch), strict=True)
