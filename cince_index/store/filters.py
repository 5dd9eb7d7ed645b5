"""Checks a filter, and compiles it to look-ups in the `fields` table."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import count
from typing import Any

import numpy as np

from cince_index.errors import InputError
from cince_index.store import fields
from cince_index.store.fields import Matcher, stored_value
from cince_index.store.records import plain_value

MAX_FILTER_DEPTH = 32
MAX_FILTER_CONDITIONS = 10_000
MAX_OPERAND_BYTES = 20_000_000

Filter = Mapping[str, Any]

_JOINS = {"$and": np.logical_and, "$or": np.logical_or}
_ORDERINGS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_OPPOSITES = {"$ne": "$eq", "$neq": "$eq", "$nin": "$in", "$not_contains": "$contains"}
_OPERATORS = ["$eq", "$in", "$contains", *_ORDERINGS, *_OPPOSITES]


def compile_filter(filter: Filter | None) -> Matcher | None:
    """Check a filter in full before anything is done with it. None stands for no condition."""
    if filter is None or (isinstance(filter, Mapping) and not filter):
        return None
    try:
        return _compile(filter, depth=1, counter=count(1))
    except InputError as error:
        raise InputError(f"Bad filter: {error}") from None


def _compile(filter: object, depth: int, counter: Iterator[int]) -> Matcher:
    if not isinstance(filter, Mapping) or not filter:
        raise InputError(f'expected a dict of conditions such as {{"year": 2020}}, not {filter!r:.60}.')
    parts: list[Matcher] = []
    for key, value in filter.items():
        if depth > MAX_FILTER_DEPTH or next(counter) > MAX_FILTER_CONDITIONS:
            raise InputError(
                f"it is over the limit of {MAX_FILTER_DEPTH} levels or {MAX_FILTER_CONDITIONS:,} conditions."
            )
        if key in _JOINS:
            if not isinstance(value, list | tuple) or not value:
                raise InputError(f"{key} takes a list of one or more filters.")
            parts.append(_joined(_JOINS[key], [_compile(branch, depth + 1, counter) for branch in value]))
        elif key == "$not":
            parts.append(_negated(_compile(value, depth + 1, counter)))
        elif not isinstance(key, str) or key.startswith("$"):
            raise InputError(f"unknown operator {key!r:.60}. Here, use a field's name, $and, $or or $not.")
        else:
            parts += _conditions_on(key, value)
    return _joined(np.logical_and, parts)


def _conditions_on(key: str, value: object) -> list[Matcher]:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return [_condition(key, "$in", value)]
    if not isinstance(value, Mapping):
        return [_condition(key, "$eq", value)]
    if not value:
        raise InputError(f"the condition on {key!r:.60} is empty.")
    return [_condition(key, operator, operand) for operator, operand in value.items()]


def _condition(key: str, operator: str, operand: object) -> Matcher:
    if operator not in _OPERATORS:
        raise InputError(f"unknown operator {operator!r:.60} on {key!r:.60}. Use {', '.join(_OPERATORS)}.")
    if operator in _OPPOSITES:
        opposite = _condition(key, _OPPOSITES[operator], operand)
        return _joined(np.logical_and, [fields.present(key), _negated(opposite)])
    value = plain_value(list(operand) if isinstance(operand, set | frozenset) else operand, MAX_OPERAND_BYTES)
    if operator == "$in":
        if not isinstance(value, list):
            raise InputError(f"$in and $nin take a list, but {key!r:.60} was given {operand!r:.60}.")
        return fields.among(key, map(stored_value, value))
    if operator == "$eq":
        return fields.compared(key, "=", stored_value(value))
    if operator == "$contains":
        return fields.containing(key, stored_value(value))
    if not isinstance(value, int | float | str):
        raise InputError(
            f"{operator} takes a number, string or date, but {key!r:.60} was given {value!r:.60}."
        )
    return fields.compared(key, _ORDERINGS[operator], stored_value(value))


def _joined(join: np.ufunc, parts: list[Matcher]) -> Matcher:
    return lambda lookup: reduce(join, (part(lookup) for part in parts))


def _negated(part: Matcher) -> Matcher:
    return lambda lookup: ~part(lookup)
