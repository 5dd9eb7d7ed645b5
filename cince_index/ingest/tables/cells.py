"""Numbers, dates and truth values in columns of strings, so that filters can compare them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

_MOST_WORDS = 100
_CURRENCY = re.compile("[$€£¥₹]")
_HALF_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"]
_DAYS += ["%d/%m/%y", "%m/%d/%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_TIMES = [" %H:%M", " %H:%M:%S", "T%H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def typed(name: str, cells: set[str], separator: str, note: Callable[[str], None]) -> dict[str, Any]:
    """The value of each of a column's cells. They stay strings unless the column has just one reading."""
    as_text: dict[str, Any] = {cell: cell for cell in cells}
    spelled = {cell: cell.translate(_HALF_WIDTH) for cell in sorted(cells) if cell.casefold() not in _MISSING}
    if len(currencies := set(_CURRENCY.findall("".join(spelled.values())))) == 1:
        spelled = {cell: text.replace(min(currencies), "").strip() for cell, text in spelled.items()}
    if not (readings := [values for parse in _PARSERS if (values := _parsed(parse, spelled))]):
        return as_text
    values = max(readings, key=len)
    doubtful = [cell for other in readings for cell in other if values.get(cell, other[cell]) != other[cell]]
    # 1.234 is over a thousand only where semicolons part the cells, and there it may be either.
    if doubtful and (separator == ";" or not re.fullmatch(r"-?\d+\.\d+", spelled[doubtful[0]])):
        note(f"The column {name!r} stays text: {doubtful[0]} has two readings. Write 1234.5 or 2024-12-31.")
        return as_text
    if words := [cell for cell in spelled if cell not in values]:
        note(f"In the column {name!r}, cells such as {words[0]!r:.40} stay text, unlike the others.")
    return dict.fromkeys(cells) | {cell: cell for cell in words} | values


def _parsed(parse: Callable[[str], Any], spelled: dict[str, str]) -> dict[str, Any]:
    """Nothing unless `parse` suits the column. A few words among the values ("unknown") don't spoil it."""
    values, words = {}, 0
    for cell, text in spelled.items():
        try:
            values[cell] = parse(text)
        except ValueError:
            words += 1
            if not any(map(str.isalpha, text)) or words >= min(len(spelled) / 2, _MOST_WORDS):
                return {}
    return values


def _number(point: str, groups: str, cell: str) -> float:
    """Codes are no numbers: 007, +4930123, or more digits than a float holds."""
    whole = rf"0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}([{groups}'’ \xa0\u202f][0-9]{{3}}){{1,4}}"
    if not (match := re.fullmatch(rf"([-−]?)({whole})(?:[{point}]([0-9]+))?([eE][-+][0-9]{{1,2}})?", cell)):
        raise ValueError(cell)
    digits = "-" * bool(match[1]) + re.sub(r"\D", "", match[2])
    return float(f"{digits}.{match[4] or 0}{match[5] or ''}") if match[4] or match[5] else int(digits)


def _truth(cell: str) -> bool:
    return bool(["false", "true"].index(cell.casefold()))


def _date(day: str, cell: str) -> str:
    for time in _TIMES if ":" in cell else [""]:
        with suppress(ValueError):
            return datetime.strptime(cell, day + time).isoformat().removesuffix("T00:00:00")
    raise ValueError(cell)


_PARSERS: list[Callable[[str], Any]] = [
    partial(_number, ".", ","),
    partial(_number, ",", "."),
    _truth,
    *(partial(_date, day) for day in _DAYS),
]
