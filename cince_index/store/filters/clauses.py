"""Describes a checked filter in plain values, for another store to translate."""

import json
from typing import Any, NamedTuple

from cince_index.store.filters.conditions import AllOf, Among, AnyOf, Compared, Condition, Not, Present
from cince_index.store.filters.fields import IN_LIST, NUMBER, STRING, StoredValue, comparable_value
from cince_index.store.filters.parsing import Filter, parse_filter
from cince_index.texts import from_bytes


class Clause(NamedTuple):
    """A clause is one step of a filter. It is true or false for a record, and false if its field is missing.

    Attributes:
        operator: "and", "or" and "not" join other clauses. "exists" asks for the field. "in" asks that it
            equals an operand, and "has_item" that it is a list with an item that does. "has_substring", ">",
            ">=", "<" and "<=" compare a string with a string, by code points, or a number with a number.
        key: The field's key in the metadata. It is None for the record's id, and where clauses are joined.
        operands: The clauses that are joined, or values as `comparable_value` gives them.
    """

    operator: str
    key: str | None
    operands: list[Any]


_COMPARISONS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<=", "$contains": "has_substring"}


def filter_clause(filter: Filter | None) -> Clause | None:
    """Check a filter as `Index` does, and reduce it to a few operators. This is for other stores.

    Args:
        filter: As for `Index.search`.

    Returns:
        The filter's outermost clause, or None if the filter is empty or None.

    Raises:
        InputError: The filter is malformed or past a limit.
    """
    condition = parse_filter(filter)
    return None if condition is None else _clause(condition)


def _clause(condition: Condition) -> Clause:
    match condition:
        case AllOf(parts):
            return Clause("and", None, [_clause(part) for part in parts])
        case AnyOf(parts):
            return Clause("or", None, [_clause(part) for part in parts])
        case Not(part):
            return Clause("not", None, [_clause(part)])
        case Present(key):
            return Clause("exists", key, [])
        case Compared(key, comparison, operand):
            return Clause(_COMPARISONS[comparison], key, [_plain(operand)])
        case Among(key, operands):
            are_items = any(operand.kind >= IN_LIST for operand in operands)  # All are, or none.
            return Clause("has_item" if are_items else "in", key, [_plain(one) for one in sorted(operands)])
    raise TypeError(f"{condition!r} has no clause.")


def _plain(stored: StoredValue) -> Any:
    kind = stored.kind % IN_LIST
    if kind == NUMBER:
        return comparable_value(stored.value)
    if kind == STRING:
        return from_bytes(stored.value)
    return json.loads(stored.value)
