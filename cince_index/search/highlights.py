"""Finds a query's words in a text, and cuts a snippet around them."""

import re
from bisect import bisect
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import regex

from cince_index.keywords.terms import term_set
from cince_index.keywords.words import GROUPED_NUMBER, IGNORED, JOINER, LANGUAGE_SIGN, LETTER, UNSPACED
from cince_index.store.records import checked_count

Span = tuple[int, int]

_ELLIPSIS = "..."
_MOST_CACHED = 2**16  # runs
_LONGEST_CACHED = 20  # characters

# Terms are made from normalised text, but spans must fit the text as it is stored. So these patterns also
# take in what normalising would remove or replace.
_SPACED = rf"[{LETTER}--{UNSPACED}--\p{{M}}]"
_WORD = rf"{_SPACED}(?:{IGNORED}*+[{LETTER}--{UNSPACED}])*"
_JOINED_WORDS = rf"{_WORD}(?:[{JOINER}\u2010\u2011－＿．／：]{_WORD})*"
_CHARACTER = rf"[{LETTER}&&{UNSPACED}][\p{{M}}\uff9e\uff9f]*"  # With its vowel, tone or voicing marks.
_TOKEN = regex.compile(
    rf"(?V1)(?:{GROUPED_NUMBER}(?:{JOINER}?{_JOINED_WORDS})?|{_JOINED_WORDS})(?:{LANGUAGE_SIGN})?|{_CHARACTER}"
)
_UNSPACED_RUN = re.compile(r"\S+")
_PART = regex.compile(rf"(?V1){_WORD}")


class Snippet(NamedTuple):
    """A snippet is a short stretch of a text, to show in a list of hits.

    Attributes:
        text: The stretch, as plain text. Escape it before you put it in a page.
        highlights: The (start, stop) positions of the matching words in the snippet's `text`.
    """

    text: str
    highlights: list[Span]


def highlights(text: str, query: str) -> list[Span]:
    """Return the spans of the words that share a term with the query, in order. Spans that touch are one."""
    wanted = _terms_of_query(query)
    if not wanted:
        return []
    spans: list[Span] = []
    for start, stop in _matching_spans(text, wanted):
        if spans and spans[-1][1] == start:
            start, _ = spans.pop()
        spans.append((start, stop))
    if not spans and term_set(text) == wanted:  # A phrase of only stop words matches as a whole.
        return [(len(text) - len(text.lstrip()), len(text.rstrip()))]
    return spans


def snippet(text: str, query: str = "", length: int = 280) -> Snippet:
    """Cut out the `length` characters with the most matching words, with white space made single spaces."""
    length = checked_count(length, "length")
    line = " ".join(text.split())
    spans = highlights(line, query)
    start = _best_start(line, spans, length)
    stop = start + length
    prefix = _ELLIPSIS if start > 0 else ""
    suffix = _ELLIPSIS if stop < len(line) else ""
    shift = len(prefix) - start
    shown = [(first + shift, min(last, stop) + shift) for first, last in spans if start <= first < stop]
    return Snippet(prefix + line[start:stop] + suffix, shown)


def _matching_spans(text: str, wanted: Set[int]) -> Iterator[Span]:
    """Yield each matching token. If just some parts of one like "ERR-4012" match, yield those.

    Finding tokens is slow, so only the runs between spaces that have a wanted term are searched.
    """
    matching = {run for run in set(text.split()) if not _terms_of(run).isdisjoint(wanted)}
    runs = (run.span() for run in _UNSPACED_RUN.finditer(text) if run[0] in matching)
    for token in chain.from_iterable(_TOKEN.finditer(text, *span) for span in runs):
        terms = _terms_of(token[0])
        if terms.isdisjoint(wanted):
            continue
        parts = [] if terms <= wanted else _PART.finditer(text, *token.span())
        matching_parts = [part.span() for part in parts if not term_set(part[0]).isdisjoint(wanted)]
        yield from matching_parts or [token.span()]


def _terms_of(run: str) -> frozenset[int]:
    longest = _LONGEST_CACHED if run.isascii() else _LONGEST_CACHED // 4
    return _cached_terms(run) if len(run) <= longest else _terms_of_tokens(run)


def _terms_of_tokens(run: str) -> frozenset[int]:
    return frozenset(term for token in _TOKEN.findall(run) for term in term_set(token))


@lru_cache(maxsize=8)  # Each hit of a search asks for the same.
def _terms_of_query(query: str) -> frozenset[int]:
    return frozenset(term_set(query))


_cached_terms = lru_cache(_MOST_CACHED)(_terms_of_tokens)


def _best_start(line: str, spans: list[Span], length: int) -> int:
    """Start a word shortly before the densest run of spans, unless the line's beginning shows them all."""
    if not spans or spans[-1][1] <= length:
        return 0
    context = length // 7  # characters to show before the first span
    reach = length - 3 * context // 2  # This leaves room for the last span's own letters.
    starts = [start for start, _ in spans]
    densest = max(range(len(starts)), key=lambda first: bisect(starts, starts[first] + reach) - first)
    earliest = min(starts[densest] - context, len(line) - length)
    if earliest <= 0:
        return 0
    after_a_space = line.find(" ", earliest, starts[densest]) + 1
    return max(earliest, after_a_space)
