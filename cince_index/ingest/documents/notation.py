"""Writes on one line what a page shows by position or by counting: exponents, and the numbers of lists."""

import re
from string import ascii_lowercase

_ONE_TERM = re.compile(r"[-+−]?\d+(?:[.,]\d+)*|[^\W\d]+|\([^()]*\)|.?")
_CLEAR_WHEN_LOWERED = re.compile(r"st|nd|rd|th|\[.*|[®™©†‡*∗′°∘]*")
_ROMAN_SIGNS = ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"]
_ROMAN_VALUES = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1]
_LARGEST_ROMAN = 3999


def brackets_for(term: str) -> tuple[str, str]:
    """Return what goes before and after an exponent or a part of a fraction, to show where it ends."""
    return ("", "") if _ONE_TERM.fullmatch(term) else ("(", ")")


def superscript_signs(text: str) -> tuple[str, str]:
    """Return what goes before and after raised text, as in 10^3 and 2^(n+1). 21st and [7] need nothing."""
    if _CLEAR_WHEN_LOWERED.fullmatch(text):
        return "", ""
    opening, closing = brackets_for(text)
    return f"^{opening}", closing


def list_number(number: int, style: str) -> str:
    """Write an item's number in the style of "a", "A", "i" or "I". Any other style gives digits."""
    if style not in ("a", "A", "i", "I") or not 0 < number <= _LARGEST_ROMAN:
        return str(number)
    text = _letters(number) if style.lower() == "a" else _roman(number)
    return text.upper() if style.isupper() else text


def _letters(number: int) -> str:
    text = ""
    while number:
        number, position = divmod(number - 1, len(ascii_lowercase))
        text = ascii_lowercase[position] + text
    return text


def _roman(number: int) -> str:
    text = ""
    for sign, value in zip(_ROMAN_SIGNS, _ROMAN_VALUES, strict=True):
        count, number = divmod(number, value)
        text += sign * count
    return text
