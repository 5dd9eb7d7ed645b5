"""A text's keywords, in any script, and BM25's weights for them."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import regex
import Stemmer
import xxhash
from numpy.typing import ArrayLike, NDArray

from cince_index.arrays import Floats, Ints

# One number per distinct term: 56 bits of its hash, then its count in quarters. No word can be read from it.
Terms = NDArray[np.uint64]

_K1, _B = 1.5, 0.75
_LONGEST = 4  # times the mean length. Past that, length no longer counts against a text's terms.
_LEAD_COUNTS = [4 + round(8 * math.exp(-place / 10)) for place in range(28)]
_UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = r"[\p{L}\p{N}\p{M}]"
_WORD = rf"[{_LETTER}--{_UNSPACED}]+"
_TOKEN = regex.compile(rf"(?V1){_WORD}(?:[-_./:'’]{_WORD})*|[{_LETTER}&&{_UNSPACED}]+")
_IS_UNSPACED = regex.compile(_UNSPACED)
_CONTRACTION = regex.compile(r"^\p{L}+n['’]t$|['’](s|d|m|ll|re|ve)$")  # Or "won't" would meet "won".
_IS_CODE = regex.compile(r"[\d_./:]")
_JOINTS = regex.compile(r"[-_./:'’]")
# Soft hyphens, emoji selectors and the like; and signs that NFKC would join to a name as letters.
_IGNORED = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}™℠--\N{ZERO WIDTH SPACE}]")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
_STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being between both but by can could did
    do does doing during each for from had has have having he her here him his how i if in into is it its me
    my of on or our she should so some such than that the their them then there these they this those
    through to was we were what when where which while who whom whose why will with would you your""".split()  # noqa: SIM905
)


def terms(text: str) -> Terms:
    """A term near the start, where titles and topic sentences are, counts up to three times."""
    counts: dict[int, int] = {}
    first_counts = iter(_LEAD_COUNTS)
    for token in tokens(text):
        for hash in token_hashes(token):
            first = next(first_counts, 4)
            counts[hash] = counts[hash] + 4 if hash in counts else first
    return np.array([hash | min(count, 255) for hash, count in counts.items()], dtype="<u8")


def spellings(text: str) -> dict[int, str]:
    """For the hash of each of a text's terms, the word as it first stands there, in lower case."""
    return {_hash(stem): word for token in reversed(tokens(text)) for word, stem in _words(token)}


def tokens(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _IGNORED.sub("", text)).replace("\N{HYPHEN}", "-")
    found: list[str] = _TOKEN.findall(text.casefold())
    if len(found) > 1 and not any(map(token_hashes, found)):
        return [" ".join(found)]  # "Who are you?" is all stop words, so it is one term.
    return found


@lru_cache(maxsize=1 << 17)
def token_hashes(token: str) -> tuple[int, ...]:
    return tuple(_hash(stem) for _, stem in _words(token))


def _hash(stem: str) -> int:
    return xxhash.xxh3_64_intdigest(stem.encode()) & ~0xFF


def _words(token: str) -> Iterator[tuple[str, str]]:
    """The terms in one token, each as (its spelling there, its stem)."""
    if _IS_UNSPACED.match(token):
        # Without spaces to find words by, every character and every pair of neighbours is a term.
        yield from ((piece, piece) for piece in [*token, *map(str.__add__, token, token[1:])])
        return
    if not (token := _CONTRACTION.sub("", token)):
        return
    words = _JOINTS.split(token)
    if len(words) > 1 and _IS_CODE.search(token):  # "ERR-4012" is a term of its own, and meets "err4012".
        yield token, token if token.replace(".", "").isdecimal() else "".join(words)
    stemmer = Stemmer.Stemmer("english", 0)  # Cheap to make, and not safe to share between threads.
    for word in words:
        if word not in _STOP_WORDS:
            bare = word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", word))
            yield word, stemmer.stemWord(bare)


def flatten(texts: Sequence[Terms]) -> tuple[Ints, Terms]:
    """Which text each term belongs to, and the terms."""
    sizes = np.array([len(terms) for terms in texts], dtype=np.int64)
    return np.repeat(np.arange(len(texts)), sizes), np.concatenate([np.empty(0, np.uint64), *texts])


def term_hashes(terms: Terms) -> Terms:
    return terms & ~np.uint64(0xFF)


def term_counts(terms: NDArray[np.unsignedinteger]) -> Floats:
    return terms.astype(np.uint8).astype(np.float32) / np.float32(4)


def inverse_frequency(documents_with_term: ArrayLike, documents: float) -> NDArray[np.float64]:
    found = np.asarray(documents_with_term, dtype=np.float64)
    return np.log1p((documents - found + 0.5) / (found + 0.5))


def saturation(counts: Floats, relative_lengths: Floats) -> Floats:
    """BM25's weight, from 0 to below 1, for a term's count in a text of that many times the mean length."""
    return np.asarray(counts / (counts + _K1 * (1 - _B + _B * np.minimum(relative_lengths, _LONGEST))))
