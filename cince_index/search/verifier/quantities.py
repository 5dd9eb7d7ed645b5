"""Reads the numbers in a text with their units, however they are written, and compares those of two texts."""

from collections import defaultdict
from decimal import Decimal

import regex

from cince_index.keywords.words import ungrouped

Quantities = dict[Decimal | str, set[str]]  # The known units beside each value. A date or version is a str.

_CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {
    **{word: value for value, word in enumerate(_CARDINALS.split())},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{"once": 1, "twice": 2},
}
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
# Each unit's spellings are joined by slashes. An "s" may follow any but a single letter.
_UNIT_SPELLINGS = """$/dollar/usd €/euro/eur £/pound/gbp/lb ¥/yen/jpy ₹/rupee/inr cent %/percent/per
    mcg/μg/ug/microgram mg/milligram g/gram kg/kilo/kilogram oz/ounce ton/tonne ml/millilitre/milliliter
    l/litre/liter tsp/teaspoon tbsp/tablespoon cup gallon mm/millimetre/millimeter cm/centimetre/centimeter
    m/metre/meter km/kilometre/kilometer inch/inches ft/foot/feet mile mph kph kb/kilobyte mb/megabyte
    gb/gigabyte tb/terabyte ms/millisecond s/sec/second min/minute h/hr/hour day week month yr/year
    am/a.m pm/p.m c/celsius f/fahrenheit v/volt w/watt kw/kilowatt hz khz mhz ghz
    kbps mbps gbps bit byte kilobit megabit gigabit mw kwh mwh mmol mol iu"""
_UNITS = {name: spellings for spellings in _UNIT_SPELLINGS.split() for name in spellings.split("/")}
_UNITS |= {f"{name}s": unit for name, unit in _UNITS.items() if len(name) > 1}
_CURRENCY_SIGNS = frozenset("$€£¥₹")
_PIECE = regex.compile(r"(?:(?<![\w-])-?\.?)?\d+(?:[-.,:/]\d+)*|[ap]\.m|\p{L}+|[^\s°-]")
_DECIMAL = regex.compile(r"-?(?:0|[1-9]\d{0,14})?(?:\.\d{1,12})?")


def quantities(text: str) -> Quantities:
    """Return the numbers of an English text."""
    pieces: list[str] = _PIECE.findall(ungrouped(text.casefold().replace("−", "-")))
    found: Quantities = defaultdict(set)
    position = 0
    while position < len(pieces):
        value, stop = _number_at(pieces, position)
        if value is not None:
            before = pieces[position - 1] if position else ""
            after = pieces[stop] if stop < len(pieces) else ""
            unit = _UNITS.get(before if before in _CURRENCY_SIGNS else after)
            found[value].update([unit] if unit else [])
        position = stop + (value is not None and pieces[stop : stop + 1] == ["second"])  # That is a unit.
    return dict(found)


def numbers_differ(first: Quantities, second: Quantities) -> bool:
    """Say whether each text has a number that the other lacks, or they give one number different units."""
    if first.keys() - second.keys() and second.keys() - first.keys():
        return True
    shared = first.keys() & second.keys()
    return any(first[value] - second[value] and second[value] - first[value] for value in shared)


def is_unit(word: str) -> bool:
    """Say whether a word in lower case is a known unit."""
    return word in _UNITS


def _number_at(pieces: list[str], start: int) -> tuple[Decimal | str | None, int]:
    """Return the number that starts here, if one does, and the position after it."""
    piece = pieces[start]
    stop = start + 1
    if piece[-1].isdecimal():
        if ":" in piece:
            piece = piece.removesuffix(":00").removeprefix("0") or "0"
        if not _DECIMAL.fullmatch(piece):
            return piece, stop
        value = Decimal(piece)
    elif piece in _NUMBER_WORDS:
        value = Decimal(_NUMBER_WORDS[piece])
        if value >= 20 and stop < len(pieces) and 0 < _NUMBER_WORDS.get(pieces[stop], 0) < 10:
            value += _NUMBER_WORDS[pieces[stop]]
            stop += 1
    elif piece in _FACTORS and piece != "k":
        value = Decimal(_FACTORS[piece])
    else:
        return None, stop
    while stop < len(pieces) and pieces[stop] in _FACTORS:
        value *= _FACTORS[pieces[stop]]
        stop += 1
    return value, stop
