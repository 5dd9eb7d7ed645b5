"""Translates Haystack's filters into an index's.

Most comparisons have an exact counterpart. For the others, Haystack's own code judges the records that
are in doubt, and the filter lists what passed. Either way, the index filters before it ranks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any

from haystack import Document
from haystack.errors import FilterError
from haystack.utils.filters import COMPARISON_OPERATORS, LOGICAL_OPERATORS, document_matches_filter

from cince_index import Index, Record
from haystack_integrations.common.cince import dates
from haystack_integrations.common.cince.documents import to_document
from haystack_integrations.common.cince.records import scan

Filter = dict[str, Any]

EVERYTHING: Filter = {"$id": {"$exists": True}}
_NOTHING: Filter = {"$id": {"$in": []}}
_ORDERINGS = {">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}
_OPPOSITES = {"!=": "==", "not in": "in"}
_DOCUMENT_FIELDS = {field.name for field in fields(Document)}


def translate(index: Index, filters: Filter | None) -> Filter | None:
    """Return the filter that passes the same documents, or None if there are no conditions."""
    if filters is None or filters == {}:
        return None
    return _Translator(index).condition(filters)


@dataclass(frozen=True)
class _Comparison:
    field: str
    operator: str
    value: Any

    def passes(self, document: Document) -> bool:
        try:
            return document_matches_filter(vars(self), document)
        except (FilterError, TypeError) as error:
            raise FilterError(
                f"Can't test {self.field} {self.operator} {self.value!r:.60} on the document "
                f"{document.id!r:.70}. Compare numbers with numbers, and dates with dates. {error}"
            ) from error


@dataclass(frozen=True)
class _Translator:
    index: Index
    scope: tuple[Filter, ...] = ()  # Passes the records that the earlier conditions have left undecided.
    is_negated: bool = False  # Whether the whole filter leaves out what passes here.

    def condition(self, condition: Filter) -> Filter:
        if not isinstance(condition, dict):
            raise FilterError(f"A filter and each of its conditions must be a dict, not {condition!r:.60}.")
        if "field" in condition:
            return self._comparison(_checked_comparison(condition))
        _require_form(condition, ["operator", "conditions"], list(LOGICAL_OPERATORS))
        if not isinstance(condition["conditions"], list | tuple):
            raise FilterError(f"'conditions' must be a list in {condition!r:.200}.")
        return self._logic(condition["operator"], condition["conditions"])

    def _logic(self, operator: str, conditions: Sequence[Filter]) -> Filter:
        parts = []
        translator = self._negated() if operator == "NOT" else self
        for condition in conditions:
            part = translator.condition(condition)
            parts.append(part)
            undecided = {"$not": part} if operator == "OR" else part
            translator = replace(translator, scope=(*translator.scope, undecided))
        if operator == "OR":
            return _any_of(parts)
        all_of = {"$and": parts} if parts else EVERYTHING
        return {"$not": all_of} if operator == "NOT" else all_of

    def _comparison(self, comparison: _Comparison) -> Filter:
        if comparison.operator in _OPPOSITES:
            opposite = {**vars(comparison), "operator": _OPPOSITES[comparison.operator]}
            return {"$not": self._negated().condition(opposite)}
        if comparison.operator == "==":
            return self._comparison(replace(comparison, operator="in", value=[comparison.value]))
        if comparison.field == "id" and comparison.operator == "in":
            return {"$id": [id for id in comparison.value if isinstance(id, str)]}
        path = _meta_path(comparison.field)
        if not path or path[0].startswith("$"):  # The index can't look these up.
            return self._judged("$id", comparison, EVERYTHING)
        key, *nested = path
        if nested:
            return self._nested(key, comparison)
        if comparison.operator == "in":
            return self._membership(key, comparison)
        return self._ordering(key, comparison)

    def _nested(self, key: str, comparison: _Comparison) -> Filter:
        parts = [self._judged(key, comparison, {key: {"$exists": True}})]
        if comparison.passes(Document()):
            parts.append({key: {"$exists": False}})
        return _any_of(parts)

    def _membership(self, key: str, comparison: _Comparison) -> Filter:
        parts: list[Filter] = [{key: {"$in": comparison.value}}]
        if any(value is None for value in comparison.value):
            parts.append({key: {"$exists": False}})
        if days := list(filter(None, map(dates.day_of, comparison.value))):
            parts.append(self._judged(key, comparison, dates.near(key, days)))
        return _any_of(parts)

    def _ordering(self, key: str, comparison: _Comparison) -> Filter:
        value = comparison.value
        if value is None:
            return _NOTHING
        if not isinstance(value, str):
            strings = {key: {"$gte": ""}}  # Haystack refuses to compare these with a number.
            numbers = {key: {_ORDERINGS[comparison.operator]: value}}
            return _any_of([numbers, self._judged(key, comparison, strings)])
        has_value = {key: {"$ne": None}}
        day = dates.day_of(value)
        if day is None:
            return self._judged(key, comparison, has_value)
        before = dates.long_before(key, day)
        after = dates.long_after(key, day)
        in_doubt = {"$and": [has_value, {"$not": before}, {"$not": after}]}
        certain = after if comparison.operator.startswith(">") else before
        return _any_of([certain, self._judged(key, comparison, in_doubt)])

    def _judged(self, key: str, comparison: _Comparison, in_doubt: Filter) -> Filter:
        """Have Haystack judge each value that is in doubt.

        A value that is written after this has no verdict, so the whole filter must leave it out.
        """
        passed: list[Any] = []
        failed: list[Any] = []
        for value, record in self._examples(key, in_doubt):
            verdicts = passed if comparison.passes(to_document(record)) else failed
            verdicts.append(value)
        if self.is_negated:
            return {"$and": [in_doubt, {"$not": {key: {"$in": failed}}}]}
        return {key: {"$in": passed}}

    def _examples(self, key: str, in_doubt: Filter) -> Iterator[tuple[Any, Record]]:
        """Yield each distinct value of a key, with a record that has it."""
        if self.scope and not self.index.count(in_doubt):  # The index remembers this for all scopes.
            return
        seen = set()
        for record in scan(self.index, {"$and": [*self.scope, in_doubt]}):
            value = record.id if key == "$id" else record.metadata[key]
            if repr(value) not in seen:
                seen.add(repr(value))
                yield value, record

    def _negated(self) -> "_Translator":
        return replace(self, is_negated=not self.is_negated)


def _checked_comparison(condition: Filter) -> _Comparison:
    _require_form(condition, ["field", "operator", "value"], list(COMPARISON_OPERATORS))
    operator = condition["operator"]
    value = condition["value"]
    if not isinstance(condition["field"], str):
        raise FilterError(f"'field' must be a string such as 'meta.year' in {condition!r:.200}.")
    if operator in ("in", "not in"):
        if not isinstance(value, list):
            raise FilterError(f"{operator!r} takes a list, not {value!r:.60}.")
        return _Comparison(condition["field"], operator, [_as_stored(item) for item in value])
    if operator in _ORDERINGS and isinstance(value, list | tuple | dict):
        raise FilterError(f"{operator!r} takes a number or a date, not {value!r:.60}.")
    return _Comparison(condition["field"], operator, _as_stored(value))


def _require_form(condition: Filter, keys: list[str], operators: list[str]) -> None:
    if condition.keys() != set(keys):
        raise FilterError(f"Expected the keys {keys} in {condition!r:.200}.")
    if condition["operator"] not in operators:
        raise FilterError(f"Unknown operator {condition['operator']!r:.60}. Use one of {operators}.")


def _as_stored(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value


def _meta_path(field: str) -> list[str]:
    """Return the keys that lead to a field within `meta`, or none if it lies elsewhere."""
    root, *keys = field.split(".")
    if keys:
        return keys if root == "meta" else []
    return [] if root in _DOCUMENT_FIELDS else [root]


def _any_of(parts: list[Filter]) -> Filter:
    if len(parts) == 1:
        return parts[0]
    return {"$or": parts} if parts else _NOTHING
