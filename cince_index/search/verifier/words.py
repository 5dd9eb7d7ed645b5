"""Compares the words of two texts, for the small changes that the verifier's model may overlook."""

from typing import NamedTuple, Self

import regex

from cince_index.keywords.terms import term_set
from cince_index.keywords.words import unmarked
from cince_index.search.verifier.quantities import quantities
from cince_index.search.verifier.tokens import is_word, tokens

_NEGATION = regex.compile(r"not?|never|without|cannot|\w+n't|(?:ca|do|does|did|is|are|was|wo)nt")
_CODE = regex.compile(r"\p{L}.*[\d_@+#]|\w\w[./]\w\w")  # as in "B12", "C++" and "config.yaml"
_OPENERS = frozenset('.!?:"“(')  # A capital after these shows no name.
_QUESTION_WORDS = frozenset(["how", "when", "where", "who", "why"])
_FEWEST_EXTRA_TERMS = 3
_MOST_TERMS_OF_A_SHORT_TEXT = 5


class Edit(NamedTuple):
    """Says how the content words of two texts differ."""

    replaced: tuple[str, str] | None  # The two words, if each text has just one that the other lacks.
    adds: bool  # Whether one has all the words of the other, and more.
    adds_a_third: bool  # Whether it does, and has at least a third more than a short text.
    doubles: bool  # Whether one has twice as many, and several more.
    is_short: bool  # Whether either has only a few.
    most_own_terms: int  # How many one has that the other lacks, for the text that has more such.
    lone_numbers: int  # How many numbers just one text has.

    @classmethod
    def between(cls, first: str, second: str) -> Self:
        ours = term_set(first)
        theirs = term_set(second)
        replaced = None
        # Opposites are to be expected if just one text is negated, as in "dirty" and "not clean".
        if len(ours - theirs) == len(theirs - ours) == 1 and _is_negated(first) == _is_negated(second):
            replaced = _word_with(first, ours - theirs), _word_with(second, theirs - ours)
        fewer, more = sorted([len(ours), len(theirs)])
        adds = ours < theirs or theirs < ours
        return cls(
            replaced,
            adds,
            adds_a_third=adds and 3 * more >= 4 * fewer and fewer <= _MOST_TERMS_OF_A_SHORT_TEXT,
            doubles=more >= 2 * fewer and more - fewer >= _FEWEST_EXTRA_TERMS,
            is_short=fewer <= _MOST_TERMS_OF_A_SHORT_TEXT,
            most_own_terms=max(len(ours - theirs), len(theirs - ours)),
            lone_numbers=len(quantities(first).keys() ^ quantities(second).keys()),
        )


def names_differ(first: list[str], second: list[str]) -> bool:
    """Say whether the texts differ in nothing but names or codes."""
    ours = _own_words(first, second)
    theirs = _own_words(second, first)
    if len(ours) != len(theirs):  # One may abbreviate the other.
        return False
    return bool(ours) and ours <= _names(first) and theirs <= _names(second)


def only_one_is_negated(first: list[str], second: list[str]) -> bool:
    """Say whether the texts have the same content words, and a different number of negations."""
    ours = [token for token in first if not _NEGATION.fullmatch(token.casefold())]
    theirs = [token for token in second if not _NEGATION.fullmatch(token.casefold())]
    if len(first) - len(ours) == len(second) - len(theirs):
        return False
    return term_set(" ".join(ours)) == term_set(" ".join(theirs))


def question_words_differ(first: list[str], second: list[str]) -> bool:
    """Say whether the texts have the same content words, and one asks why, say, and the other when."""
    asked = {first[0].casefold(), second[0].casefold()}
    if len(asked & _QUESTION_WORDS) < 2 or asked == {"how", "where"}:  # Both ask for the way to do a thing.
        return False
    return term_set(" ".join(first)) == term_set(" ".join(second))


def _is_negated(text: str) -> bool:
    return any(_NEGATION.fullmatch(token) for token in tokens(text.casefold()))


def _word_with(text: str, terms: set[int]) -> str:
    return next((token for token in tokens(text) if term_set(token) & terms), text)


def _own_words(found: list[str], others: list[str]) -> set[str]:
    return {_spelling(token) for token in found if is_word(token)} - set(map(_spelling, others))


def _names(found: list[str]) -> set[str]:
    names = set()
    for token, previous in zip(found, [".", *found], strict=False):
        capitals = token[1:] if previous in _OPENERS else token
        if capitals != capitals.lower() or _CODE.search(token):
            names.add(_spelling(token))
    return names - {"i"}


def _spelling(token: str) -> str:
    return unmarked(token.casefold()).removesuffix("'s").replace(".", "")
