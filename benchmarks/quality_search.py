"""Measures nDCG@10 on the six retrieval sets, or on those named.

python benchmarks/quality_search.py main [SET...]        # every method
python benchmarks/quality_search.py cold-start [SET...]  # fits on few documents, or none
python benchmarks/quality_search.py float32 [SET...]     # int8 against float32
python benchmarks/quality_search.py tuning [SET...]      # what tuning on some queries gains on the others
"""

from dataclasses import replace
from statistics import fmean

import numpy as np
from common import (
    E5,
    MINILM,
    RETRIEVAL_SETS,
    argument_parser,
    cached_default_encoders,
    document_texts,
    print_report,
    print_row,
    retrieval_set,
)

from cince_index import CinceModel, Index, TransformerEncoder, fit_sample
from cince_index.evaluation import evaluate, tuning
from cince_index.evaluation.bootstrap import gain
from cince_index.evaluation.methods import CINCE, RRF_ALL, RRF_FIRST, SEARCH, score_index
from cince_index.model import general

NARROW_DIM = 384
COLD_START_SIZES = [20, 200]
MOST_TUNING_QUERIES = 400
FEW_TUNING_QUERIES = 40
TUNING_SPLITS = 100
NOTABLE_LOSS = 0.5  # points of nDCG@10


def all_methods(datasets):
    report = evaluate(*datasets, dims=[NARROW_DIM])
    print_report(report)
    [results] = report.kinds
    for method in (CINCE, SEARCH):
        for rival in (RRF_FIRST, RRF_ALL):
            print(f"{method} over {rival} {results.gain(method, rival)}")
    # This set is synthetic, so it stays out of the mean.
    print_report(evaluate(retrieval_set("limit-small"), dims=[NARROW_DIM]))


def cold_start(datasets):
    encoders = cached_default_encoders()
    print_row("Model", *(dataset.name for dataset in datasets), "Mean")

    general_model = CinceModel.load(general.FOLDER, encoders)
    scores = [portable_vector_score(dataset, general_model) for dataset in datasets]
    print_row("general", *scores, fmean(scores))

    for size in COLD_START_SIZES:
        scores = []
        for dataset in datasets:
            model = CinceModel.fit(fit_sample(document_texts(dataset), size), encoders)
            scores.append(portable_vector_score(dataset, model))
        print_row(f"{size} documents", *scores, fmean(scores))


def portable_vector_score(dataset, model):
    with Index.create(model) as index:
        index.add(document_texts(dataset), list(dataset.documents))
        return score_index(dataset, index, vector_only=True).score


def int8_against_float32(datasets):
    outcomes = {}
    print_row("Runtime", "Method", *(dataset.name for dataset in datasets), "Mean")
    for runtime in ("int8", "float32"):
        dense = [TransformerEncoder(name, runtime=runtime) for name in (MINILM, E5)]
        [results] = evaluate(*datasets, encoders=[*dense, "keywords"], methods=[SEARCH]).kinds
        outcomes[runtime] = results.outcomes
        for method in results.methods:
            scores = [outcome.score for outcome in results.outcomes[method]]
            print_row(runtime, method, *scores, results.mean(method))
    for method in (CINCE, SEARCH):
        print(f"{method}, int8 over float32 {gain(outcomes['int8'][method], outcomes['float32'][method])}")


def tuning_gains(datasets):
    encoders = cached_default_encoders()
    rng = np.random.default_rng(0)
    print_row("Data set", "Tuning", "Queries", "Kept", "Mean gain", "Worst gain", f"Cost over {NOTABLE_LOSS}")
    for dataset in datasets:
        dataset = with_evenly_spaced_queries(dataset, MOST_TUNING_QUERIES)
        with Index.build(document_texts(dataset), list(dataset.documents), encoders=encoders) as index:
            for name, vector_only in (("Index.search", False), ("portable vector", True)):
                # Each candidate is scored on each query once, and every split reuses those scores.
                candidates = tuning.candidates(index, vector_only=vector_only)
                scores = tuning.score_weights(index, dataset.queries, candidates, vector_only=vector_only)
                for size in (len(dataset.queries) // 2, FEW_TUNING_QUERIES):
                    print_row(dataset.name, name, size, *tune_on_random_splits(scores, size, rng))


def tune_on_random_splits(scores, size, rng):
    """Tune on `size` random queries many times, and return table cells about the gains on the others.

    `scores` is (candidates, queries), and its first row is that of the untuned weights.
    """
    kept = []
    gains = []
    for _ in range(TUNING_SPLITS):
        seen, unseen = np.split(rng.permutation(scores.shape[1]), [size])
        chosen, _ = tuning.choose(scores[:, seen])
        kept.append(chosen > 0)
        gains.append((scores[chosen, unseen] - scores[0, unseen]).mean())
    costly = np.array(gains) < -NOTABLE_LOSS
    return f"{np.mean(kept):.0%}", np.mean(gains), min(gains), f"{costly.mean():.0%}"


def with_evenly_spaced_queries(dataset, most):
    count = min(most, len(dataset.queries))
    positions = np.linspace(0, len(dataset.queries) - 1, count).astype(int)
    return replace(dataset, queries=[dataset.queries[position] for position in positions])


MEASUREMENTS = {
    "main": all_methods,
    "cold-start": cold_start,
    "float32": int8_against_float32,
    "tuning": tuning_gains,
}

if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("measurement", choices=MEASUREMENTS)
    parser.add_argument("sets", nargs="*", default=RETRIEVAL_SETS)
    arguments = parser.parse_args()
    MEASUREMENTS[arguments.measurement]([retrieval_set(name) for name in arguments.sets])
