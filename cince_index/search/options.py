"""Checks the options of a search."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from numbers import Real

from cince_index.errors import InputError
from cince_index.store.filters.parsing import Filter, parse_filter
from cince_index.store.records import Record, checked_count

GroupBy = str | Callable[[Record], Hashable]

DEFAULT_FETCH_K = 100


@dataclass(frozen=True)
class QueryOptions:
    """Says how to read a query's text. `Index.search` describes these."""

    operators: bool = False
    typos: bool = True
    vector_only: bool = False
    query_encoders: Iterable[str] | None = None


@dataclass
class SearchOptions:
    """`Index.search` describes these. They are checked before the query is encoded."""

    k: int
    filter: Filter | None = None
    offset: int = 0
    threshold: float | None = None
    group_by: GroupBy | None = None
    diversity: float = 0.0
    fetch_k: int = DEFAULT_FETCH_K
    exact: bool = False

    def __post_init__(self) -> None:
        self.condition = parse_filter(self.filter)
        self.k = checked_count(self.k, "k")
        self.offset = checked_count(self.offset, "offset", least=0)
        self.fetch_k = checked_count(self.fetch_k, "fetch_k")
        if self.threshold is not None:
            _check_share(self.threshold, "threshold")
        _check_share(self.diversity, "diversity")
        check_group_by(self.group_by)


def check_group_by(group_by: object) -> None:
    if not (group_by is None or isinstance(group_by, str) or callable(group_by)):
        raise InputError(f"group_by must be a metadata key or a function of a record, not {group_by!r:.60}.")


def _check_share(value: object, name: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r:.60}.")
