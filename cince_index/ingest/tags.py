"""Works out which of a file's new records get the tags, the keys that a user has added, of its old ones."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from cince_index.ingest.entry import RESERVED_KEYS
from cince_index.ingest.likeness import word_pairs
from cince_index.ingest.ownership import Owned
from cince_index.ingest.records import Draft
from cince_index.store.records import Record
from cince_index.texts import text_digest

Tags = dict[str, Any]

_MOST_TO_COMPARE = 20_000  # Of more edited records than this, each keeps the tags of its place.
_MOST_HOLDERS = 50  # A pair of words that more records have tells nothing.
_SHARE_OF_AN_EDIT = 0.75


@dataclass(eq=False, slots=True)
class _Summary:
    """Holds enough of an old or new record to find its match."""

    id: str
    place: str  # Its number in the file, as in "3" or "3#2".
    text: int
    content: int  # Its text and cells.
    tags: Tags


def moving_tags(
    stored: Callable[[], Iterator[Owned]], drafts: Callable[[], Iterator[Draft]], file_keys: set[str]
) -> dict[str, Tags]:
    """Return, by their places, the tags of the drafts that don't simply keep those that their id has.

    A tag stays with a row's own id. Otherwise it goes to the same content, the same text, a like text,
    or the text that has taken its place; in that order.
    """
    if not any(owned.tags(file_keys) for owned in stored()):
        return {}
    old = []
    own_ids = set()
    for owned in stored():
        if place := _place(owned.record):
            old.append(_summary(owned.record, place, owned.tags(file_keys)))
        else:
            own_ids.add(owned.record.id)
    old.sort(key=_order)
    new = []
    for draft in drafts():
        if draft.id in own_ids:
            own_ids.remove(draft.id)
        else:
            new.append(_summary(draft, draft.place, {}))
    matches: dict[_Summary, list[_Summary]] = {}
    for key in ("content", "text"):
        matches |= _equal(*_unmatched(new, old, matches), attrgetter(key))
    edited, replaced = _unmatched(new, old, matches)
    if edited and 0 < len(replaced) <= _MOST_TO_COMPARE:
        matches |= _alike(_with_texts(edited, drafts()), replaced, stored())
    matches |= _equal(*_unmatched(new, old, matches), attrgetter("place"))

    moving = {}
    for summary in new:
        earlier = matches.get(summary, [])
        if [match.id for match in earlier] != [summary.id]:
            moving[summary.place] = _shared_tags(earlier)
    return moving


def _place(record: Record) -> str:
    """Return the end of an id such as `a.md#3`, or nothing for a row's own id."""
    start = f"{record.metadata.get('source')}#"
    return record.id.removeprefix(start).replace("+", "") if record.id.startswith(start) else ""


def _summary(record: Record, place: str, tags: Tags) -> _Summary:
    cells = {key: value for key, value in record.metadata.items() if key not in (*RESERVED_KEYS, *tags)}
    content = text_digest(record.text + json.dumps(cells, sort_keys=True))
    return _Summary(record.id, place, text_digest(record.text), content, tags)


def _order(summary: _Summary) -> list[tuple[int, str]]:
    return [(len(digits), digits) for digits in summary.place.split("#")]


def _unmatched(
    new: list[_Summary], old: list[_Summary], matches: dict[_Summary, list[_Summary]]
) -> tuple[list[_Summary], list[_Summary]]:
    used = {match for earlier in matches.values() for match in earlier}
    return [summary for summary in new if summary not in matches], [
        summary for summary in old if summary not in used
    ]


def _equal(
    new: list[_Summary], old: list[_Summary], key: Callable[[_Summary], object]
) -> dict[_Summary, list[_Summary]]:
    """Pair those with equal keys, each once and in order."""
    queues: defaultdict[object, deque[_Summary]] = defaultdict(deque)
    for summary in old:
        queues[key(summary)].append(summary)
    return {summary: [queues[key(summary)].popleft()] for summary in new if queues.get(key(summary))}


def _with_texts(new: list[_Summary], drafts: Iterator[Draft]) -> Iterator[tuple[_Summary, str]]:
    by_place = {summary.place: summary for summary in new}
    return ((by_place[draft.place], draft.text) for draft in drafts if draft.place in by_place)


def _alike(
    new: Iterator[tuple[_Summary, str]], old: list[_Summary], stored: Iterator[Owned]
) -> dict[_Summary, list[_Summary]]:
    """Match each new text with the old ones that it has most of, or that have most of it."""
    by_id = {summary.id: summary for summary in old}
    sizes = {}
    holders = defaultdict(list)
    for owned in stored:
        if summary := by_id.get(owned.record.id):
            pairs = word_pairs([owned.record.text])
            sizes[summary] = len(pairs)
            for pair in pairs:
                holders[pair].append(summary)
    matches = {}
    for summary, text in new:
        pairs = word_pairs([text])
        telling = (holders[pair] for pair in pairs if 0 < len(holders.get(pair, [])) <= _MOST_HOLDERS)
        shared = Counter(holder for pair_holders in telling for holder in pair_holders)
        alike = [holder for holder, count in shared.items() if count > min(sizes[holder], len(pairs)) / 2]
        # Either the closest has most of the text, which is then an edit of it, or several were joined.
        most = max(shared.values(), default=0)
        closest = [holder for holder in alike if shared[holder] == most]
        if alike:
            matches[summary] = closest if most > len(pairs) * _SHARE_OF_AN_EDIT else alike
    return matches


def _shared_tags(earlier: list[_Summary]) -> Tags:
    """Where records were joined, only what all of them had is sure to hold for the whole."""
    if not earlier:
        return {}
    first, *others = (summary.tags for summary in earlier)
    return {
        key: value
        for key, value in first.items()
        if all(key in tags and tags[key] == value for tags in others)
    }
