"""Why a record matched: its score in parts, and the independent components as named topics."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from cince_index.arrays import angular_score
from cince_index.encoders.encoder_set import Encoded
from cince_index.keywords.terms import spellings, term_hashes, terms
from cince_index.search.ranking import HybridSearch
from cince_index.store.filters import Mask
from cince_index.store.snapshot import Snapshot
from cince_index.store.tables import Tables

_WORDS_PER_TOPIC = 6
_RECORDS_PER_TOPIC = 30


@dataclass(frozen=True)
class Topic:
    """An independent component of one encoder, named by the words of the records that have most of it."""

    encoder: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Explanation:
    """`encoders`, `keywords` and `feedback` sum to `similarity`, and `score = 1 - arccos(similarity) / pi`.

    `topics`, largest first, and `other_directions` divide the encoders' share in another way.
    """

    score: float
    similarity: float
    encoders: dict[str, float]
    keywords: dict[str, float]
    feedback: float
    topics: list[tuple[Topic, float]]
    other_directions: float


def explain(
    snapshot: Snapshot, tables: Tables, text: str, query: Encoded, row: int, allowed: Mask | None
) -> Explanation:
    fusion, encoders = snapshot.model.fusion, snapshot.model.encoders
    document = tables.encoded([row])
    meaning, asked = fusion.meaning(document, "document")[0], fusion.meaning(query, "query")[0]
    keywords: dict[str, float] = {}
    feedback = 0.0
    if encoders.keywords:
        search = HybridSearch(snapshot, tables, query, 1, allowed)
        asked = asked / np.float32(search.total_weight)
        feedback = fusion.weights.feedback * float(meaning @ search.feedback) / search.total_weight
        which, rows, parts = search.matches
        words, hashes = spellings(text), term_hashes(query.terms[0]).tolist()
        for term, part in zip(which[rows == row], parts[rows == row], strict=True):
            word = words[hashes[term]]
            keywords[word] = (
                keywords.get(word, 0) + fusion.weights.keywords * float(part) / search.total_weight
            )

    by_column, by_component = meaning * asked, np.empty(0)
    if combiner := fusion.combiner:
        centred = combiner.centred(document.views)[0]
        # The meaning is `centred @ projection` times a number, so the cosine is linear in `centred`.
        scale = np.linalg.norm(meaning) / max(float(np.linalg.norm(centred @ combiner.projection)), 1e-30)
        worth = combiner.projection @ asked * scale
        by_column, by_component = centred * worth, (centred @ combiner.unmixing) * (combiner.mixing @ worth)
    by_encoder: dict[str, float] = {}
    for encoder, columns in zip(encoders.dense, encoders.split(by_column[None]), strict=True):
        by_encoder[encoder.name] = by_encoder.get(encoder.name, 0) + float(columns.sum())

    named = list(zip(topics(snapshot, tables, allowed), by_component.tolist(), strict=True))
    similarity = sum(by_encoder.values()) + sum(keywords.values()) + feedback
    return Explanation(
        float(angular_score(similarity)),
        similarity,
        by_encoder,
        dict(sorted(keywords.items(), key=lambda part: -part[1])),
        feedback,
        sorted(named, key=lambda part: -part[1]),
        sum(by_encoder.values()) - float(by_component.sum()),
    )


def topics(snapshot: Snapshot, tables: Tables, allowed: Mask | None) -> list[Topic]:
    """Named when asked for, from records that are there now, so that the model need hold no word."""
    combiner, encoders = snapshot.model.fusion.combiner, snapshot.model.encoders
    if not combiner:
        return []
    rows = np.flatnonzero(snapshot.alive if allowed is None else snapshot.alive & allowed)
    rows = np.random.default_rng(0).choice(rows, min(len(rows), 5000), replace=False).tolist()
    texts, sample = [record.text for record in tables.records(rows)], tables.encoded(rows)
    hashes = [
        term_hashes(found).tolist() for found in (sample.terms if encoders.keywords else map(terms, texts))
    ]
    everywhere = Counter(hash for found in hashes for hash in found)
    strengths = combiner.centred(sample.views) @ combiner.unmixing if rows else combiner.unmixing[:0]
    owners = np.searchsorted(
        np.cumsum(combiner.widths), np.abs(combiner.unmixing).argmax(axis=0), side="right"
    )

    found_topics = []
    for owner, strength in zip(owners, strengths.T, strict=True):
        leading = np.argsort(-strength)[: min(_RECORDS_PER_TOPIC, max(len(rows) // 20, 3))]
        here = Counter(hash for at in leading for hash in hashes[at])
        telling = {h: n * np.log(n / len(leading) * len(rows) / everywhere[h]) for h, n in here.items()}
        chosen = sorted(telling, key=lambda hash: -telling[hash])[:_WORDS_PER_TOPIC]
        words: dict[int, str] = {}
        for at in leading:
            if any(hash not in words and hash in hashes[at] for hash in chosen):
                words = spellings(texts[at]) | words
        found_topics.append(Topic(encoders.dense[owner].name, tuple(words[hash] for hash in chosen)))
    return found_topics
