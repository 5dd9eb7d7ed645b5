"""Finds the numbers, dates and truth values in columns of strings, so that filters can compare them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from cince_index.ingest.decoding import Note
from cince_index.ingest.tables.numerals import parse_quantity

_MAX_WORDS = 100  # A column with this many different words is text, whatever else it holds.
_CURRENCY_SIGN = re.compile("[$€£¥₹]")
_POINT_DECIMAL = re.compile(r"-?\d+\.\d+")
_FULL_WIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}
_TRUTH_VALUES = {"true": True, "false": False}
_DAY_FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
]
_TIME_FORMATS = [" %H:%M", " %H:%M:%S", "T%H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def convert_column(name: str, cells: set[str], separator: str, note: Note) -> dict[str, Any]:
    """Return the value of each distinct cell of a column, with None for a cell such as "n/a".

    The cells stay strings unless the column has just one reading. `separator` is that of the file, if any.
    """
    as_strings: dict[str, Any] = {cell: cell for cell in cells}
    cleaned = _clean(cells)
    readings = [_parse_column(parse, cleaned) for parse in _PARSERS]
    values = max(readings, key=len)
    if not values:
        return as_strings
    ambiguous = _first_ambiguous_cell(values, readings)
    if ambiguous is not None:
        # 1.234 is over a thousand only where semicolons part the cells, and there it may be either.
        is_settled = separator != ";" and _POINT_DECIMAL.fullmatch(cleaned[ambiguous])
        if not is_settled:
            advice = "Write 1234.5 or 2024-12-31."
            note(f"The column {name!r} stays text: {ambiguous} has two readings. {advice}")
            return as_strings
    words = [cell for cell in cleaned if cell not in values]
    if words:
        note(f"In the column {name!r}, cells such as {words[0]!r:.40} stay text, unlike the others.")
    missing = dict.fromkeys(cells - cleaned.keys())
    return as_strings | missing | values


def format_datetime(moment: datetime) -> str:
    """Return the ISO form, which sorts like the moments. Midnight gives the date alone."""
    return moment.isoformat().removesuffix("T00:00:00")


def _clean(cells: set[str]) -> dict[str, str]:
    """Return the text to parse for each cell that isn't missing, without the column's one currency sign."""
    present = [cell for cell in sorted(cells) if cell.casefold() not in _MISSING]
    cleaned = {cell: cell.translate(_FULL_WIDTH_TO_ASCII) for cell in present}
    signs = set(_CURRENCY_SIGN.findall("".join(cleaned.values())))
    if len(signs) != 1:
        return cleaned
    [sign] = signs
    return {cell: text.replace(sign, "").strip() for cell, text in cleaned.items()}


def _parse_column(parse: Callable[[str], Any], cleaned: dict[str, str]) -> dict[str, Any]:
    """Return the value of each cell that `parse` accepts, or nothing if it doesn't suit the column.

    A few words among the values, such as "unknown", don't spoil the column.
    """
    word_limit = min(len(cleaned) / 2, _MAX_WORDS)
    word_count = 0
    values = {}
    for cell, text in cleaned.items():
        try:
            values[cell] = parse(text)
        except ValueError:
            word_count += 1
            is_word = any(character.isalpha() for character in text)
            if not is_word or word_count >= word_limit:
                return {}
    return values


def _first_ambiguous_cell(values: dict[str, Any], readings: list[dict[str, Any]]) -> str | None:
    """Return a cell that has another value in one of the readings than in `values`, if there is one."""
    for reading in readings:
        for cell, value in reading.items():
            if cell in values and values[cell] != value:
                return cell
    return None


def _parse_truth_value(cell: str) -> bool:
    if cell.casefold() not in _TRUTH_VALUES:
        raise ValueError(cell)
    return _TRUTH_VALUES[cell.casefold()]


def _parse_date(cell: str, day_format: str) -> str:
    time_formats = _TIME_FORMATS if ":" in cell else [""]
    for time_format in time_formats:
        with suppress(ValueError):
            return format_datetime(datetime.strptime(cell, day_format + time_format))
    raise ValueError(cell)


# Of two parsers that accept equally many cells, the earlier one is used.
_PARSERS: list[Callable[[str], Any]] = [
    partial(parse_quantity, decimal_mark="."),
    partial(parse_quantity, decimal_mark=","),
    _parse_truth_value,
    *(partial(_parse_date, day_format=day_format) for day_format in _DAY_FORMATS),
]
