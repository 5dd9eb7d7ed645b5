"""Turns a text into its terms: hashes of its words' stems, each with a count."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import xxhash
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints
from cince_index.keywords.words import tokens, words

# One number per distinct term: 56 bits of its hash, then its count in quarters. No word can be read from it.
Terms = NDArray[np.uint64]

_COUNT_BITS = 0xFF
_ONE_COUNT = 4  # quarters
# What a term's first mention counts, by its place: three at the very start, falling to one.
_LEAD_COUNTS = [_ONE_COUNT + round(2 * _ONE_COUNT * math.exp(-place / 10)) for place in range(28)]


def terms(text: str) -> Terms:
    """Count a text's terms. One near the start, where titles and topic sentences are, counts more."""
    counts: dict[int, int] = {}
    lead_counts = iter(_LEAD_COUNTS)
    for token in keyword_tokens(text):
        for hash in token_hashes(token):
            first_count = next(lead_counts, _ONE_COUNT)
            counts[hash] = counts[hash] + _ONE_COUNT if hash in counts else first_count
    return np.array([hash | min(count, _COUNT_BITS) for hash, count in counts.items()], dtype="<u8")


def spellings(text: str) -> dict[int, str]:
    """Map the hash of each of a text's terms to the word as it first stands there, in lower case."""
    last_to_first = reversed(keyword_tokens(text))
    return {_hash(word.stem): word.spelling for token in last_to_first for word in words(token)}


def term_set(text: str) -> set[int]:
    """Return the hashes of a text's terms."""
    return set().union(*map(token_hashes, keyword_tokens(text)))


def keyword_tokens(text: str) -> list[str]:
    """Return a text's tokens. A phrase of only stop words, such as "who are you", is one token."""
    all_tokens = tokens(text)
    if len(all_tokens) > 1 and not any(map(token_hashes, all_tokens)):
        return [" ".join(all_tokens)]
    return all_tokens


@lru_cache(maxsize=1 << 17)
def token_hashes(token: str) -> tuple[int, ...]:
    return tuple(_hash(word.stem) for word in words(token))


def flatten(texts: Sequence[Terms]) -> tuple[Ints, Terms]:
    """Join several texts' terms. Return the position of the text that each belongs to, and the terms."""
    sizes = np.array([len(terms) for terms in texts], dtype=np.int64)
    owners = np.repeat(np.arange(len(texts)), sizes)
    return owners, np.concatenate([np.empty(0, np.uint64), *texts])


def term_hashes(terms: Terms) -> Terms:
    return terms & ~np.uint64(_COUNT_BITS)


def term_counts(terms: NDArray[np.unsignedinteger]) -> Floats:
    return terms.astype(np.uint8).astype(np.float32) / np.float32(_ONE_COUNT)


def _hash(stem: str) -> int:
    return xxhash.xxh3_64_intdigest(stem.encode()) & ~_COUNT_BITS
