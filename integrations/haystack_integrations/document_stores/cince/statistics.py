"""Documents the calls of the store that describe its documents' meta.

They read the records, since `Index.facets` counts a list's items and takes 1 and True for one value.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from cince_index import Index, InputError
from haystack_integrations.common.cince.documents import meta_of
from haystack_integrations.common.cince.filters import Filter, translate
from haystack_integrations.common.cince.records import scan
from haystack_integrations.common.cince.threads import in_thread

_TYPE_NAMES = {bool: "boolean", int: "int", float: "float"}


class MetaCalls(ABC):
    @property
    @abstractmethod
    def index(self) -> Index:
        """Return the `Index` beneath."""

    def count_unique_metadata_by_filter(self, filters: Filter, metadata_fields: list[str]) -> dict[str, int]:
        """Return the number of distinct values of each of some meta fields.

        Args:
            filters: Only the documents that pass them count.
            metadata_fields: The fields' names, with or without "meta.".
        """
        keys = [field.removeprefix("meta.") for field in metadata_fields]
        return {key: len(_distinct(self._values(key, filters))) for key in keys}

    def get_metadata_fields_info(self) -> dict[str, dict[str, str]]:
        """Return the "type" of each meta field: "boolean", "int", "float", or "keyword" for all else."""
        types: dict[str, set[type]] = {}
        for record in self.index:
            for key, value in meta_of(record).items():
                if value is not None:
                    types.setdefault(key, set()).add(type(value))
        return {key: {"type": _type_name(found)} for key, found in types.items()}

    def get_metadata_field_min_max(self, metadata_field: str) -> dict[str, Any]:
        """Return the "min" and "max" of a field's numbers, or else of its strings, or None for both.

        Args:
            metadata_field: The field's name, with or without "meta.".
        """
        values = list(self._values(metadata_field))
        numbers = [value for value in values if isinstance(value, int | float)]
        strings = [value for value in values if isinstance(value, str)]
        comparable: list[Any] = numbers or strings
        return {"min": min(comparable, default=None), "max": max(comparable, default=None)}

    def get_metadata_field_unique_values(
        self,
        metadata_field: str,
        search_term: str | None = None,
        from_: int = 0,
        size: int = 10,
        filters: Filter | None = None,
    ) -> tuple[list[Any], int]:
        """Return a page of a field's distinct values, sorted as strings, and how many there are in all.

        Args:
            metadata_field: The field's name, with or without "meta.".
            search_term: What each value must contain, in upper or lower case.
            from_: The number of values to skip.
            size: The most values to return.
            filters: Only the documents that pass them count.

        Raises:
            InputError: `from_` or `size` is negative.
        """
        if from_ < 0 or size < 0:
            raise InputError(f"`from_` and `size` must be 0 or more, not {from_} and {size}.")
        term = (search_term or "").lower()
        distinct = _distinct(self._values(metadata_field, filters))
        values = [value for value in distinct if term in str(value).lower()]
        values.sort(key=lambda value: (str(value), type(value).__name__))
        return values[from_ : from_ + size], len(values)

    count_unique_metadata_by_filter_async = in_thread(count_unique_metadata_by_filter)
    get_metadata_fields_info_async = in_thread(get_metadata_fields_info)
    get_metadata_field_min_max_async = in_thread(get_metadata_field_min_max)
    get_metadata_field_unique_values_async = in_thread(get_metadata_field_unique_values)

    def _values(self, field: str, filters: Filter | None = None) -> Iterator[Any]:
        key = field.removeprefix("meta.")
        for record in scan(self.index, translate(self.index, filters)):
            value = meta_of(record).get(key)
            if value is not None:
                yield value


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({json.dumps(value, sort_keys=True): value for value in values}.values())


def _type_name(types: set[type]) -> str:
    if types == {int, float}:
        return "float"
    return _TYPE_NAMES.get(next(iter(types)), "keyword") if len(types) == 1 else "keyword"
