"""Texts as callers pass them, and the sample of them that a fit uses."""

import heapq
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

import xxhash

from cince_index.errors import InputError

MAX_TEXT_CHARACTERS = 2_000_000
FIT_SAMPLE_SIZE = 5_000

Role = Literal["document", "query"]


def items(values: Iterable[Any], name: str) -> Iterator[Any]:
    """Iterate over an argument, refusing things whose iteration would give letters, keys or column names."""
    if (
        isinstance(values, str | bytes | Mapping)
        or hasattr(values, "columns")
        or not isinstance(values, Iterable)
    ):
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
    return (checked_text(text, f"{name}[{at}]") for at, text in enumerate(items(texts, name)))


def to_bytes(text: str) -> bytes:
    """UTF-8 that also carries lone surrogates, which Python's strings can hold."""
    return text.encode("utf-8", "surrogatepass")


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def text_digest(text: str) -> int:
    """A 63-bit hash that is the same in every process."""
    return xxhash.xxh3_64_intdigest(to_bytes(text)) >> 1


def fit_sample(texts: Iterable[str], size: int = FIT_SAMPLE_SIZE) -> list[str]:
    """The `size` distinct texts with the lowest digests, in one pass.

    That is a uniform sample which doesn't depend on the order of the texts, and the sample of a whole is
    the sample of its parts' samples.
    """
    remaining, sample = checked_texts(texts), list[str]()
    while more := list(islice(remaining, size)):
        sample = heapq.nsmallest(size, {*sample, *more}, key=text_digest)
    return sample


def query_like_spans(texts: Sequence[str]) -> list[str]:
    """Up to 200 seeded runs of 3 to 12 words. They stand in for queries, which a fit never sees."""
    chance = random.Random(0)
    worded = [text for text in texts if text.strip()]
    spans = []
    for _ in range(min(200, 4 * len(worded))):
        words, length = chance.choice(worded).split(), chance.randint(3, 12)
        start = chance.randint(0, max(len(words) - length, 0))
        spans.append(" ".join(words[start : start + length])[:200])
    return spans
