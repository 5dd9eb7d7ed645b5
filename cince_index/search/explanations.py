"""Splits a record's similarity to a query into parts that add up."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from cince_index.arrays import Floats, angular_score
from cince_index.encoders.encoder_set import Encoded, EncoderSet
from cince_index.errors import InputError
from cince_index.keywords.terms import spellings, term_hashes
from cince_index.model.fusion import Fusion
from cince_index.search.scoring import HybridScorer
from cince_index.search.topics import Topic, name_topics
from cince_index.store.fields import Matcher
from cince_index.store.store import Store


@dataclass(frozen=True)
class Explanation:
    """The parts in `encoders`, `keywords` and `feedback` add up to `similarity`.

    Attributes:
        score: The search's score, which is `1 - arccos(similarity) / pi`.
        similarity: The weighted mean that the search ranks by, from -1 to 1.
        encoders: Each dense encoder's part, by its name.
        keywords: Each matching word's part, largest first.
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


def explain(store: Store, text: str, id: str, matcher: Matcher | None) -> Explanation:
    query = store.last_seen_model.encoders.encode([text], "query")
    with store.reader() as reader:
        allowed = reader.tables.allowed(matcher)
        row = reader.tables.rows_of([id]).get(id)
        if row is None or (allowed is not None and not allowed[row]):
            raise InputError(f"There is no record {id!r}{' that passes the filter' if matcher else ''}.")
        model = reader.model
        document = reader.tables.encoded([row])
        scorer = HybridScorer(reader, query, allowed) if model.encoders.keywords else None
        topics = name_topics(reader, allowed)

    meaning = model.fusion.document_meanings(document)[0]
    if scorer:
        query_meaning = scorer.meaning / np.float32(scorer.total_weight)
        keywords = _by_keyword(scorer, text, query, row)
        feedback = model.weights.feedback * float(meaning @ scorer.feedback) / scorer.total_weight
    else:
        query_meaning = model.fusion.query_meanings(query, model.weights)[0]
        keywords = {}
        feedback = 0.0
    by_column, by_topic = _split_meaning(model.fusion, document, meaning, query_meaning)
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


def _by_keyword(scorer: HybridScorer, text: str, query: Encoded, row: int) -> dict[str, float]:
    weight = scorer.reader.model.weights.keywords / scorer.total_weight
    words = spellings(text)
    hashes = term_hashes(query.terms[0]).tolist()
    terms, rows, scores = scorer.term_scores
    parts: defaultdict[str, float] = defaultdict(float)
    for term, score in zip(terms[rows == row], scores[rows == row], strict=True):
        parts[words[hashes[term]]] += weight * float(score)
    return parts


def _split_meaning(
    fusion: Fusion, document: Encoded, meaning: Floats, query_meaning: Floats
) -> tuple[Floats, Floats]:
    """Split `meaning @ query_meaning` by the columns of the document's views, and by topic."""
    combiner = fusion.combiner
    if not combiner:
        return meaning * query_meaning, np.empty(0, np.float32)
    # The meaning is `centred @ projection` times a number, so the product is linear in `centred`.
    centred = combiner.centred(document.views)[0]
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
