"""Finds the records that say the same as a text: by similarity, and then by the verifier."""

from collections.abc import Container, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from cince_index.arrays import Floats, angular_score, angular_similarity, row_dots, top_positions
from cince_index.model.calibration import DEFAULT_THRESHOLD
from cince_index.parallel import standing_pool, usable_cores
from cince_index.search.grouping import first_of_each_group
from cince_index.search.hits import Hit, read_hits
from cince_index.search.options import GroupBy, check_group_by
from cince_index.search.paraphrases.criteria import boilerplate_of, least_score, similarity_vectors
from cince_index.search.ranking import Match
from cince_index.search.scoring import VectorScorer
from cince_index.search.verifier.boilerplate import Boilerplate, Framed
from cince_index.search.verifier.reasons import Reason
from cince_index.search.verifier.verifier import Judgement, Verifier
from cince_index.store import writes
from cince_index.store.filters.conditions import Condition
from cince_index.store.store import Reader, Store

_FIRST_DEPTH = 64
_CANDIDATES_AT_ONCE = 2  # It isn't the number of cores, so that the hits are the same on every machine.
_MARGIN = 0.02  # How far below the best hit a tentative one may score.
# A lookup ends when the costs of the misses since its last match add up to its patience.
_PATIENCE = 300
_COST_OF_A_FAR_MISS = 60  # One that took a model, and scores below the default threshold.
_COST_OF_A_NEAR_MISS = 20
_COST_OF_A_LOW_SCORE = 10
_COST_OF_A_CHECK = 1


def paraphrases(
    store: Store,
    text: str,
    threshold: float | None,
    condition: Condition | None,
    group_by: GroupBy | None,
    *,
    verify: bool,
) -> list[Hit]:
    check_group_by(group_by)
    model = store.last_seen_model
    encoded = writes.encode(store, model, [text])
    with store.reader(condition) as reader:
        if reader.model.encoders.rules != model.encoders.rules:  # Another process has refitted.
            encoded = reader.model.run_encoders([text])
        least = least_score(threshold, reader.tables, verify=verify)
        [vector] = reader.model.fusion.document_vectors(encoded)
        if verify:
            boilerplate = boilerplate_of(reader.filtered)
            matches = Lookup(reader, text, vector, least, Verifier(reader.model), boilerplate).matches()
        else:
            matches = similar(reader, vector, least)
        if group_by is not None:
            matches = list(first_of_each_group(matches, reader, group_by, seen=set()))
        return read_hits(reader, matches, text)


def similar(reader: Reader, vector: Floats, least: float) -> list[Match]:
    """Return every visible row whose score for similarity is `least` or more, best first."""
    for depth, matches in _rounds(reader, vector):
        passing = [match for match in matches if match.score >= least]
        # Stored vectors rank only roughly by similarity, so look well past the last one that passes.
        if len(passing) <= depth // 4:
            break
    return passing


class _Outcome(NamedTuple):
    score: float  # of the two bodies
    judgement: Judgement
    cost: int


