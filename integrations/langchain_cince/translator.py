"""Translates the filters that a language model writes for LangChain's `SelfQueryRetriever`."""

from datetime import date, datetime, timedelta
from typing import Any

from langchain_core.structured_query import (
    Comparator,
    Comparison,
    Operation,
    Operator,
    StructuredQuery,
    Visitor,
)

from cince_index import InputError

Filter = dict[str, Any]

_OPERATORS = {
    Comparator.EQ: "$eq",
    Comparator.NE: "$ne",
    Comparator.GT: "$gt",
    Comparator.GTE: "$gte",
    Comparator.LT: "$lt",
    Comparator.LTE: "$lte",
    Comparator.IN: "$in",
    Comparator.NIN: "$nin",
    Comparator.CONTAIN: "$contains",
}


class CinceTranslator(Visitor):
    """Pass one as a `SelfQueryRetriever`'s `structured_query_translator`, with a `CinceVectorStore`.

    The model's filter is added to any `filter` in the retriever's `search_kwargs`, and never replaces it.
    """

    allowed_operators = tuple(Operator)
    allowed_comparators = tuple(_OPERATORS)

    def visit_structured_query(self, structured_query: StructuredQuery) -> tuple[str, dict[str, Any]]:
        if structured_query.filter is None:
            return structured_query.query, {}
        return structured_query.query, {"query_filter": structured_query.filter.accept(self)}

    def visit_operation(self, operation: Operation) -> Filter:
        parts = [argument.accept(self) for argument in operation.arguments]
        if operation.operator is Operator.NOT:
            return {"$not": {"$or": parts}}
        return {f"${operation.operator.value}": parts}

    def visit_comparison(self, comparison: Comparison) -> Filter:
        if comparison.comparator not in _OPERATORS:
            raise InputError(f"Filters have no `{comparison.comparator.value}`. Use `contain`, or `eq`.")
        operator = _OPERATORS[comparison.comparator]
        key = comparison.attribute
        value = comparison.value
        if operator in ("$in", "$nin"):
            return _membership(key, operator, list(value) if isinstance(value, list | tuple) else [value])
        if operator != "$contains" and (day := _day_of(value)):
            return _on_whole_day(key, operator, day)
        return {key: {operator: _plain(value)}}


def _membership(key: str, operator: str, values: list[Any]) -> Filter:
    listed = {key: {operator: _plain(values)}}
    days = [_on_whole_day(key, "$eq", day) for day in map(_day_of, values) if day]
    if not days:
        return listed
    if operator == "$in":
        return {"$or": [listed, *days]}
    return {"$and": [listed, {"$not": {"$or": days}}]}


def _day_of(value: Any) -> date | None:
    match value:
        case {"type": "date", "date": str(day)}:
            return _parsed(day).date()
    return None


def _on_whole_day(key: str, operator: str, day: date) -> Filter:
    """Compare so that a field with a time of day counts as its date."""
    next_day = day + timedelta(days=1)
    before = {key: {"$lt": day}}
    after = {key: {"$gte": next_day}}
    filters: dict[str, Filter] = {
        "$eq": {key: {"$gte": day, "$lt": next_day}},
        "$ne": {"$or": [before, after]},
        "$gt": after,
        "$gte": {key: {"$gte": day}},
        "$lt": before,
        "$lte": {key: {"$lt": next_day}},
    }
    return filters[operator]


def _plain(value: Any) -> Any:
    """LangChain's parser wraps each date in a dict."""
    match value:
        case {"type": "date", "date": day}:
            return day
        case {"type": "datetime", "datetime": str(moment)}:
            return _parsed(moment)
        case list() | tuple():
            return [_plain(item) for item in value]
    return value


def _parsed(moment: str) -> datetime:
    try:
        return datetime.fromisoformat(moment)
    except ValueError as error:
        raise InputError(f"The language model wrote {moment!r}, which is no date: {error}.") from error
