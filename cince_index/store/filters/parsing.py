"""Checks a user's filter, and turns it into a `Condition`."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np

from cince_index.errors import InputError
from cince_index.store.filters.conditions import (
    AllOf,
    Among,
    AnyOf,
    Compared,
    Condition,
    Not,
    Present,
    containing,
)
from cince_index.store.filters.fields import Key, stored_value
from cince_index.store.records import plain_value

MAX_FILTER_DEPTH = 32
MAX_FILTER_CONDITIONS = 10_000
MAX_OPERAND_BYTES = 20_000_000

Filter = Mapping[str, Any]

_ID = "$id"
_OPPOSITES = {"$ne": "$eq", "$neq": "$eq", "$nin": "$in", "$not_contains": "$contains"}
_OPERATORS = ["$eq", "$in", "$contains", "$exists", "$gt", "$gte", "$lt", "$lte", *_OPPOSITES]


def parse_filter(filter: Filter | None) -> Condition | None:
    """Check a filter in full before anything is done with it. None stands for no condition."""
    if filter is None or (isinstance(filter, Mapping) and not filter):
        return None
    try:
        return _parse(filter, depth=1, counter=count(1))
    except InputError as error:
        raise InputError(f"Bad filter: {error}") from None


def _parse(filter: object, depth: int, counter: Iterator[int]) -> Condition:
    if not isinstance(filter, Mapping) or not filter:
        raise InputError(f'expected a dict of conditions such as {{"year": 2020}}, not {filter!r:.60}.')
    parts: list[Condition] = []
    for key, value in filter.items():
        if depth > MAX_FILTER_DEPTH or next(counter) > MAX_FILTER_CONDITIONS:
            raise InputError(
                f"it is over the limit of {MAX_FILTER_DEPTH} levels or {MAX_FILTER_CONDITIONS:,} conditions."
            )
        if key in ("$and", "$or"):
            if not isinstance(value, list | tuple) or not value:
                raise InputError(f"{key} takes a list of one or more filters.")
            branches = [_parse(branch, depth + 1, counter) for branch in value]
            parts.append(AllOf(branches) if key == "$and" else AnyOf(branches))
        elif key == "$not":
            parts.append(Not(_parse(value, depth + 1, counter)))
        elif isinstance(key, str) and (key == _ID or not key.startswith("$")):
            parts += _conditions_on(key, value)
        else:
            raise InputError(
                f"unknown operator {key!r:.60}. Here, use a field's name, $id, $and, $or or $not."
            )
    return parts[0] if len(parts) == 1 else AllOf(parts)


def _conditions_on(name: str, value: object) -> list[Condition]:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return [_condition(name, "$in", value)]
    if not isinstance(value, Mapping):
        return [_condition(name, "$eq", value)]
    if not value:
        raise InputError(f"the condition on {name!r:.60} is empty.")
    return [_condition(name, operator, operand) for operator, operand in value.items()]


def _condition(name: str, operator: str, operand: object) -> Condition:
    if operator not in _OPERATORS:
        raise InputError(f"unknown operator {operator!r:.60} on {name!r:.60}. Use {', '.join(_OPERATORS)}.")
    key: Key = None if name == _ID else name
    if operator in _OPPOSITES:
        return AllOf([Present(key), Not(_condition(name, _OPPOSITES[operator], operand))])

    def refusal(rule: str) -> InputError:
        return InputError(f"{rule}, but {name!r:.60} was given {operand!r:.60}.")

    value = plain_value(list(operand) if isinstance(operand, set | frozenset) else operand, MAX_OPERAND_BYTES)
    if operator == "$exists":
        if not isinstance(value, bool):
            raise refusal("$exists takes true or false")
        return Present(key) if value else Not(Present(key))
    if operator == "$in" and not isinstance(value, list):
        raise refusal("$in and $nin take a list")
    values = value if operator == "$in" else [value]
    if key is None and not all(isinstance(id, str) for id in values):
        raise refusal("an id is a string")
    if operator in ("$eq", "$in"):
        return Among(key, frozenset(map(stored_value, values)))
    if operator == "$contains":
        return containing(key, stored_value(value))
    if not isinstance(value, int | float | str):
        raise refusal(f"{operator} takes a number, string or date")
    return Compared(key, operator, stored_value(value))
