"""Notices words that have changed places, as in "from Paris to Rome" and "from Rome to Paris"."""

from collections import Counter
from itertools import combinations

from cince_index.keywords.terms import term_set
from cince_index.search.verifier.tokens import is_word

_START = ""
_DETERMINERS = frozenset("a an the my your his her its our their this that these those".split())  # noqa: SIM905
# What stands on either side of these can change sides.
_SYMMETRIC = frozenset("and or nor vs versus , . & / ( is are was were".split())  # noqa: SIM905
_DIRECTIONS = frozenset(["to", "from", "than", "before", "after"])
_SYNONYMS = {"into": "to", "onto": "to"}
_PREPOSITION_NAMES = """about above after against at before below by during for from in into of on onto over
    since through to under until with"""
_PREPOSITIONS = frozenset(_PREPOSITION_NAMES.split())
# Within each of these sets, one preposition can often stand for another.
_INTERCHANGEABLE = [
    {"at", "in", "on", "into", "onto", "during", "of", "for", "about", "with"},
    {"to", "into", "onto", "for", "with"},
    {"by", "through", "with"},
    {"of", "from"},
    {"above", "over"},
    {"below", "under"},
]
_FORMS_OF_BE = frozenset(["is", "are", "was", "were", "be", "been", "being"])


def roles_are_swapped(first: list[str], second: list[str]) -> bool:
    """Say whether two words of the texts' tokens come in the other order, each where the other stood.

    A word's place is known by the token before it.
    """
    before = _preceding_tokens(first)
    after = _preceding_tokens(second)
    moved = [word for word in before if word in after and before[word] != after[word]]
    positions = {word: position for position, word in enumerate(after)}
    for one, other in combinations(moved, 2):
        places = {before[one], before[other], after[one], after[other]}
        if positions[one] < positions[other] or places & _SYMMETRIC:
            continue
        exchanged = {before[one]} & {after[other]} | {before[other]} & {after[one]}
        if len(exchanged) == 2 or exchanged & _DIRECTIONS:
            return True
    return False


def only_relations_differ(first: list[str], second: list[str]) -> bool:
    """Say whether the texts have the same content words in one order, but another preposition or voice.

    Examples are "sent to you" and "sent by you", and "causes" and "is caused by".
    """
    our_terms, our_gaps = _terms_and_gaps(first)
    their_terms, their_gaps = _terms_and_gaps(second)
    if our_terms != their_terms:
        return False
    if _passive_verbs(our_gaps, their_gaps) or _passive_verbs(their_gaps, our_gaps):
        return True
    for our_gap, their_gap in zip(our_gaps, their_gaps, strict=True):
        ours = (our_gap - their_gap) & _PREPOSITIONS
        theirs = (their_gap - our_gap) & _PREPOSITIONS
        if ours and theirs and not any(ours | theirs <= alike for alike in _INTERCHANGEABLE):
            return True
    return False


def _terms_and_gaps(found: list[str]) -> tuple[list[set[int]], list[set[str]]]:
    """Return the terms of each content word, and the small words before, between and after those."""
    terms = []
    gaps: list[set[str]] = [set()]
    for token in map(str.casefold, found):
        if token not in _PREPOSITIONS and (own := term_set(token)):
            terms.append(own)
            gaps.append(set())
        else:
            gaps[-1].add(token)
    return terms, gaps


def _passive_verbs(gaps: list[set[str]], other_gaps: list[set[str]]) -> list[int]:
    """Return the positions of the words that stand between "is" and "by" in just the first text."""
    return [
        position
        for position in range(len(gaps) - 1)
        if gaps[position] & _FORMS_OF_BE
        and "by" in gaps[position + 1] - other_gaps[position + 1]
        and not other_gaps[position + 1] & _PREPOSITIONS
    ]


def _preceding_tokens(found: list[str]) -> dict[str, str]:
    """Return the token before each word that occurs once, in the order of the text."""
    lowered = [token.casefold() for token in found]
    kept = [_SYNONYMS.get(token, token) for token in lowered if token not in _DETERMINERS]
    counts = Counter(kept)
    pairs = zip(kept, [_START, *kept], strict=False)
    return {word: previous for word, previous in pairs if counts[word] == 1 and is_word(word)}
