"""Notices words that have changed places, as in "from Paris to Rome" and "from Rome to Paris"."""

from collections import Counter
from itertools import combinations

from cince_index.search.verifier.tokens import is_word

_START = ""
_DETERMINERS = frozenset("a an the my your his her its our their this that these those".split())  # noqa: SIM905
# What stands on either side of these can change sides.
_SYMMETRIC = frozenset("and or nor vs versus , . & / ( is are was were".split())  # noqa: SIM905
_DIRECTIONS = frozenset(["to", "from", "than", "before", "after"])
_SYNONYMS = {"into": "to", "onto": "to"}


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


def _preceding_tokens(found: list[str]) -> dict[str, str]:
    """Return the token before each word that occurs once, in the order of the text."""
    lowered = [token.casefold() for token in found]
    kept = [_SYNONYMS.get(token, token) for token in lowered if token not in _DETERMINERS]
    counts = Counter(kept)
    pairs = zip(kept, [_START, *kept], strict=False)
    return {word: previous for word, previous in pairs if counts[word] == 1 and is_word(word)}
