"""Translates a filter into SQL. Keys and values are always bound parameters."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from psycopg.sql import SQL

from cince_index import Clause, InputError, checked_ids, filter_clause
from cince_pgvector.strings import require_storable

Filter = Mapping[str, Any]

_MOST_LOOKUPS = 100  # For a longer list, a hash of its values is quicker than the GIN index.
_MOST_PARAMETERS = 65_000  # The protocol takes 65,535, and a search needs a few of its own.


class Where:
    """Holds the condition that a row passes a filter, and has one of the `ids` if those are given.

    No part of it is ever NULL, so NOT lets a missing field through as it does in `Index`.
    """

    def __init__(self, filter: Filter | None, ids: Iterable[str] | None = None) -> None:
        self.parameters: dict[str, Any] = {}
        clause = filter_clause(filter)
        self.has_filter = clause is not None
        conditions = [self._condition(clause)] if clause else []
        if ids is not None:
            wanted = checked_ids(ids)
            for id in wanted:
                require_storable(id, f"The id {id!r:.60}")
            conditions.append(self._on_id("in", wanted))
        if len(self.parameters) > _MOST_PARAMETERS:
            raise InputError("Bad filter: it has too many conditions for PostgreSQL. Join some with $in.")
        self.sql = SQL(" AND ".join(conditions) or "TRUE")

    def _condition(self, clause: Clause) -> str:
        operator, key, operands = clause
        if operator == "not":
            return f"(NOT {self._condition(operands[0])})"
        if operator in ("and", "or"):
            return f"({f' {operator} '.join(map(self._condition, operands))})"
        require_storable([key, operands], f"The filter on {'$id' if key is None else key!r:.60}")
        if key is None:
            return self._on_id(operator, operands)
        if operator == "exists":
            return f"(fields ? {self._bound(key, 'text')})"
        if operator in ("in", "has_item"):
            return self._among(key, operands, as_items=operator == "has_item")
        return self._compared(key, operator, operands[0])

    def _on_id(self, operator: str, operands: list[str]) -> str:
        if operator == "exists":
            return "TRUE"
        if operator == "has_item":
            return "FALSE"
        if operator == "in":
            return f"(id = ANY({self._bound(operands, 'text[]')}))"
        return self._compared_text("id", operator, operands[0])

    def _among(self, key: str, values: list[Any], *, as_items: bool) -> str:
        # Containment can use the GIN index, but for a list or a dict it is looser than equality.
        if len(values) <= _MOST_LOOKUPS and not any(isinstance(value, list | dict) for value in values):
            patterns = [json.dumps({key: [value] if as_items else value}) for value in values]
            return f"(fields @> ANY({self._bound(patterns, 'jsonb[]')}))"
        field = f"(fields -> {self._bound(key, 'text')})"
        equals_one = f"= ANY({self._bound([json.dumps(value) for value in values], 'jsonb[]')})"
        if as_items:
            has_item = f"EXISTS (SELECT FROM jsonb_array_elements({field}) AS item WHERE item {equals_one})"
            return _if_type(field, "array", has_item)
        return f"coalesce({field} {equals_one}, FALSE)"

    def _compared(self, key: str, operator: str, operand: str | float) -> str:
        field = f"(fields -> {self._bound(key, 'text')})"
        if isinstance(operand, str):
            return _if_type(field, "string", self._compared_text(f"({field} ->> 0)", operator, operand))
        return _if_type(field, "number", f"{field} {operator} {self._bound(json.dumps(operand), 'jsonb')}")

    def _compared_text(self, text: str, operator: str, operand: str) -> str:
        if operator == "has_substring":
            return f"(strpos({text}, {self._bound(operand, 'text')}) > 0)"
        return f'({text} COLLATE "C" {operator} {self._bound(operand, "text")})'

    def _bound(self, value: object, sql_type: str) -> str:
        name = f"filter_{len(self.parameters)}"
        self.parameters[name] = value
        return f"%({name})s::{sql_type}"


def _if_type(field: str, json_type: str, condition: str) -> str:
    return f"(CASE WHEN jsonb_typeof({field}) = '{json_type}' THEN {condition} ELSE FALSE END)"
