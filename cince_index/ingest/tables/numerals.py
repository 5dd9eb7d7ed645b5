"""Parses numbers that are written with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable


def _quantity_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    """Return the pattern of a number that has no leading zero, and no more digits than a float holds."""
    ungrouped = "0|[1-9][0-9]{0,14}"
    thousands_group = f"[{thousands_mark}'’ \xa0\u202f][0-9]{{3}}"
    grouped = f"[1-9][0-9]{{0,2}}(?:{thousands_group}){{1,4}}"
    fraction = f"[{decimal_mark}][0-9]+"
    exponent = "[eE][-+][0-9]{1,2}"
    return re.compile(f"(?P<minus>[-−])?(?P<whole>{ungrouped}|{grouped})(?P<rest>({fraction})?({exponent})?)")


# By decimal mark.
_QUANTITY_PATTERNS = {
    ".": _quantity_pattern(decimal_mark=".", thousands_mark=","),
    ",": _quantity_pattern(decimal_mark=",", thousands_mark="."),
}


def is_numeral(cell: str) -> bool:
    """Say whether a cell has digits and no letters, as a number or a date does."""
    return any(map(str.isdecimal, cell)) and not any(map(str.isalpha, cell))


def parse_number(cell: str, decimal_mark: str) -> float:
    """Return the number in a cell that has no thousands marks, or raise ValueError."""
    return float(cell.replace(decimal_mark, "."))


def parse_quantity(cell: str, decimal_mark: str) -> int | float:
    """Return the number in a cell that may have thousands marks, or raise ValueError.

    This is for columns that need not hold numbers at all, so it refuses codes such as 007 and +4930123.
    """
    match = _QUANTITY_PATTERNS[decimal_mark].fullmatch(cell)
    if not match:
        raise ValueError(cell)
    whole = re.sub(r"\D", "", match["whole"])
    if match["minus"]:
        whole = f"-{whole}"
    if not match["rest"]:
        return int(whole)
    return parse_number(whole + match["rest"], decimal_mark)


def find_decimal_mark(cells: Iterable[str]) -> str:
    """Return a comma if a column of numbers has one that can't mark thousands, as in 2,5. Else a point."""
    for cell in cells:
        if "," in cell and not _QUANTITY_PATTERNS["."].fullmatch(cell.removeprefix("+")):
            return ","
    return "."
