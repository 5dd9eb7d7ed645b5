"""Finds the numbers, dates and truth values in columns of strings, so that filters can compare them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from itertools import permutations
from typing import Any

from cince_index.ingest.decoding import Note
from cince_index.ingest.tables.numerals import parse_quantity

_MAX_WORDS = 100  # A column with this many different words is text, whatever else it holds.
_REMEMBERED_CELLS = 4096
_CURRENCY_SIGN = re.compile("[$€£¥₹]")
_POINT_DECIMAL = re.compile(r"-?\d+\.\d+")
_FULL_WIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}
_TRUTH_VALUES = {"true": True, "false": False}
_ISO_DAY = "%Y-%m-%d"
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d)?", re.ASCII)
_DAY_FORMATS = [
    _ISO_DAY,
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

Parser = Callable[[str], Any]  # It raises ValueError for a cell that it doesn't accept.


class Column:
    """Sees each cell of a column, and then says what they mean. It keeps only a few of them.

    The cells stay strings unless the column has just one reading. A few words among the values, such as
    "unknown", don't spoil a reading.
    """

    def __init__(self) -> None:
        self._recent: set[str] = set()
        self._distinct_count = 0
        self._currency_signs: set[str] = set()
        self._words: dict[Parser, set[str]] = {parser: set() for parser in _PARSERS}  # Of those that suit.
        self._disagreements: dict[tuple[Parser, Parser], str] = {}  # One cell that they read differently.

    def see(self, cell: str) -> None:
        if not self._words or cell in self._recent or cell.casefold() in _MISSING:
            return
        if len(self._recent) == _REMEMBERED_CELLS:
            self._recent.clear()
        self._recent.add(cell)
        self._distinct_count += 1
        self._currency_signs.update(_CURRENCY_SIGN.findall(cell))
        values = self._readings(cell)
        for (parser, value), (other_parser, other_value) in permutations(values.items(), 2):
            if value != other_value:
                self._disagreements.setdefault((parser, other_parser), cell)

    def converter(self, name: str, separator: str, note: Note) -> Parser:
        """Return the function that gives a cell's value. `separator` is that of the file, if any."""
        suitable = [parser for parser, words in self._words.items() if len(words) < self._distinct_count / 2]
        if not suitable or len(self._currency_signs) > 1:
            return str
        best = min(suitable, key=lambda parser: len(self._words[parser]))
        for other in suitable:
            ambiguous = self._disagreements.get((best, other))
            # 1.234 is over a thousand only where semicolons part the cells, and there it may be either.
            if ambiguous and (separator == ";" or not _POINT_DECIMAL.fullmatch(_cleaned(ambiguous))):
                advice = "Write 1234.5 or 2024-12-31."
                note(f"The column {name!r} stays text: {ambiguous} has two readings. {advice}")
                return str
        if words := self._words[best]:
            note(f"In the column {name!r}, cells such as {min(words)!r:.40} stay text, unlike the others.")
        return lru_cache(_REMEMBERED_CELLS)(partial(_value, best))

    def _readings(self, cell: str) -> dict[Parser, Any]:
        """Return the cell's value for each parser that accepts it, and drop those that it rules out."""
        text = _cleaned(cell)
        values = {}
        for parser, words in list(self._words.items()):
            try:
                values[parser] = parser(text)
            except ValueError:
                words.add(cell)
                if len(words) >= _MAX_WORDS or not any(map(str.isalpha, text)):
                    del self._words[parser]
        return values


def format_datetime(moment: datetime) -> str:
    """Return the ISO form, which sorts like the moments. Midnight gives the date alone."""
    return moment.isoformat().removesuffix("T00:00:00")


def _value(parser: Parser, cell: str) -> Any:
    """Return None for a cell such as "n/a"."""
    if cell.casefold() in _MISSING:
        return None
    try:
        return parser(_cleaned(cell))
    except ValueError:
        return cell


def _cleaned(cell: str) -> str:
    if not cell.isascii():
        cell = cell.translate(_FULL_WIDTH_TO_ASCII)
    return _CURRENCY_SIGN.sub("", cell).strip()


def _parse_truth_value(cell: str) -> bool:
    if cell.casefold() not in _TRUTH_VALUES:
        raise ValueError(cell)
    return _TRUTH_VALUES[cell.casefold()]


def _parse_date(cell: str, day_format: str) -> str:
    if day_format == _ISO_DAY and _ISO_MOMENT.fullmatch(cell):  # `strptime` takes ten times as long.
        return format_datetime(datetime.fromisoformat(cell))
    time_formats = _TIME_FORMATS if ":" in cell else [""]
    for time_format in time_formats:
        with suppress(ValueError):
            return format_datetime(datetime.strptime(cell, day_format + time_format))
    raise ValueError(cell)


# Of two parsers that accept equally many cells, the earlier one is used.
_PARSERS: list[Parser] = [
    partial(parse_quantity, decimal_mark="."),
    partial(parse_quantity, decimal_mark=","),
    _parse_truth_value,
    *(partial(_parse_date, day_format=day_format) for day_format in _DAY_FORMATS),
]
