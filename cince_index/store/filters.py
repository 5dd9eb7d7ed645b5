"""Metadata filters. Each condition is a look-up in the `fields` table; keys and values are always bound."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from itertools import groupby, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cince_index.errors import InputError
from cince_index.store.records import plain_value
from cince_index.texts import to_bytes

MAX_FILTER_DEPTH = 32
MAX_FILTER_CONDITIONS = 10_000
MAX_OPERAND_BYTES = 20_000_000

Filter = Mapping[str, Any]
Mask = NDArray[np.bool_]
Lookup = Callable[..., Mask]  # (SQL condition, *parameters) -> the rows that have such a field
Matcher = Callable[[Lookup], Mask]

_NUMBER, _STRING, _OTHER = 0, 1, 2
_IN_LIST = 3  # Added to the kind of a list's item.
_ORDERINGS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_OPPOSITES = {"$ne": "$eq", "$neq": "$eq", "$nin": "$in", "$not_contains": "$contains"}
_OPERATORS = ["$eq", "$in", "$contains", *_ORDERINGS, *_OPPOSITES]


def field_entries(metadata: dict[str, Any]) -> Iterator[tuple[bytes, int, Any]]:
    """The (key, kind, value) entries under which a record can be found."""
    for key, value in metadata.items():
        yield to_bytes(key), *_entry(value)
        if isinstance(value, list):
            for kind, item in set(map(_entry, value)):
                yield to_bytes(key), kind + _IN_LIST, item


def compile_filter(filter: Filter | None) -> Matcher | None:
    """Check a filter in full before anything is done with it. None stands for no condition."""
    if filter is None or (isinstance(filter, Mapping) and not filter):
        return None
    try:
        return _compile(filter, 1, repeat(True, MAX_FILTER_CONDITIONS))
    except InputError as error:
        raise InputError(f"Bad filter: {error}") from None


def matching(matcher: Matcher, connection: sqlite3.Connection, row_count: int) -> Mask:
    """A flag per row number. The flags of deleted rows mean nothing."""

    def lookup(condition: str, *parameters: object) -> Mask:
        query = f"SELECT coalesce(group_concat(row), '') FROM fields WHERE key = ? AND {condition}"
        mask = np.zeros(row_count, dtype=bool)
        mask[np.fromstring(connection.execute(query, parameters).fetchone()[0], np.int64, sep=",")] = True
        return mask

    return matcher(lookup)


def _compile(filter: object, depth: int, budget: Iterator[bool]) -> Matcher:
    if not isinstance(filter, Mapping) or not filter:
        raise InputError(f'expected a dict of conditions such as {{"year": 2020}}, not {filter!r:.60}.')
    parts: list[Matcher] = []
    for key, value in filter.items():
        if depth > MAX_FILTER_DEPTH or not next(budget, False):
            raise InputError(
                f"it is over the limit of {MAX_FILTER_DEPTH} levels or {MAX_FILTER_CONDITIONS:,} conditions."
            )
        if key in ("$and", "$or"):
            if not isinstance(value, list | tuple) or not value:
                raise InputError(f"{key} takes a list of one or more filters.")
            branches = [_compile(branch, depth + 1, budget) for branch in value]
            parts.append(partial(_joined, np.logical_and if key == "$and" else np.logical_or, branches))
        elif key == "$not":
            parts.append(partial(_negated, _compile(value, depth + 1, budget)))
        elif not isinstance(key, str) or key.startswith("$"):
            raise InputError(f"unknown operator {key!r:.60}. Here, use a field's name, $and, $or or $not.")
        elif not isinstance(value, Mapping):
            is_choice = isinstance(value, list | tuple | set | frozenset | np.ndarray)
            parts.append(_condition(key, "$in" if is_choice else "$eq", value))
        elif value:
            parts += [_condition(key, operator, operand) for operator, operand in value.items()]
        else:
            raise InputError(f"the condition on {key!r:.60} is empty.")
    return partial(_joined, np.logical_and, parts)


def _joined(join: np.ufunc, parts: list[Matcher], lookup: Lookup) -> Mask:
    return reduce(join, (part(lookup) for part in parts))


def _negated(part: Matcher, lookup: Lookup) -> Mask:
    return ~part(lookup)


def _condition(field: str, operator: str, operand: object) -> Matcher:
    if operator not in _OPERATORS:
        raise InputError(f"unknown operator {operator!r:.60} on {field!r:.60}. Use {', '.join(_OPERATORS)}.")
    key = to_bytes(field)
    if operator in _OPPOSITES:
        opposite = _condition(field, _OPPOSITES[operator], operand)
        return lambda lookup: lookup("kind < ?", key, _IN_LIST) & ~opposite(lookup)
    value = plain_value(list(operand) if isinstance(operand, set | frozenset) else operand, MAX_OPERAND_BYTES)
    if operator == "$in":
        if not isinstance(value, list):
            raise InputError(f"$in and $nin take a list, but {field!r:.60} was given {operand!r:.60}.")
        return partial(_among, key, sorted(map(_entry, value)))
    kind, stored = _entry(value)
    if operator == "$eq":
        return partial(_among, key, [(kind, stored)])
    if operator == "$contains":
        return partial(_containing, key, kind, stored)
    if kind == _OTHER:
        raise InputError(
            f"{operator} takes a number, string or date, but {field!r:.60} was given {value!r:.60}."
        )
    return lambda lookup: lookup(f"kind = ? AND value {_ORDERINGS[operator]} ?", key, kind, stored)


def _among(key: bytes, entries: list[tuple[int, Any]], lookup: Lookup) -> Mask:
    mask = lookup("0", key)
    for kind, group in groupby(entries, key=lambda entry: entry[0]):
        values = [value for _, value in group]
        for start in range(0, len(values), 10_000):  # SQLite takes at most 32,766 parameters.
            some = values[start : start + 10_000]
            mask |= lookup(f"kind = ? AND value IN ({','.join('?' * len(some))})", key, kind, *some)
    return mask


def _containing(key: bytes, kind: int, value: Any, lookup: Lookup) -> Mask:
    mask = _among(key, [(kind + _IN_LIST, value)], lookup)
    if kind == _STRING:
        mask |= lookup("kind = ? AND instr(value, ?)", key, kind, value)
    return mask


def _entry(value: Any) -> tuple[int, Any]:
    if isinstance(value, int | float):
        return _NUMBER, value
    if isinstance(value, str):
        return _STRING, to_bytes(value)
    return _OTHER, json.dumps(_canonical(value), sort_keys=True).encode()


def _canonical(value: Any) -> Any:
    """One spelling for values that Python holds equal, such as [1], [1.0] and [True]."""
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    return int(value) if isinstance(value, int | float) and value == int(value) else value
