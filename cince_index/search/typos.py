"""Corrects a query's misspelt words to those that the records have, and recognises gibberish."""

from string import ascii_lowercase

import numpy as np
import regex

from cince_index.arrays import Ints
from cince_index.keywords.rules import LATEST_RULES
from cince_index.keywords.terms import stem_hash, term_set, token_hashes
from cince_index.keywords.words import JOINER, LETTER, stem, tokens
from cince_index.model.general import is_english_word
from cince_index.store.cache.snapshot import Snapshot

# A shorter word is one letter away from too many others. Codes and acronyms are meant as they are typed,
# and so is a name: a word with a capital that doesn't begin the query.
_PLAIN_WORD = regex.compile(
    rf"(?V1)(?<!{LETTER}{JOINER}?)(?:^\p{{Lu}}|\p{{Ll}})\p{{Ll}}{{4,23}}(?!{JOINER}?{LETTER})"
)
_MOST_CORRECTIONS = 4  # A query with more unknown words is in another language.


def corrected(query: str, snapshot: Snapshot) -> str:
    """Replace each word that is neither English nor in a visible record by the commonest one edit away."""
    spellings = dict.fromkeys(_PLAIN_WORD.findall(query))
    foreign = [word for word in spellings if not _is_english(word)]
    if not foreign:
        return query
    counts = _record_counts(foreign, snapshot)
    unknown = [word for word, count in zip(foreign, counts, strict=True) if not count]
    if len(unknown) > _MOST_CORRECTIONS:
        return query

    corrections = {}
    for word in unknown:
        edits = _single_edits(word)
        counts = _record_counts(edits, snapshot)
        if counts.any():
            corrections[word] = edits[counts.argmax()]
    return str(_PLAIN_WORD.sub(lambda word: corrections.get(word[0], word[0]), query))


def is_gibberish(query: str, snapshot: Snapshot) -> bool:
    """Say whether the query has words, but none that is English or in a visible record."""
    hashes = []
    for token in tokens(query, LATEST_RULES):
        if token.isdecimal() or _is_english(token):
            return False
        hashes.append(token_hashes(token, LATEST_RULES)[0])  # The word as a whole comes first.
    rows = snapshot.occurrences(np.unique(np.array(hashes, dtype=np.uint64))).rows
    return bool(hashes) and not len(rows)


def _is_english(word: str) -> bool:
    return all(map(is_english_word, term_set(word)))  # A stop word has no term, and so passes.


def _record_counts(words: list[str], snapshot: Snapshot) -> Ints:
    """Count the visible records that have each word."""
    hashes = np.array([stem_hash(stem(word.casefold())) for word in words], dtype=np.uint64)
    distinct, positions = np.unique(hashes, return_inverse=True)
    return np.bincount(snapshot.occurrences(distinct).terms, minlength=len(distinct))[positions]


def _single_edits(word: str) -> list[str]:
    """Return the spellings that one slip could have turned into this one, the likeliest slips first.

    People rarely get the first letter wrong, so it stays.
    """
    letters = sorted({*ascii_lowercase, *word[1:]})
    splits = [(word[:place], word[place:]) for place in range(1, len(word) + 1)]
    swapped = [start + end[1] + end[0] + end[2:] for start, end in splits if len(end) > 1]
    shortened = [start + end[1:] for start, end in splits if end]
    lengthened = [start + letter + end for start, end in splits for letter in letters]
    replaced = [start + letter + end[1:] for start, end in splits if end for letter in letters]
    return [*swapped, *shortened, *lengthened, *replaced]
