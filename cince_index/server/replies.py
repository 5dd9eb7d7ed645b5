"""Describes the bodies of replies, and makes them of the library's results."""

from collections.abc import Hashable, Iterable
from typing import Any, NotRequired

from fastapi import HTTPException
from typing_extensions import TypedDict

import cince_index
from cince_index.server import limits
from cince_index.server.bodies import Shown
from cince_index.server.served import encoder_label


class Record(TypedDict):
    id: str
    text: str
    metadata: dict[str, Any]


class Snippet(TypedDict):
    text: str
    highlights: list[tuple[int, int]]


class Hit(Record):
    """`highlights` are the start and stop of each matching word, counted in Unicode code points."""

    score: float
    highlights: NotRequired[list[tuple[int, int]]]
    snippet: NotRequired[Snippet]


class Hits(TypedDict):
    """`searched_for` is the query with its typos corrected."""

    hits: list[Hit]
    searched_for: NotRequired[str]


class Results(TypedDict):
    results: list[Hits]


class Topic(TypedDict):
    words: list[str]
    encoder: str
    part: float


class Explanation(TypedDict):
    """The parts in `encoders`, `keywords` and `feedback` add up to `similarity`."""

    score: float
    similarity: float
    encoders: dict[str, float]
    keywords: dict[str, float]
    feedback: float
    topics: list[Topic]
    other_directions: float


class Records(TypedDict):
    records: list[Record]


class Groups(TypedDict):
    """`total` also counts the groups beyond the limit."""

    groups: list[list[Record]]
    total: int


class Count(TypedDict):
    count: int


class Facet(TypedDict):
    value: Any
    count: int


class Facets(TypedDict):
    """`total` also counts the values beyond the limit."""

    facets: list[Facet]
    total: int


class Ids(TypedDict):
    ids: list[str]


class Info(TypedDict):
    name: str
    records: int
    dim: int
    fingerprint: str
    encoders: list[str]
    unfinished: bool
    can_write: bool


class Indexes(TypedDict):
    indexes: list[Info]


class Status(TypedDict):
    status: str


class Cause(TypedDict):
    message: str
    type: str


class Error(TypedDict):
    error: Cause


def require_room(found: Iterable[cince_index.Record]) -> None:
    if sum(len(record.text) for record in found) > limits.REPLY_CHARACTERS:
        raise HTTPException(
            422, f"The records have over {limits.REPLY_CHARACTERS:,} characters. Ask for fewer."
        )


def records(found: list[cince_index.Record]) -> list[Record]:
    require_room(found)
    return [{"id": record.id, "text": record.text, "metadata": record.metadata} for record in found]


def hits(found: list[cince_index.Hit], shown: Shown) -> Hits:
    require_room(found)
    reply: Hits = {"hits": [_hit(hit, shown) for hit in found]}
    if found and found[0].searched_for:
        reply["searched_for"] = found[0].searched_for
    return reply


def explanation(parts: cince_index.Explanation) -> Explanation:
    return {
        "score": parts.score,
        "similarity": parts.similarity,
        "encoders": {encoder_label(name): part for name, part in parts.encoders.items()},
        "keywords": parts.keywords,
        "feedback": parts.feedback,
        "topics": [
            {"words": list(topic.words), "encoder": encoder_label(topic.encoder), "part": part}
            for topic, part in parts.topics
        ],
        "other_directions": parts.other_directions,
    }


def facets(counts: dict[Hashable, int], limit: int) -> Facets:
    commonest = list(counts.items())[:limit]
    return {"facets": [{"value": value, "count": count} for value, count in commonest], "total": len(counts)}


def _hit(found: cince_index.Hit, shown: Shown) -> Hit:
    hit: Hit = {"id": found.id, "text": found.text, "metadata": found.metadata, "score": found.score}
    if shown.highlights:
        hit["highlights"] = found.highlights
    if shown.snippet:
        text, highlights = found.snippet(shown.snippet)
        hit["snippet"] = {"text": text, "highlights": highlights}
    return hit
