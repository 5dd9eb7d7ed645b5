"""Translates LlamaIndex's metadata filters into ours, with the meaning that its SimpleVectorStore gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from llama_index.core.vector_stores import FilterCondition, FilterOperator, MetadataFilter, MetadataFilters

from cince_index import Index, InputError
from llama_index_cince.nodes import REF_DOC_ID

Filter = Mapping[str, Any]

EVERYTHING: Filter = {"$id": {"$exists": True}}
_NOTHING: Filter = {"$id": []}
_NAMES_OF_REF_DOC_ID = ("ref_doc_id", "doc_id", "document_id")
_COMPARISONS = {
    FilterOperator.GT: "$gt",
    FilterOperator.GTE: "$gte",
    FilterOperator.LT: "$lt",
    FilterOperator.LTE: "$lte",
}
_OPPOSITES = {FilterOperator.NE: FilterOperator.EQ, FilterOperator.NIN: FilterOperator.IN}
_ON_LISTS = (FilterOperator.IN, FilterOperator.NIN, FilterOperator.ANY, FilterOperator.ALL)
_ON_STRINGS = (FilterOperator.TEXT_MATCH, FilterOperator.TEXT_MATCH_INSENSITIVE)


def translate(filters: MetadataFilters | None, index: Index) -> Filter | None:
    """Return our filter, or None if there is no condition."""
    if filters is None:
        return None
    if not isinstance(filters, MetadataFilters):
        raise InputError(f"`filters` must be MetadataFilters, not a {type(filters).__name__}.")
    return _group(filters, index) if filters.filters else None


def _group(filters: MetadataFilters, index: Index) -> Filter:
    parts = [
        _group(one, index) if isinstance(one, MetadataFilters) else _single(one, index)
        for one in filters.filters
    ]
    if not parts:
        return EVERYTHING
    if filters.condition == FilterCondition.OR:
        return {"$or": parts}
    if filters.condition == FilterCondition.NOT:
        return {"$not": {"$or": parts}}
    return {"$and": parts}


def _single(filter: MetadataFilter, index: Index) -> Filter:
    _check(filter)
    on_own_key = _condition(filter.key, filter.operator, filter.value, index)
    if filter.key not in _NAMES_OF_REF_DOC_ID:
        return on_own_key
    # LlamaIndex's stores write the document's id under these names. We leave a node's own value alone.
    on_document = _condition(REF_DOC_ID, filter.operator, filter.value, index)
    has_own_key = {filter.key: {"$exists": True}}
    return {"$or": [{"$and": [has_own_key, on_own_key]}, {"$and": [{"$not": has_own_key}, on_document]}]}


def _check(filter: MetadataFilter) -> None:
    subject = f"The filter {filter.operator.name} on {filter.key!r:.60}"
    if filter.key.startswith("$"):
        raise InputError(f'{subject} is not possible: a key can\'t start with "$". Rename the key.')
    if filter.operator in _ON_LISTS and not isinstance(filter.value, list):
        raise InputError(f"{subject} needs a list, not {filter.value!r:.60}.")
    if filter.operator in _ON_STRINGS and not isinstance(filter.value, str):
        raise InputError(f"{subject} needs a string, not {filter.value!r:.60}.")


def _condition(key: str, operator: FilterOperator, value: Any, index: Index) -> Filter:
    """To LlamaIndex, None is the same as a missing field. Both pass only NE, NIN and IS_EMPTY."""
    if operator in _OPPOSITES:
        return {"$not": _condition(key, _OPPOSITES[operator], value, index)}
    if operator in _COMPARISONS:
        return {key: {_COMPARISONS[operator]: value}}
    match operator:
        case FilterOperator.EQ:
            return _NOTHING if value is None else {key: {"$eq": value}}
        case FilterOperator.IN:
            return {key: {"$in": value}}
        case FilterOperator.CONTAINS:
            return {key: {"$contains": value}}
        case FilterOperator.ANY:
            return {"$or": _containing(key, value)} if value else _NOTHING
        case FilterOperator.ALL:
            return {"$and": _containing(key, value)} if value else {key: {"$ne": None}}
        case FilterOperator.TEXT_MATCH:
            return {key: {"$contains": value, "$gte": ""}}  # Only a string compares with a string.
        case FilterOperator.TEXT_MATCH_INSENSITIVE:
            strings = [one for one in index.facets(key) if isinstance(one, str)]
            return {key: {"$in": [one for one in strings if value.lower() in one.lower()]}}
        case FilterOperator.IS_EMPTY:
            return {"$not": {key: {"$nin": [None, "", []]}}}
    raise InputError(f"The filter operator {operator.name} is newer than this package. Use another.")


def _containing(key: str, values: Sequence[Any]) -> list[Filter]:
    return [{key: {"$contains": value}} for value in values]
