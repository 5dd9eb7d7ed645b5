"""Tune an index's query weights on judged queries."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cince_index.errors import InputError
from cince_index.evaluation.bootstrap import Numbers
from cince_index.evaluation.data import JudgedQuery
from cince_index.evaluation.scoring import CUTOFF, score_rankings
from cince_index.index import Index
from cince_index.model.fusion import Weights
from cince_index.progress import report
from cince_index.search.ranking import rank
from cince_index.texts import checked_texts, items

LEAST_QUERIES = 20
_FOLDS = 10


@dataclass(frozen=True)
class Tuning:
    kept: bool
    weights: Weights  # The index's, after the call.
    before: float  # nDCG@10 of the weights that it had, from 0 to 100.
    cross_validated: float  # nDCG@10 of tuning, on queries that the tuning hadn't seen.


def tune(index: Index, queries: Iterable[JudgedQuery], *, vector_only: bool = False) -> Tuning:
    """Install the weights that rank best for `queries`, but only if cross-validation says that tuning helps.

    `vector_only` tunes the portable vector, not `Index.search`. Documents' vectors don't change.
    """
    judged = [
        query for query in items(queries, "queries") if any(grade > 0 for grade in query.grades.values())
    ]
    if len(judged) < LEAST_QUERIES:
        raise InputError(f"Tuning needs {LEAST_QUERIES} queries with a relevant record, not {len(judged)}.")
    ids = {id for query in judged for id in query.grades}
    if missing := sorted(ids - {record.id for record in index.get(ids)}):
        raise InputError(f"The index has no record {missing[0]!r:.80}. Judge its records by their ids.")
    options = candidates(index, vector_only=vector_only)
    scores = score_weights(index, judged, options, vector_only=vector_only)
    chosen, cross_validated = choose(scores)
    if chosen:
        index.set_weights(options[chosen])
    return Tuning(bool(chosen), options[chosen], float(scores[0].mean()), cross_validated)


def candidates(index: Index, *, vector_only: bool) -> list[Weights]:
    """The index's weights, then a coarse grid around the defaults: few labels can't judge finer steps."""
    encoders, now = index.model.encoders, index.model.fusion.weights
    count, usual = len(encoders.dense), Weights(())
    mixes = [(1.0,) * count]
    mixes += [
        tuple(3.0 if at == one else 1.0 for at in range(count)) for one in range(count if count > 1 else 0)
    ]
    grid = [now]
    if encoders.keywords and vector_only:
        grid = [replace(now, sketch=usual.sketch * times) for times in (1, 0.5, 2, 0.25, 4, 8)]
    elif encoders.keywords:
        steps = product((1, 0.5, 2, 0.25), (1, 0, 2))
        grid = [replace(now, keywords=usual.keywords * a, feedback=usual.feedback * b) for a, b in steps]
    return list(dict.fromkeys([now, *(replace(one, encoders=mix) for mix in mixes for one in grid)]))


def score_weights(
    index: Index, queries: Sequence[JudgedQuery], options: Sequence[Weights], *, vector_only: bool
) -> Numbers:
    """(options, queries): the nDCG@10 that each would get, from one encoding and with the index unchanged."""
    encoders = index.model.encoders
    encoded = encoders.encode(list(checked_texts((query.text for query in queries), "queries")), "query")
    scores: list[Numbers] = []
    with index._store.tables() as tables:
        trial = copy.copy(index._store.snapshot(tables))
        for weights in options:
            report("Trying weights", len(scores), len(options))
            trial.model = trial.model.with_weights(weights)
            found = rank(trial, tables, encoded, CUTOFF, None, vector_only=vector_only)
            outcome = score_rankings("", queries, [[hit.id for hit in hits] for hits in found])
            scores.append(100 * outcome.subsets[0][:, 0])
    return np.array(scores)


def choose(scores: Numbers) -> tuple[int, float]:
    """The row of `score_weights` to keep, where 0 changes nothing, and tuning's cross-validated score."""
    gains = scores - scores[0]
    fold = np.random.default_rng(0).permutation(gains.shape[1]) % _FOLDS
    held_out = np.concatenate([gains[_safest(gains[:, fold != one]), fold == one] for one in range(_FOLDS)])
    helps = _assured(held_out, standard_errors=1) > 0
    return _safest(gains) if helps else 0, float(scores[0].mean() + held_out.mean())


def _safest(gains: Numbers) -> int:
    """The best of dozens is often just the luckiest, so the margin is wide."""
    return int(_assured(gains, standard_errors=2).argmax())


def _assured(gains: Numbers, *, standard_errors: float) -> Numbers:
    """The mean over the queries, less what luck could explain."""
    errors: Numbers = gains.std(axis=-1, ddof=1) / np.sqrt(gains.shape[-1])
    return np.asarray(gains.mean(axis=-1) - standard_errors * errors)
