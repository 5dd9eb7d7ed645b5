"""Defines what a filter is made of.

A condition can find its rows in the `fields` table, and it can test one record. The test needs nothing but
the record, so it notices if damage to that table has let a wrong one through.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import Any, Protocol

import numpy as np

from cince_index.arrays import Mask
from cince_index.store.filters.fields import STRING, Fields, Key, StoredValue, stored_values
from cince_index.store.records import Record

_VALUES_PER_QUERY = 10_000  # SQLite takes at most 32,766 parameters.
_COMPARISONS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "$gt": ("value > ?", operator.gt),
    "$gte": ("value >= ?", operator.ge),
    "$lt": ("value < ?", operator.lt),
    "$lte": ("value <= ?", operator.le),
    "$contains": ("instr(value, ?)", operator.contains),
}


class Condition(Protocol):
    """Two conditions with the same `repr` are the same."""

    def rows(self, fields: Fields) -> Mask:
        """Return a flag for each row number. The flags of deleted rows mean nothing."""

    def passes(self, record: Record) -> bool: ...


@dataclass(frozen=True)
class Present:
    key: Key

    def rows(self, fields: Fields) -> Mask:
        return fields.having(self.key)

    def passes(self, record: Record) -> bool:
        return self.key is None or self.key in record.metadata


@dataclass(frozen=True)
class Among:
    key: Key
    operands: frozenset[StoredValue]

    def rows(self, fields: Fields) -> Mask:
        mask = fields.where(self.key, "FALSE")
        for kind, group in groupby(sorted(self.operands), key=lambda operand: operand.kind):
            values = [operand.value for operand in group]
            for start in range(0, len(values), _VALUES_PER_QUERY):
                batch = values[start : start + _VALUES_PER_QUERY]
                placeholders = ",".join("?" * len(batch))
                mask |= fields.where(self.key, f"kind = ? AND value IN ({placeholders})", kind, *batch)
        return mask

    def passes(self, record: Record) -> bool:
        return not self.operands.isdisjoint(_values(record, self.key))


@dataclass(frozen=True)
class Compared:
    """Compares a field with an operand of its own kind: by order, or for a substring."""

    key: Key
    comparison: str
    operand: StoredValue

    def rows(self, fields: Fields) -> Mask:
        sql, _ = _COMPARISONS[self.comparison]
        return fields.where(self.key, f"kind = ? AND {sql}", *self.operand)

    def passes(self, record: Record) -> bool:
        _, compare = _COMPARISONS[self.comparison]
        kind, operand = self.operand
        return any(
            field.kind == kind and compare(field.value, operand) for field in _values(record, self.key)
        )


@dataclass(frozen=True)
class AllOf:
    parts: list[Condition]

    def rows(self, fields: Fields) -> Mask:
        return reduce(np.logical_and, (part.rows(fields) for part in self.parts))

    def passes(self, record: Record) -> bool:
        return all(part.passes(record) for part in self.parts)


@dataclass(frozen=True)
class AnyOf:
    parts: list[Condition]

    def rows(self, fields: Fields) -> Mask:
        return reduce(np.logical_or, (part.rows(fields) for part in self.parts))

    def passes(self, record: Record) -> bool:
        return any(part.passes(record) for part in self.parts)


@dataclass(frozen=True)
class Not:
    part: Condition

    def rows(self, fields: Fields) -> Mask:
        return ~self.part.rows(fields)

    def passes(self, record: Record) -> bool:
        return not self.part.passes(record)


def containing(key: Key, operand: StoredValue) -> Condition:
    """Match a list that has the item, or a string that has the substring."""
    in_a_list = Among(key, frozenset([operand.in_a_list()]))
    if operand.kind != STRING:
        return in_a_list
    return AnyOf([in_a_list, Compared(key, "$contains", operand)])


def _values(record: Record, key: Key) -> set[StoredValue]:
    if key is None:
        return stored_values(record.id)
    return stored_values(record.metadata[key]) if key in record.metadata else set()
