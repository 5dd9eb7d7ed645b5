"""Splits a record's similarity to a query into parts that add up."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from cince_index.arrays import Floats, angular_score, row_dots
from cince_index.encoders.encoded import Encoded
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.errors import InputError
from cince_index.keywords.terms import spellings
from cince_index.model.fusion import Fusion
from cince_index.search.hybrid import HybridScorer, part_scores
from cince_index.search.options import QueryOptions
from cince_index.search.queries import Queries
from cince_index.search.topics import Topic, name_topics
from cince_index.store.cache.part_meanings import BestParts
from cince_index.store.filters.conditions import Condition
from cince_index.store.store import Store


@dataclass(frozen=True)
class Explanation:
    """The parts in `encoders`, `keywords` and `feedback` add up to `similarity`.

    Attributes:
        score: The search's score, which is `1 - arccos(similarity) / pi`.
        similarity: The weighted mean that the search ranks by, from -1 to 1.
        encoders: Each dense encoder's part, by its name.
        keywords: Each matching word's part, with what it earns by standing near another, largest first.
        feedback: The part that comes from likeness to the best hits.
        topics: The encoders' parts divided in another way, as (`Topic`, part), largest first.
        other_directions: What the topics leave of the encoders' parts.
    """

    score: float
    similarity: float
    encoders: dict[str, float]
    keywords: dict[str, float]
    feedback: float
    topics: list[tuple[Topic, float]]
    other_directions: float


def explain(
    store: Store, text: str, reading: QueryOptions, id: str, condition: Condition | None
) -> Explanation:
    queries = Queries([text], store.last_seen_model.encoders, reading)
    with store.reader(condition) as reader:
        rows = reader.filtered.rows_of([id])
        if not reader.records(rows):
            raise InputError(f"There is no record {id!r}{' that passes the filter' if condition else ''}.")
        [row] = rows
        model = reader.model
        document = reader.tables.encoded(rows, with_parts=True)
        topics = name_topics(reader)
        [query] = queries.against(reader)
        if not query.pool.visible[row]:
            raise InputError(f"The record {id!r} is no hit for this query: its words don't allow it.")
        if model.encoders.keywords:
            scorer = HybridScorer(reader, query, exact=False)
            total_weight = scorer.total_weight
            keywords = _by_keyword(scorer, query.text, row)
            [likeness] = scorer.feedback_for(reader.snapshot.vectors(np.array(rows)))
            feedback = float(likeness) / total_weight
        else:
            total_weight = 1
            keywords = {}
            feedback = 0.0

    views, meaning = _matched_meaning(model.fusion, document, query.meaning)
    by_column, by_topic = _split_meaning(
        model.fusion, views, meaning, query.meaning / np.float32(total_weight)
    )
    encoders = _by_encoder(model.encoders, by_column)
    similarity = sum(encoders.values()) + sum(keywords.values()) + feedback
    return Explanation(
        score=float(angular_score(similarity)),
        similarity=similarity,
        encoders=encoders,
        keywords=dict(sorted(keywords.items(), key=_largest_first)),
        feedback=feedback,
        topics=sorted(zip(topics, by_topic.tolist(), strict=True), key=_largest_first),
        other_directions=sum(encoders.values()) - float(by_topic.sum()),
    )


def _by_keyword(scorer: HybridScorer, text: str, row: int) -> dict[str, float]:
    model = scorer.reader.model
    words = spellings(text, model.encoders.rules)
    hashes = scorer.hashes.tolist()
    parts: defaultdict[str, float] = defaultdict(float)
    weighted = [
        (scorer.term_scores, model.weights.keywords),
        (scorer.proximity_scores, scorer.proximity_weight),
    ]
    for (terms, rows, scores), weight in weighted:
        for term, score in zip(terms[rows == row], scores[rows == row], strict=True):
            parts[words[hashes[term]]] += weight * float(score) / scorer.total_weight
    return parts


def _matched_meaning(fusion: Fusion, document: Encoded, query_meaning: Floats) -> tuple[Floats, Floats]:
    """Return the views that the record is scored by, its own or its best part's, and their meaning."""
    [meaning] = fusion.document_meanings(document)
    [parts] = document.parts
    if not len(parts):
        return document.views[0], meaning
    part_meanings = fusion.part_meanings(parts)
    part_cosines = row_dots(part_meanings, query_meaning)
    best = part_cosines.argmax()
    [by_part] = part_scores(BestParts(part_cosines[[best]], np.array([len(parts)])))
    if by_part <= meaning @ query_meaning:
        return document.views[0], meaning
    return parts[best].astype(np.float32), part_meanings[best] * (by_part / part_cosines[best])


def _split_meaning(
    fusion: Fusion, views: Floats, meaning: Floats, query_meaning: Floats
) -> tuple[Floats, Floats]:
    """Split `meaning @ query_meaning` by the columns of the views, and by topic."""
    combiner = fusion.combiner
    if not combiner:
        return meaning * query_meaning, np.empty(0, np.float32)
    # The meaning is `centred @ projection` times a number, so the product is linear in `centred`.
    centred = combiner.centred(views[None])[0]
    projected_length = float(np.linalg.norm(centred @ combiner.projection))
    scale = np.linalg.norm(meaning) / max(projected_length, 1e-30)
    gradient = combiner.projection @ query_meaning * scale
    return centred * gradient, (centred @ combiner.unmixing) * (combiner.mixing @ gradient)


def _by_encoder(encoders: EncoderSet, by_column: Floats) -> dict[str, float]:
    parts: defaultdict[str, float] = defaultdict(float)  # Two encoders may have one name.
    for encoder, columns in zip(encoders.dense, encoders.split(by_column[None]), strict=True):
        parts[encoder.name] += float(columns.sum())
    return dict(parts)


def _largest_first(named_part: tuple[object, float]) -> float:
    return -named_part[1]
