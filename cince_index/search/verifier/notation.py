"""Writes the amounts, times, dates and phone numbers that two texts share in one way.

The verifier's model takes "€5" and "5 euros" for a contradiction.
"""

from collections import defaultdict
from decimal import Decimal

import regex

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(_MONTHS, 1)}
_CURRENCIES = {"dollar": "$", "usd": "$", "euro": "€", "eur": "€", "pound": "£", "gbp": "£", "yen": "¥"}

_INTEGER = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}|[1-9][0-9]{0,14}|0)"
_AMOUNT = rf"(?P<amount>{_INTEGER}(?:\.[0-9]{{1,2}})?)(?P<scale> (?:thousand|million|billion))?"
_MONTH = rf"(?P<month>{'|'.join([*_MONTHS, *_MONTH_NUMBERS])})\.?"
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>[12][0-9]{3})"
_FORMS = [
    rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])-(?P<day>[0-3][0-9])",
    rf"{_MONTH} {_DAY},? {_YEAR}",
    rf"{_DAY} (?:of )?{_MONTH},? {_YEAR}",
    r"(?:\((?P<phone>[0-9]{3})\) ?|(?P<phone>[0-9]{3})[-. ])(?P<phone>[0-9]{3})[-. ](?P<phone>[0-9]{4})",
    rf"(?P<sign>[$€£¥]) ?{_AMOUNT}",
    rf"{_AMOUNT} ?(?:(?P<sign>[$€£¥])|(?P<currency>{'|'.join(_CURRENCIES)})s?)",
    r"(?P<hour>0?[1-9]|1[0-2])(?::(?P<minute>[0-5][0-9]))? ?(?P<half>[ap])(?:m|\.m\.?)",
    r"(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])",
    rf"(?P<integer>{_INTEGER})",
]
_QUANTITY = regex.compile(
    rf"(?<!\w|\d[-.,:/]|\.)(?:{'|'.join(_FORMS)})(?!\w|[-.,:/]\d)",
    regex.IGNORECASE | regex.ASCII,
)
_DIGIT = regex.compile(r"[0-9]")


def written_alike(first: str, second: str) -> tuple[str, str]:
    """Return both texts with one spelling for each quantity that they write in different ways."""
    if not (_DIGIT.search(first) and _DIGIT.search(second)):
        return first, second
    ours = _spellings(first)
    theirs = _spellings(second)
    unlike = {standard for standard in ours.keys() & theirs.keys() if ours[standard] != theirs[standard]}

    def rewritten(quantity: "regex.Match[str]") -> str:
        standard = _standard(quantity)
        return standard if standard in unlike else str(quantity[0])

    return _QUANTITY.sub(rewritten, first), _QUANTITY.sub(rewritten, second)


def _spellings(text: str) -> dict[str, set[str]]:
    found = defaultdict(set)
    for quantity in _QUANTITY.finditer(text):
        found[_standard(quantity)].add(quantity[0])
    return found


def _standard(quantity: "regex.Match[str]") -> str:
    if month := quantity["month"]:
        number = int(month) if month.isdecimal() else _MONTH_NUMBERS[month[:3].lower()]
        return f"{_MONTHS[number - 1]} {int(quantity['day'])}, {quantity['year']}"
    if quantity["phone"]:
        return "-".join(quantity.captures("phone"))
    if quantity["amount"]:
        sign = quantity["sign"] or _CURRENCIES[quantity["currency"].lower()]
        amount = Decimal(quantity["amount"].replace(",", "")).normalize()
        return f"{sign}{amount:f}{(quantity['scale'] or '').lower()}"
    if quantity["hour"]:
        return _time(int(quantity["hour"]), quantity["minute"] or "00", quantity["half"])
    return str(quantity["integer"].replace(",", ""))


def _time(hour: int, minute: str, half: str | None) -> str:
    """Write a time for the twelve-hour clock. `half` is "a" or "p", if the text says which."""
    if hour > 12:
        return _time(hour - 12, minute, "p")
    clock = f"{hour}:{minute}".removesuffix(":00")
    return f"{clock} {half.lower()}m" if half else clock
