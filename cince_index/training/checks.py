"""Checks what a trainer is given, before any work is done."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real

from cince_index.errors import InputError
from cince_index.texts import checked_texts, items

_MAX_SEED = 2**32 - 1


def training_texts(texts: Iterable[str]) -> list[str]:
    """Return the texts that aren't blank, or raise InputError if there are none."""
    kept = [text for text in checked_texts(texts) if text.strip()]
    if not kept:
        raise InputError("There is no text to train on. Pass some that isn't blank.")
    return kept


def checked_pairs(pairs: Iterable[Sequence[str]]) -> list[tuple[str, str]]:
    """Return the pairs as tuples, or raise InputError with the number of the first bad one."""
    return [checked_pair(pair, f"Pair {number}") for number, pair in enumerate(items(pairs, "pairs"), 1)]


def checked_pair(pair: object, place: str) -> tuple[str, str]:
    """Return the two texts of a pair, or raise an InputError that names its `place`."""
    if isinstance(pair, Iterable) and not isinstance(pair, str | dict):
        match list(pair):
            case [str(first), str(second)] if first.strip() and second.strip():
                return first, second
    raise InputError(f"{place} is {pair!r:.100}. A pair is just two texts, with no blank, label or score.")


def check_positive(name: str, value: object) -> None:
    """Raise InputError unless the setting called `name` is a finite number above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"The {name} must be above 0, not {value!r}.")


def check_positive_integer(name: str, value: object) -> None:
    """Raise InputError unless the setting called `name` is a whole number above 0."""
    check_positive(name, value)
    if not isinstance(value, Integral):
        raise InputError(f"The {name} must be a whole number, not {value!r}.")


def check_seed(seed: object) -> None:
    """Raise InputError unless every random generator that training uses accepts this seed."""
    if not isinstance(seed, Integral) or not 0 <= int(seed) <= _MAX_SEED:
        raise InputError(f"The seed must be a whole number from 0 to {_MAX_SEED}, not {seed!r}.")
