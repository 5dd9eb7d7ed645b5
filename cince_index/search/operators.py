"""Reads `"an exact phrase"` and `-word` in a query, and finds the records that meet them."""

from typing import NamedTuple

import numpy as np
import regex

from cince_index.arrays import Ints
from cince_index.errors import InputError
from cince_index.keywords.terms import token_hashes
from cince_index.keywords.words import (
    LANGUAGE_SIGN,
    LETTER,
    UNSPACED,
    normalised,
    tokens,
    ungrouped,
    unmarked,
)
from cince_index.store.cache.snapshot import Snapshot
from cince_index.store.store import Reader

MAX_OPERATORS = 32
MAX_PHRASE_CHARACTERS = 500

_OPERATOR = regex.compile(
    r"""(?P<minus>(?<!\S)-)?["“„](?P<phrase>[^"“”„]*+)["”“]|(?P<minus>(?<!\S)-)(?P<word>[\p{L}\d]\S*+)"""
)
_SPACED_LETTER = rf"[{LETTER}--\d--{UNSPACED}]"
_ONE_WORD = regex.compile(rf"(?V1)[{LETTER}--{UNSPACED}]+(?:{LANGUAGE_SIGN})?")
_PIECE = regex.compile(rf"(?V1)(?P<word>{_SPACED_LETTER}+(?:{LANGUAGE_SIGN})?)|(?P<number>\d+)|{LETTER}")
_RECORDS_PER_READ = 1024


class Condition(NamedTuple):
    """Says that a record must have some words, or must lack them."""

    words: str
    is_wanted: bool
    is_quoted: bool


def split_off_conditions(query: str) -> tuple[str, list[Condition]]:
    """Return the text to rank by, which keeps the wanted phrases, and the conditions."""
    conditions = []
    for found in _OPERATOR.finditer(query):
        words = found["word"] or found["phrase"]
        if len(words) > MAX_PHRASE_CHARACTERS:
            raise InputError(f"A phrase has {len(words):,} characters; the limit is {MAX_PHRASE_CHARACTERS}.")
        if _PIECE.search(words):
            conditions.append(Condition(words, is_wanted=not found["minus"], is_quoted=not found["word"]))
    if len(conditions) > MAX_OPERATORS:
        raise InputError(f"The query has {len(conditions):,} operators; the limit is {MAX_OPERATORS}.")
    text = _OPERATOR.sub(lambda found: "" if found["minus"] else f" {found['phrase']} ", query)
    if conditions and not text.strip():
        raise InputError("The query only rules words out. Add something to search for.")
    return " ".join(text.split()), conditions


def meeting(conditions: list[Condition], reader: Reader) -> Snapshot:
    """Narrow the reader's rows to those that meet all the conditions."""
    pool = reader.snapshot
    for condition in conditions:
        has_words = np.zeros_like(pool.visible)
        has_words[_rows_having(condition, reader, pool.rows())] = True
        pool = pool.narrowed(has_words if condition.is_wanted else ~has_words)
    return pool


def _rows_having(condition: Condition, reader: Reader, rows: Ints) -> Ints:
    """Find a single word by its stem, and anything else by reading the records that could have it."""
    if reader.model.encoders.keywords:
        rules = reader.model.encoders.rules
        if not condition.is_quoted and _ONE_WORD.fullmatch(condition.words):
            hashes = [hash for token in tokens(condition.words, rules) for hash in token_hashes(token, rules)]
            if hashes:
                return _rows_with_terms(hashes[:1], reader, rows)  # The word as a whole comes first.
        plain_words = filter(str.isalpha, tokens(condition.words.casefold(), rules))
        hashes = list({hash for word in plain_words for hash in token_hashes(word, rules)})
        rows = _rows_with_terms(hashes, reader, rows)

    phrase = _phrase_pattern(condition.words)
    having = []
    for start in range(0, len(rows), _RECORDS_PER_READ):
        batch = rows[start : start + _RECORDS_PER_READ].tolist()
        for row, record in zip(batch, reader.records(batch), strict=True):
            if phrase.search(_plain(record.text)):
                having.append(row)
    return np.array(having, dtype=np.int64)


def _rows_with_terms(hashes: list[int], reader: Reader, rows: Ints) -> Ints:
    found = reader.snapshot.occurrences(np.array(hashes, dtype=np.uint64))
    term_counts = np.bincount(found.rows, minlength=len(reader.snapshot.visible))
    return np.asarray(rows[term_counts[rows] == len(hashes)])


def _plain(text: str) -> str:
    return unmarked(ungrouped(normalised(text)).casefold())


def _phrase_pattern(phrase: str) -> "regex.Pattern[str]":
    """Match the phrase's words in order in a `_plain` text, with only spaces or punctuation between."""
    patterns = []
    for piece in _PIECE.finditer(_plain(phrase)):
        pattern = regex.escape(piece[0])
        if piece["word"]:
            pattern = rf"(?<!{_SPACED_LETTER}){pattern}(?!{_SPACED_LETTER}|{LANGUAGE_SIGN})"
        elif piece["number"]:
            pattern = rf"(?<!\d){pattern}(?!\d)"
        patterns.append(pattern)
    return regex.compile("(?V1)" + rf"[^{LETTER}]*".join(patterns))
