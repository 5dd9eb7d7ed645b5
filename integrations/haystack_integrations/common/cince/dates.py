"""Says which stored dates can be compared as strings.

Haystack compares dates as moments, and an index as strings. For ISO 8601 the two agree, except near the
date that is asked for, where time zones and spellings matter.
"""

from datetime import date, datetime, timedelta
from typing import Any

Filter = dict[str, Any]

_MARGIN = timedelta(days=2)  # Two time zones differ by less.
_CENTURIES = [("1900", "1999."), ("2000", "2099.")]  # Apart, since "20/03/2020" sorts between them.


def day_of(value: object) -> date | None:
    """Return the day of an ISO 8601 string, or None for any other value."""
    if not isinstance(value, str):
        return None
    try:
        return datetime.fromisoformat(value.replace("T24:", "T23:")).date()  # Python refuses a day's end.
    except ValueError:
        return None


def near(key: str, days: list[date]) -> Filter:
    """Match every ISO string that may stand for a moment of one of these days."""
    return _between(key, _start(min(days)), _stop(max(days)))


def long_before(key: str, day: date) -> Filter:
    return {"$and": [{key: {"$lt": _start(day)}}, _starts_with_a_year(key)]}


def long_after(key: str, day: date) -> Filter:
    # "2020/01/05" and "20200105" sort after every "2020-12-31".
    other_spellings = _between(key, f"{day.year}.", f"{day.year + 1}")
    return {"$and": [{key: {"$gte": _stop(day)}}, _starts_with_a_year(key), {"$not": other_spellings}]}


def _start(day: date) -> str:
    return (max(day, date.min + _MARGIN) - _MARGIN).isoformat()


def _stop(day: date) -> str:
    return (min(day, date.max - _MARGIN) + _MARGIN).isoformat() + "~"  # It sorts after any time of that day.


def _starts_with_a_year(key: str) -> Filter:
    return {"$or": [_between(key, start, stop) for start, stop in _CENTURIES]}


def _between(key: str, start: str, stop: str) -> Filter:
    return {key: {"$gte": start, "$lt": stop}}
