"""Checks the texts that callers pass, and draws the sample of them that a fit uses."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Literal

import xxhash

from cince_index.errors import InputError

MAX_TEXT_CHARACTERS = 2_000_000
FIT_SAMPLE_SIZE = 5_000

Role = Literal["document", "query"]


def items(values: Iterable[Any], name: str) -> Iterator[Any]:
    """Iterate over an argument, refusing things whose iteration would give letters, keys or column names."""
    is_data_frame = hasattr(values, "columns")
    if is_data_frame or isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(
            f"`{name}` must be a list or another iterable of items, not a {type(values).__name__}."
        )
    return iter(values)


def checked_text(text: object, name: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{name} is a {type(text).__name__} ({text!r:.40}); it must be a string.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"{name} has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. "
            "Split it into passages."
        )
    return str.__str__(text)  # A plain string, also for a subclass such as NumPy's.


def checked_texts(texts: Iterable[str], name: str = "texts") -> Iterator[str]:
    return (checked_text(text, f"{name}[{position}]") for position, text in enumerate(items(texts, name)))


def to_bytes(text: str) -> bytes:
    """Encode as UTF-8 that also carries lone surrogates, which Python's strings can hold."""
    return text.encode("utf-8", "surrogatepass")


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def text_digest(text: str) -> int:
    """Return a 63-bit hash that is the same in every process."""
    return xxhash.xxh3_64_intdigest(to_bytes(text)) >> 1


def fit_sample(texts: Iterable[str], size: int = FIT_SAMPLE_SIZE) -> list[str]:
    """Draw the sample that a fit uses: the distinct texts with the lowest hashes.

    The sample is uniform and doesn't depend on the order of the texts. To sample on many machines, draw
    a sample on each, and then a sample of those samples.

    Args:
        texts: Any iterable. It is read once.
        size: The most texts to keep.

    Returns:
        The texts in the order of their hashes.

    Raises:
        InputError: A text is no string, or is too long.
    """
    remaining = checked_texts(texts)
    sample: list[str] = []
    while batch := list(islice(remaining, size)):
        sample = heapq.nsmallest(size, {*sample, *batch}, key=text_digest)
    return sample
