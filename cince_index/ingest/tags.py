"""Works out which of a file's new records get the tags, the keys that a user has added, of its old ones.

A tag may say who is allowed to see a record. So in doubt a record gets none.
"""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cince_index.ingest.entry import RESERVED_KEYS
from cince_index.ingest.likeness import word_pairs
from cince_index.ingest.ownership import Owned
from cince_index.ingest.readers import is_table
from cince_index.ingest.records import Draft
from cince_index.store.records import Record
from cince_index.texts import text_digest

Tags = dict[str, Any]

_MOST_TO_COMPARE = 20_000  # edited records, by their words
_MOST_HOLDERS = 50  # A pair of words that more of them have tells nothing.
_SHARE_OF_AN_EDIT = 0.75


@dataclass(eq=False, slots=True)
class _Summary:
    """Holds enough of an old or new record to find its match. The numbers are digests."""

    id: str
    place: str  # Its number in the file, as in "3" or "3#2".
    text: int
    cells: int  # Those of a row, or 0 for a passage.
    headings: int  # Or 0 without any.
    tags: Tags


def moving_tags(
    stored: Callable[[], Iterator[Owned]], drafts: Callable[[], Iterator[Draft]], file_keys: set[str]
) -> dict[str, Tags]:
    """Return, by their places, the tags of the drafts that don't simply keep those that their id has."""
    if not any(owned.tags(file_keys) for owned in stored()):
        return {}
    old = []
    own_ids = set()
    for owned in stored():
        if place := _place(owned.record):
            old.append(_summary(owned.record, place, owned.tags(file_keys)))
        else:
            own_ids.add(owned.record.id)
    old.sort(key=lambda summary: [(len(digits), digits) for digits in summary.place.split("#")])
    new = []
    for draft in drafts():
        if draft.id in own_ids:  # A tag stays with a row's own id.
            own_ids.remove(draft.id)
        else:
            new.append(_summary(draft, draft.place, {}))

    matching = _Matching(old, new)
    matching.pair_in_order(lambda summary: (summary.text, summary.cells))
    matching.join_all(lambda summary: summary.text)
    matching.join_alike((owned.record for owned in stored()), drafts())
    matching.join_all(lambda summary: summary.headings)
    matching.pair_by_position()

    moving = {}
    for summary in new:
        earlier = matching.matches.get(summary, [])
        if [match.id for match in earlier] != [summary.id]:
            moving[summary.place] = _shared_tags(earlier)
    return moving


class _Matching:
    """Each method matches some of the old and new records that are still unmatched."""

    def __init__(self, old: list[_Summary], new: list[_Summary]) -> None:
        self._old = old
        self._new = new
        self.matches: dict[_Summary, list[_Summary]] = {}

    def pair_in_order(self, key: Callable[[_Summary], object]) -> None:
        old, new = self._unmatched()
        queues: defaultdict[object, deque[_Summary]] = defaultdict(deque)
        for summary in old:
            queues[key(summary)].append(summary)
        for summary in new:
            if queue := queues.get(key(summary)):
                self.matches[summary] = [queue.popleft()]

    def join_all(self, key: Callable[[_Summary], int]) -> None:
        """Match each new record with all old ones that have its key, unless that is 0 or very common."""
        old, new = self._unmatched()
        holders = defaultdict(list)
        for summary in old:
            holders[key(summary)].append(summary)
        for summary in new:
            if key(summary) and 0 < len(holders[key(summary)]) <= _MOST_HOLDERS:
                self.matches[summary] = holders[key(summary)]

    def join_alike(self, records: Iterator[Record], drafts: Iterator[Draft]) -> None:
        """Match each new text with the old ones that it has most of, or that have most of it."""
        old, new = self._unmatched()
        if not new or not 0 < len(old) <= _MOST_TO_COMPARE:
            return
        old_by_id = {summary.id: summary for summary in old}
        old_pairs = {}
        boilerplate: set[str] = set()  # What records that stay have too.
        for count, record in enumerate(records):
            if record.id in old_by_id:
                old_pairs[old_by_id[record.id]] = _pairs_of_body(record)
            elif count < _MOST_TO_COMPARE:
                boilerplate |= _pairs_of_body(record)
        holders = defaultdict(list)
        for summary, pairs in old_pairs.items():
            pairs -= boilerplate
            for pair in pairs:
                holders[summary.cells, pair].append(summary)

        new_by_place = {summary.place: summary for summary in new}
        for draft in drafts:
            if edited := new_by_place.get(draft.place):
                pairs = _pairs_of_body(draft) - boilerplate
                lists = (holders.get((edited.cells, pair), []) for pair in pairs)
                shared = Counter(
                    holder for listed in lists if len(listed) <= _MOST_HOLDERS for holder in listed
                )
                if alike := _alike(shared, len(pairs), old_pairs):
                    self.matches[edited] = alike

    def pair_by_position(self) -> None:
        """Pair what stands equally far after the same matched record, as a rewritten text does."""
        used = self._used()
        anchors = {summary: summary for summary in used}
        anchors |= {summary: earlier[-1] for summary, earlier in self.matches.items()}
        positions = {}
        for summaries in (self._old, self._new):
            anchor = None
            distance = 0
            for summary in summaries:
                distance = 0 if summary in anchors else distance + 1
                anchor = anchors.get(summary, anchor)
                positions[summary] = (anchor, distance, summary.cells)
        self.pair_in_order(positions.get)

    def _used(self) -> set[_Summary]:
        return {match for earlier in self.matches.values() for match in earlier}

    def _unmatched(self) -> tuple[list[_Summary], list[_Summary]]:
        used = self._used()
        old = [summary for summary in self._old if summary not in used]
        return old, [summary for summary in self._new if summary not in self.matches]


def _alike(shared: Counter[_Summary], size: int, old_pairs: dict[_Summary, set[str]]) -> list[_Summary]:
    """Either the closest has most of a text, which is then an edit of it, or several were joined."""
    alike = [holder for holder, count in shared.items() if count > min(len(old_pairs[holder]), size) / 2]
    most = max(shared.values(), default=0)
    return (
        [holder for holder in alike if shared[holder] == most] if most > size * _SHARE_OF_AN_EDIT else alike
    )


def _place(record: Record) -> str:
    """Return the end of an id such as `a.md#3`, or nothing for a row's own id."""
    start = f"{record.metadata.get('source')}#"
    return record.id.removeprefix(start).replace("+", "") if record.id.startswith(start) else ""


def _summary(record: Record, place: str, tags: Tags) -> _Summary:
    own = {key: value for key, value in record.metadata.items() if key not in (*RESERVED_KEYS, *tags)}
    if is_table(str(record.metadata.get("source"))):
        return _Summary(record.id, place, text_digest(record.text), _digest(own), 0, tags)
    return _Summary(record.id, place, text_digest(record.text), 0, _digest(own.get("headings")), tags)


def _digest(value: object) -> int:
    return text_digest(json.dumps(value, sort_keys=True)) if value else 0


def _pairs_of_body(record: Record) -> set[str]:
    """Leave out the line of headings that a passage begins with."""
    has_headings = "passage" in record.metadata and not record.metadata.keys().isdisjoint(
        ["title", "headings"]
    )
    return word_pairs([record.text.partition("\n\n")[2] if has_headings else record.text])


def _shared_tags(earlier: list[_Summary]) -> Tags:
    """Where records were joined, only what all of them had is sure to hold for the whole."""
    if not earlier:
        return {}
    first, *others = (summary.tags for summary in earlier)
    return {key: value for key, value in first.items() if all(tags.get(key, ...) == value for tags in others)}
