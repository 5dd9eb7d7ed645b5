"""Measures the default verdicts on paraphrases, beside similarity alone and MiniLM alone.

python benchmarks/paraphrases_quality.py [SET...]

No label reaches a fit, and every set gets the same settings.
"""

import random
from pathlib import Path

import numpy as np
from common import MINILM, argument_parser, data_path, document_texts, query_texts, retrieval_set

from cince_index import CinceModel, Index
from cince_index.arrays import angular_score
from cince_index.evaluation import read_labelled_pairs

OWN_SETS = ["tuning", "hard", "held-out"]
SETS = [*OWN_SETS, "mrpc", "paws", "quora-mini"]
PAWS_TUNING_PAIRS = 1000
PAWS_TEST_PAIRS = 2000
MINILM_THRESHOLDS = {"MiniLM at 0.77": 0.77, "MiniLM at cosine 0.9": float(angular_score(0.9))}


def labelled_pairs(name):
    if name in OWN_SETS:
        return read_labelled_pairs(Path(__file__).parent / "data" / f"pairs-{name}.csv")
    pairs = read_labelled_pairs(data_path(f"paraphrase/{name}-test.tsv"))
    if (
        name == "paws"
    ):  # It has no training split here, so the first of these pairs helped to choose the settings.
        return random.Random(0).sample(pairs, PAWS_TUNING_PAIRS + PAWS_TEST_PAIRS)[PAWS_TUNING_PAIRS:]
    return pairs


def print_row(method, accepted, labels):
    accepted = np.array(list(map(bool, accepted)))
    print(
        f"  {method:22} precision {labels[accepted].mean():.3f}  recall {accepted[labels].mean():.3f}  "
        f"others accepted {accepted[~labels].mean():.3f}  accuracy {(accepted == labels).mean():.3f}"
    )


def score_pairs(name):
    firsts, seconds, labels = zip(*labelled_pairs(name), strict=True)
    labels = np.array(labels)
    pairs = list(zip(firsts, seconds, strict=True))
    print(f"{name}: {len(pairs):,} pairs, of which {labels.sum():,} are paraphrases")
    index = Index.create(CinceModel.fit(firsts + seconds))
    print_row("default", index.check_pairs(pairs), labels)
    print_row("strict", index.check_pairs(pairs, strict=True), labels)
    print_row("verify=False", index.model.similarity(firsts, seconds) >= index.threshold, labels)
    scores = CinceModel.passthrough(MINILM).similarity(firsts, seconds)
    for method, threshold in MINILM_THRESHOLDS.items():
        print_row(method, scores >= threshold, labels)
    if name in OWN_SETS:
        # Here the candidates have to be found too, among the second texts of all the pairs.
        index = Index.build(sorted(set(seconds)))
        found = [second in [hit.text for hit in index.paraphrases(first)] for first, second in pairs]
        print_row("default, by lookup", found, labels)


def score_lookups(dataset):
    """Look each query up among all the documents."""
    true_pairs = {(query.text, id) for query in dataset.queries for id in query.grades}
    print(f"{dataset.name}: {len(dataset.queries):,} queries among {len(dataset.documents):,} texts")

    def print_f1(method, index, **options):
        queries = query_texts(dataset)
        found = {(query, hit.id) for query in queries for hit in index.paraphrases(query, **options)}
        right = len(found & true_pairs)
        print(
            f"  {method:22} precision {right / len(found):.3f}  recall {right / len(true_pairs):.3f}  "
            f"F1 {200 * right / (len(found) + len(true_pairs)):.1f}"
        )

    index = Index.build(document_texts(dataset), list(dataset.documents))
    print_f1("default", index)
    print_f1("verify=False", index, verify=False)
    index = Index.create(CinceModel.passthrough(MINILM))
    index.add(document_texts(dataset), list(dataset.documents))
    for method, threshold in MINILM_THRESHOLDS.items():
        print_f1(method, index, threshold=threshold, verify=False)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    for name in parser.parse_args().sets or SETS:
        if name == "quora-mini":
            score_lookups(retrieval_set(name))
        else:
            score_pairs(name)


if __name__ == "__main__":
    main()