class Lookup:
    """Verifies the candidates for one text, nearest first, until too many in a row have missed."""

    def __init__(
        self,
        reader: Reader,
        text: str,
        vector: Floats,
        least: float,
        verifier: Verifier,
        boilerplate: Boilerplate,
        *,
        skipped_rows: Container[int] = (),
    ) -> None:
        self._reader = reader
        self._least = least
        self._verifier = verifier
        self._boilerplate = boilerplate
        self._skipped_rows = skipped_rows
        self._query = self._boilerplate.split(text)
        if self._query.body != text:
            [vector] = reader.model.encode_documents([self._query.body])
        self._vector = vector
        [self._wanted] = reader.model.fusion.for_similarity(vector[None])
        self._by_text: dict[str, _Outcome] = {}
        self._found: dict[int, _Outcome] = {}  # by row
        self._best_score = 0.0  # of the matches that are no mere copy of the text

    def matches(self) -> list[Match]:
        """Return all the matches, best first."""
        for _ in self._search():
            pass
        kept = [
            Match(row, outcome.score)
            for row, outcome in self._found.items()
            if not outcome.judgement.is_tentative or self._is_near_the_best(outcome.score)
        ]
        return sorted(kept, key=lambda match: (-match.score, match.row))

    def first_match(self) -> Match | None:
        return next(self._search(), None)

    def _search(self) -> Iterator[Match]:
        yield from self._walk(self._vector)
        # A long footer outweighs a short body, so records that have it are nearer to the text with it.
        for framed in self._boilerplate.in_common_frames(self._query.body):
            [vector] = self._reader.model.encode_documents([framed])
            yield from self._walk(vector)

    def _walk(self, vector: Floats) -> Iterator[Match]:
        candidates = (row for row in _nearest_first(self._reader, vector) if row not in self._skipped_rows)
        each = standing_pool().map if usable_cores() > 1 else map
        spent = 0
        while spent < _PATIENCE and (rows := list(islice(candidates, _CANDIDATES_AT_ONCE))):
            texts = [record.text for record in self._reader.records(rows)]
            new = {text: row for text, row in zip(texts, rows, strict=True) if text not in self._by_text}
            scored = [self._scored(text, row) for text, row in new.items()]
            self._by_text.update(zip(new, each(self._outcome, scored), strict=True))
            for row, text in zip(rows, texts, strict=True):
                outcome = self._by_text[text]
                if outcome.judgement.reason:
                    spent += outcome.cost if new.get(text) == row else 0
                    continue
                spent = 0
                self._found[row] = outcome
                if outcome.judgement.used_model:
                    self._best_score = max(self._best_score, outcome.score)
                yield Match(row, outcome.score)

    def _scored(self, text: str, row: int) -> tuple[Framed, float, bool]:
        """Return a record's parts, the score of its body, and whether that had to be encoded."""
        model = self._reader.model
        framed = self._boilerplate.split(text)
        if framed.body == text:
            stored = self._reader.snapshot.vectors(np.array([row])).array(model.dim)
            [vector] = model.fusion.for_similarity(stored)
        else:
            [vector] = similarity_vectors(model, [framed.body])
        return framed, float(angular_similarity(vector, self._wanted)), framed.body != text

    def _outcome(self, scored: tuple[Framed, float, bool]) -> _Outcome:
        framed, score, was_encoded = scored
        if score < self._least:
            cost = _COST_OF_A_LOW_SCORE * (2 if was_encoded else 1)
            return _Outcome(score, Judgement(Reason.THRESHOLD), cost)
        judgement = self._verifier.judge(self._query, framed, score, tentative=self._is_near_the_best(score))
        if not judgement.used_model:
            return _Outcome(score, judgement, _COST_OF_A_CHECK)
        cost = _COST_OF_A_NEAR_MISS if score >= DEFAULT_THRESHOLD else _COST_OF_A_FAR_MISS
        return _Outcome(score, judgement, cost)

    def _is_near_the_best(self, score: float) -> bool:
        return score >= self._best_score - _MARGIN


def _nearest_first(reader: Reader, vector: Floats) -> Iterator[int]:
    """Yield each visible row once, as lazily as the index allows."""
    seen: set[int] = set()
    for depth, matches in _rounds(reader, vector):
        trusted = matches if len(matches) < depth else matches[: depth // 2]
        rows = [match.row for match in trusted if match.row not in seen]
        seen.update(rows)
        yield from rows


def _rounds(reader: Reader, vector: Floats) -> Iterator[tuple[int, list[Match]]]:
    """Yield ever greater depths, each with about that many of the most similar rows, best first."""
    fusion = reader.model.fusion
    [wanted] = fusion.for_similarity(vector[None])
    scorer = VectorScorer(reader, reader.snapshot, fusion.for_lookup(vector[None])[0], exact=False)
    depth = _FIRST_DEPTH
    while True:
        candidates = scorer.candidates(depth, reader.snapshot)
        rows = np.sort(candidates.rows[top_positions(scorer.similarities(candidates), depth)])
        vectors = reader.snapshot.vectors(rows).array(fusion.dim)
        cosines = row_dots(fusion.for_similarity(vectors), wanted)
        best = np.argsort(-cosines, kind="stable")
        yield depth, list(map(Match, rows[best].tolist(), angular_score(cosines[best]).tolist()))
        if len(rows) < depth:
            return
        depth *= 4
