"""Turns a text into its terms: hashes of its words' stems, each with a count."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
import xxhash
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints
from cince_index.keywords.rules import FIRST_RULES, LATEST_RULES
from cince_index.keywords.words import tokens, words

# One number for each mention of a term, in the text's order: 56 bits of the term's hash, then a count in
# quarters. A first mention holds the term's whole count. A later one holds 0; the first rules leave it out.
Terms = NDArray[np.uint64]

NO_TERMS: Terms = np.empty(0, dtype="<u8")

_COUNT_BITS = 0xFF
_ONE_COUNT = 4  # quarters
# What a term's first mention counts, by its place: three at the very start, falling to one.
_LEAD_COUNTS = [_ONE_COUNT + round(2 * _ONE_COUNT * math.exp(-place / 10)) for place in range(28)]
# These keep the cache under 80 MB. A token without spaces has two terms for each character.
_MOST_CACHED_TOKENS = 2**16
_LONGEST_CACHED_ASCII = 24  # characters
_LONGEST_CACHED_OTHER = 10


def terms(text: str, rules: int = LATEST_RULES) -> Terms:
    """Count a text's terms. One near the start, where titles and topic sentences are, counts more."""
    mentions = _mentions(text, rules)
    counts: dict[int, int] = {}
    lead_counts = iter(_LEAD_COUNTS)
    for hash in mentions:
        first_count = next(lead_counts, _ONE_COUNT)
        counts[hash] = counts[hash] + _ONE_COUNT if hash in counts else first_count
    listed = list(counts) if rules == FIRST_RULES else mentions
    # The first mention takes the count away, which leaves 0 for the later ones.
    return np.array([hash | min(counts.pop(hash, 0), _COUNT_BITS) for hash in listed], dtype="<u8")


def spellings(text: str, rules: int = LATEST_RULES) -> dict[int, str]:
    """Map the hash of each of a text's terms to the word as it first stands there, in lower case."""
    last_to_first = reversed(_keyword_tokens(text, rules))
    return {stem_hash(word.stem): word.spelling for token in last_to_first for word in words(token, rules)}


def term_set(text: str, rules: int = LATEST_RULES) -> set[int]:
    """Return the hashes of a text's terms."""
    return set(_mentions(text, rules))


def token_hashes(token: str, rules: int) -> tuple[int, ...]:
    """Return the hashes of one token's terms."""
    longest = _LONGEST_CACHED_ASCII if token.isascii() else _LONGEST_CACHED_OTHER
    hash_token = _cached_hashes if len(token) <= longest else _hashes
    return hash_token(token, rules)


def stem_hash(stem: str) -> int:
    return xxhash.xxh3_64_intdigest(stem.encode()) & ~_COUNT_BITS


def distinct(terms: Terms) -> Terms:
    """Return the first mention of each term."""
    return terms[terms.astype(np.uint8) > 0]


def flatten(texts: Sequence[Terms]) -> tuple[Ints, Terms]:
    """Join several texts' distinct terms. Return the position of the text that has each, and the terms."""
    sizes = np.array([len(terms) for terms in texts], dtype=np.int64)
    owners = np.repeat(np.arange(len(texts)), sizes)
    mentions = np.concatenate([NO_TERMS, *texts])
    is_first = mentions.astype(np.uint8) > 0
    return owners[is_first], mentions[is_first]


def term_hashes(terms: Terms) -> Terms:
    return terms & ~np.uint64(_COUNT_BITS)


def term_counts(terms: NDArray[np.unsignedinteger]) -> Floats:
    return terms.astype(np.uint8).astype(np.float32) / np.float32(_ONE_COUNT)


def _mentions(text: str, rules: int) -> list[int]:
    return list(chain.from_iterable([token_hashes(token, rules) for token in _keyword_tokens(text, rules)]))


def _keyword_tokens(text: str, rules: int) -> list[str]:
    """Return a text's tokens. A phrase of only stop words, such as "who are you", is one token."""
    all_tokens = tokens(text, rules)
    if len(all_tokens) > 1 and not any(token_hashes(token, rules) for token in all_tokens):
        return [" ".join(all_tokens).casefold()]
    return all_tokens


def _hashes(token: str, rules: int) -> tuple[int, ...]:
    return tuple(stem_hash(word.stem) for word in words(token, rules))


_cached_hashes = lru_cache(maxsize=_MOST_CACHED_TOKENS)(_hashes)
