"""Measures nDCG@10 on the eight retrieval sets, or on those named, beside the reference hybrid.

python benchmarks/quality_search.py main [SET...]           # every method, with the default preset
python benchmarks/quality_search.py presets [SET...]        # each preset
python benchmarks/quality_search.py fits [SET...]           # fits on some of the documents, or on none
python benchmarks/quality_search.py pooled [SET...]         # the sets as one corpus
python benchmarks/quality_search.py leave-one-out [SET...]  # search settings chosen on the other sets
python benchmarks/quality_search.py tuning [SET...]         # what tuning on some queries gains on the others
"""

from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean

import numpy as np
from common import (
    RETRIEVAL_SETS,
    argument_parser,
    cached_encoders,
    document_texts,
    judged_set,
    pooled,
    print_header,
    print_report,
    print_row,
    retrieval_set,
)

from cince_index import CinceModel, Index, fit_sample
from cince_index.evaluation import evaluate, tuning
from cince_index.evaluation.methods import CINCE, REFERENCE, SEARCH, score_index
from cince_index.model import general

PRESETS = ["fast", "default", "best"]
NARROW_DIM = 384
FEW_DOCUMENTS = [20, 200]
FEW_TUNING_QUERIES = 40
TUNING_SPLITS = 100
NOTABLE_LOSS = 0.5  # points of nDCG@10


def all_methods(datasets):
    report = evaluate(*datasets, dims=[NARROW_DIM])
    print_report(report)
    print_leads(report)


def presets(datasets, names):
    for preset in names:
        print(f"\n{preset}")
        report = evaluate(*datasets, encoders=preset, methods=["bm25", SEARCH, REFERENCE])
        print_report(report)
        print_leads(report)


def print_leads(report):
    [results] = report.kinds
    for method in (CINCE, SEARCH):
        print(f"{method} over {REFERENCE} {results.gain(method, REFERENCE)}")


def one_corpus(datasets):
    corpus = pooled(datasets)
    print(f"{len(corpus.documents):,} documents, {len(corpus.queries):,} queries")
    presets([corpus], ["default"])


def fits(datasets):
    print_header("The portable vector", *(dataset.name for dataset in datasets), "Mean")

    def print_scores(title, model_for):
        scores = [portable_vector_score(dataset, model_for(document_texts(dataset))) for dataset in datasets]
        print_row(title, *scores, fmean(scores))

    for preset in PRESETS:
        model = CinceModel.load(general.FOLDER / general.edition_for(preset), cached_encoders(preset))
        print_scores(f"the general fit of {preset}", lambda _, model=model: model)

    def fitted(texts, size):
        return CinceModel.fit(fit_sample(texts, size), cached_encoders())

    for size in FEW_DOCUMENTS:
        print_scores(f"{size} documents", lambda texts, size=size: fitted(texts, size))
    print_scores("a third of the documents", lambda texts: fitted(texts, len(texts) // 3))


def portable_vector_score(dataset, model):
    with Index.create(model) as index:
        index.add(document_texts(dataset), list(dataset.documents))
        return score_index(dataset, index, vector_only=True).score


def indexes(datasets):
    for dataset in datasets:
        with Index.build(
            document_texts(dataset), list(dataset.documents), encoders=cached_encoders()
        ) as index:
            yield dataset, index


def leave_one_out(datasets):
    """Score each set with the search settings that do best on all the other sets."""
    scores = {CINCE: [], SEARCH: []}
    for dataset, index in indexes(datasets):
        usual = index.model.weights
        for_vector = [replace(usual, sketch=sketch) for sketch in (0.045, 0.06, 0.075, 0.09, 0.12, 0.15)]
        for_search = [
            replace(usual, keywords=keywords, proximity=proximity, feedback=feedback)
            for keywords, proximity, feedback in product((0.2, 0.35, 0.6), (0, 0.25, 0.5), (0, 0.8))
        ]
        for method, trials in ((CINCE, for_vector), (SEARCH, for_search)):
            by_query = tuning.score_weights(index, dataset.queries, trials, vector_only=method == CINCE)
            scores[method].append(by_query.mean(axis=1))

    print_header("Method", *(dataset.name for dataset in datasets), "Mean")
    for method, by_set in scores.items():
        on_the_others = np.sum(by_set, axis=0) - by_set
        held_out = [own[others.argmax()] for own, others in zip(by_set, on_the_others, strict=True)]
        print_row(method, *held_out, fmean(held_out))


def tuning_gains(datasets):
    rng = np.random.default_rng(0)
    print_row("Data set", "Tuning", "Queries", "Kept", "Mean gain", "Worst gain", f"Cost over {NOTABLE_LOSS}")
    for dataset, index in indexes(datasets):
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


MEASUREMENTS = {
    "main": all_methods,
    "presets": presets,
    "fits": fits,
    "pooled": one_corpus,
    "leave-one-out": leave_one_out,
    "tuning": tuning_gains,
}

if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("measurement", choices=MEASUREMENTS)
    parser.add_argument("sets", nargs="*", default=RETRIEVAL_SETS)
    parser.add_argument("--presets", nargs="+", default=PRESETS, help="for `presets`")
    parser.add_argument("--all-queries", action="store_true", help="not just 300 of each set")
    arguments = parser.parse_args()
    MEASUREMENTS["presets"] = partial(presets, names=arguments.presets)
    read = retrieval_set if arguments.all_queries else judged_set
    MEASUREMENTS[arguments.measurement]([read(name) for name in arguments.sets])
