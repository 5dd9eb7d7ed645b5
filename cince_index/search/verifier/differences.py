"""Finds the parts in which two texts differ, so that what they share neither costs time nor hides those."""

from collections.abc import Callable, Hashable
from difflib import SequenceMatcher
from itertools import takewhile

from cince_index.search.verifier.tokens import plain, sentences, wording

Part = tuple[str, str]  # What each text has in one place. Either may be empty.

_MOST_WORDS_TO_KEEP_WHOLE = 80
_CONTEXT_WORDS = 12  # on each side of a change inside a very long sentence
_MOST_ITEMS_TO_ALIGN = 4_000  # Aligning can take time with the square of their number.


def differing_parts(first: str, second: str) -> list[Part]:
    """Return the runs of sentences that differ, or the words around each change if a run is long."""
    if plain(first) == plain(second):
        return []
    ours, theirs = _trimmed(sentences(first), sentences(second), wording)
    whole = _joined(ours, theirs)
    if _is_short(whole):
        return [whole] if any(whole) else []
    parts = []
    for our_run, their_run in _changes(ours, theirs, wording, context=0):
        part = _joined(our_run, their_run)
        if _is_short(part):
            parts.append(part)
        elif len(our_run) == len(their_run):
            for pair in zip(our_run, their_run, strict=True):
                parts += _short_parts(pair)
        else:
            parts += _short_parts(part)
    return parts


def _short_parts(part: Part) -> list[Part]:
    if _is_short(part):
        return [part]
    ours, theirs = _trimmed(part[0].split(), part[1].split(), str.casefold, _CONTEXT_WORDS)
    return [_joined(*change) for change in _changes(ours, theirs, str.casefold, _CONTEXT_WORDS)]


def _trimmed(
    ours: list[str], theirs: list[str], key: Callable[[str], Hashable], context: int = 0
) -> tuple[list[str], list[str]]:
    """Drop the items with which both lists begin or end, but for some context."""

    def surplus(one: list[str], other: list[str]) -> int:
        pairs = zip(one, other, strict=False)
        shared = takewhile(lambda pair: pair[0] == pair[1] or key(pair[0]) == key(pair[1]), pairs)
        return max(len(list(shared)) - context, 0)

    start = surplus(ours, theirs)
    end = surplus(ours[start:][::-1], theirs[start:][::-1])
    return ours[start : len(ours) - end], theirs[start : len(theirs) - end]


def _changes(
    ours: list[str], theirs: list[str], key: Callable[[str], Hashable], context: int
) -> list[tuple[list[str], list[str]]]:
    if max(len(ours), len(theirs)) > _MOST_ITEMS_TO_ALIGN:
        return [(ours, theirs)]
    matcher = SequenceMatcher(None, list(map(key, ours)), list(map(key, theirs)))
    changes = []
    for group in matcher.get_grouped_opcodes(context):
        _, our_start, _, their_start, _ = group[0]
        _, _, our_stop, _, their_stop = group[-1]
        changes.append((ours[our_start:our_stop], theirs[their_start:their_stop]))
    return changes


def _joined(ours: list[str], theirs: list[str]) -> Part:
    return " ".join(ours), " ".join(theirs)


def _is_short(part: Part) -> bool:
    return all(side.count(" ") < _MOST_WORDS_TO_KEEP_WHOLE for side in part)
