"""Finds texts that say the same thing, by the measure of `CinceModel.similarity`."""

from numbers import Real

import numpy as np

from cince_index.arrays import Floats, angular_score, cosine_of_score, row_dots, top_positions
from cince_index.errors import InputError
from cince_index.model.fusion import Fusion
from cince_index.search.grouping import first_of_each_group
from cince_index.search.hits import Hit, read_hits
from cince_index.search.options import GroupBy, check_group_by
from cince_index.search.ranking import Match
from cince_index.search.scoring import VectorScorer
from cince_index.store import writes
from cince_index.store.filters.conditions import Condition
from cince_index.store.store import Reader, Store, paraphrase_threshold
from cince_index.store.tables import Tables

_ROUNDING = 1e-6  # of a float32 cosine. Without it, equal texts could miss a threshold of 1.
_FIRST_DEPTH = 64
_ROWS_PER_BATCH = 2048


def paraphrases(
    store: Store, text: str, threshold: float | None, condition: Condition | None, group_by: GroupBy | None
) -> list[Hit]:
    check_group_by(group_by)
    model = store.last_seen_model
    encoded = writes.encode(store, model, [text])
    with store.reader(condition) as reader:
        if reader.model.encoders.rules != model.encoders.rules:  # Another process has refitted.
            encoded = reader.model.run_encoders([text])
        least = _least_cosine(reader.tables, threshold)
        vector = reader.model.fusion.document_vectors(encoded)[0]
        matches = _similar(reader, vector, least)
        if group_by is not None:
            matches = list(first_of_each_group(matches, reader, group_by, seen=set()))
        return read_hits(reader, matches, text)


def duplicates(store: Store, threshold: float | None, condition: Condition | None) -> list[list[str]]:
    from cince_index.search.pairs import close_pairs, tight_groups

    with store.filtered(condition) as filtered:
        tables = filtered.tables
        least = _least_cosine(tables, threshold)
        copies = tables.rows_by_text(np.flatnonzero(filtered.selection.mask))
        if not copies:
            return []
        fusion = store.model(tables).fusion
        vectors = _similarity_vectors(fusion, tables, [rows[0] for rows in copies])
        pairs = close_pairs(vectors, least, cluster_width=fusion.meaning_width or fusion.dim)
        groups = []
        for members in tight_groups(vectors, pairs, least):
            rows = sorted(row for member in members for row in copies[member])
            if len(rows) > 1:
                groups.append(rows)
        groups.sort(key=lambda rows: (-len(rows), rows[0]))
        return [[record.id for record in filtered.records(rows)] for rows in groups]


def _least_cosine(tables: Tables, threshold: float | None) -> float:
    if threshold is None:
        threshold = paraphrase_threshold(tables)
    if not isinstance(threshold, Real) or not 0.5 < threshold <= 1:
        raise InputError(f"A threshold is a score above 0.5 (unrelated) and at most 1, not {threshold!r}.")
    return float(cosine_of_score(threshold)) - _ROUNDING


def _similar(reader: Reader, vector: Floats, least: float) -> list[Match]:
    """Return every visible row whose cosine for similarity is `least` or more, best first."""
    fusion = reader.model.fusion
    wanted = fusion.for_similarity(vector[None])[0]
    scorer = VectorScorer(reader, reader.snapshot, fusion.for_lookup(vector[None])[0], exact=False)
    depth = _FIRST_DEPTH
    while True:
        candidates = scorer.candidates(depth, reader.snapshot)
        rows = np.sort(candidates.rows[top_positions(scorer.similarities(candidates), depth)])
        vectors = reader.snapshot.vectors(rows).array(fusion.dim)
        cosines = row_dots(fusion.for_similarity(vectors), wanted)
        passing = int((cosines >= least).sum())
        # Stored vectors rank only roughly by similarity, so look well past the last one that passes.
        if passing <= depth // 4 or len(rows) < depth:
            break
        depth *= 4
    best = np.argsort(-cosines, kind="stable")[:passing]
    return list(map(Match, rows[best].tolist(), angular_score(cosines[best]).tolist()))


def _similarity_vectors(fusion: Fusion, tables: Tables, rows: list[int]) -> Floats:
    vectors = np.empty((len(rows), fusion.dim), dtype=np.float32)
    for start in range(0, len(rows), _ROWS_PER_BATCH):
        batch = slice(start, start + _ROWS_PER_BATCH)
        vectors[batch] = fusion.for_similarity(fusion.document_vectors(tables.encoded(rows[batch])))
    return vectors
