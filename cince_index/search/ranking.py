"""How records are scored for a query. Each gets an `s` in [-1, 1], which `angular_score` maps to a score."""

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, angular_score
from cince_index.encoders.encoder_set import Encoded
from cince_index.store.filters import Mask
from cince_index.store.records import Hit
from cince_index.store.snapshot import Snapshot
from cince_index.store.tables import Tables

_LEAST_POOL = 64  # candidates from each of the vector and the keywords
_FEEDBACK_RECORDS = 3


def rank(
    snapshot: Snapshot, tables: Tables, queries: Encoded, k: int, allowed: Mask | None, *, vector_only: bool
) -> list[list[Hit]]:
    """Each query's hits: by the hybrid search if the model has keywords, or else by the portable vector."""
    each = [queries.take(slice(at, at + 1)) for at in range(len(queries.terms))]
    if snapshot.model.encoders.keywords and not vector_only:
        return [HybridSearch(snapshot, tables, query, k, allowed).hits() for query in each]
    vectors = (snapshot.model.fusion.vectors(query, "query")[0] for query in each)
    return [nearest(snapshot, tables, vector, k, allowed) for vector in vectors]


def nearest(snapshot: Snapshot, tables: Tables, query: Floats, k: int, allowed: Mask | None) -> list[Hit]:
    rows = snapshot.candidates(query, k, allowed)
    return best_hits(tables, rows, snapshot.vectors(tables, rows) @ query, k)


def best_hits(tables: Tables, rows: Ints, similarities: NDArray[np.floating], k: int) -> list[Hit]:
    best = np.argsort(-similarities, kind="stable")[:k]
    scored = zip(tables.records(rows[best].tolist()), angular_score(similarities[best]).tolist(), strict=True)
    return [Hit(record.id, record.text, record.metadata, score) for record, score in scored]


class HybridSearch:
    """`s` is a weighted mean of three parts, each at most 1: cosine, BM25 and likeness to the best hits."""

    def __init__(
        self, snapshot: Snapshot, tables: Tables, query: Encoded, k: int, allowed: Mask | None
    ) -> None:
        fusion, weights = snapshot.model.fusion, snapshot.model.fusion.weights
        self._tables, self._k = tables, k
        self.meaning = fusion.meaning(query, "query")[0]
        self.matches = _, rows, parts = snapshot.keyword_matches(query.terms[0])
        keywords = np.bincount(rows, parts, len(snapshot.alive))

        size = max(_LEAST_POOL, 2 * k)
        matched = np.flatnonzero(keywords > 0 if allowed is None else (keywords > 0) & allowed)
        if len(matched) > size:
            matched = matched[np.argpartition(-keywords[matched], size)[:size]]
        self._rows = np.union1d(
            snapshot.candidates(fusion.vectors(query, "query")[0], size, allowed), matched
        )

        meanings = fusion.meaning_of(snapshot.vectors(tables, self._rows))
        first_pass = meanings @ self.meaning + weights.keywords * keywords[self._rows]
        best = np.argsort(-first_pass, kind="stable")[:_FEEDBACK_RECORDS]
        # Each record counts as far as it matched, so a query that matches nothing gets next to no feedback.
        self.feedback = (first_pass[best].clip(0, 1) @ meanings[best] / _FEEDBACK_RECORDS).astype(np.float32)
        self.total_weight = 1 + weights.keywords + weights.feedback
        if not self.meaning.any():  # No dense encoder read the query, so keywords are all that there is.
            self.feedback[:], self.total_weight = 0, weights.keywords or 1
        self._similarities = (first_pass + weights.feedback * (meanings @ self.feedback)) / self.total_weight

    def hits(self) -> list[Hit]:
        return best_hits(self._tables, self._rows, self._similarities, self._k)
