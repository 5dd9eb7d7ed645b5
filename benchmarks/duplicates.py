"""Measures duplicate detection: its F1 beside MiniLM's, and its speed beside an exact all-pairs search.

python benchmarks/duplicates.py quality
python benchmarks/duplicates.py speed FOLDER    # an index left by bulk.py
"""

import random
from statistics import fmean

import numpy as np
from common import MINILM, Timer, argument_parser, data_path, document_texts, query_texts, retrieval_set
from sklearn.metrics import f1_score

from cince_index import CinceModel, Index
from cince_index.arrays import cosine_of_score
from cince_index.evaluation import read_labelled_pairs
from cince_index.search.pairs import close_pairs

CANDIDATE_THRESHOLD = 0.7  # Below any threshold that calibration chooses.
PAWS_CALIBRATION_PAIRS = 1000
PAWS_TEST_PAIRS = 2000


def contestants(texts):
    """Return empty indexes for CINCE and for MiniLM's own cosine, which is how semhash decides."""
    return {
        "CINCE": Index.create(CinceModel.fit(texts)),
        "MiniLM": Index.create(CinceModel.passthrough(MINILM)),
    }


def print_f1(name, method, calibrated_f1, threshold, default_f1):
    calibrated = f"{100 * calibrated_f1:.1f} at {threshold:.3f}"
    print(f"{name}: {method}: F1 {calibrated}, {100 * default_f1:.1f} by default")


def score_labelled_pairs(name, calibration_pairs, test_pairs):
    first_texts, second_texts, labels = zip(*test_pairs, strict=True)
    trivial_f1 = f1_score(labels, np.ones(len(labels), dtype=bool))
    print(f"{name}: calling every pair a duplicate, F1 {100 * trivial_f1:.1f}")

    calibration_texts = []
    for first, second, _ in calibration_pairs:
        calibration_texts += [first, second]
    for method, index in contestants(calibration_texts).items():
        scores = index.model.similarity(first_texts, second_texts)
        default_f1 = f1_score(labels, scores >= index.threshold)
        threshold = index.calibrate(calibration_pairs)
        print_f1(name, method, f1_score(labels, scores >= threshold), threshold, default_f1)


def score_lookups(dataset):
    """Look each query up among all documents. Each half of the queries sets the threshold for the other.

    A pair here is a query's text and a document's id.
    """
    true_pairs = set()
    for query in dataset.queries:
        true_pairs.update((query.text, id) for id in query.grades)
    queries = query_texts(dataset)
    even = set(queries[::2])
    odd = set(queries[1::2])

    for method, index in contestants(document_texts(dataset)).items():
        index.add(document_texts(dataset), list(dataset.documents))
        scores = candidate_scores(index, queries)
        default_f1 = f1_of_sets(passing_pairs(scores, index.threshold, even | odd), true_pairs)

        predicted = set()
        thresholds = []
        for calibration_queries, test_queries in ((even, odd), (odd, even)):
            labelled = []
            for query, id in sorted(scores.keys() | true_pairs):
                if query in calibration_queries:
                    labelled.append((query, dataset.documents[id], (query, id) in true_pairs))
            threshold = index.calibrate(labelled)
            thresholds.append(threshold)
            predicted |= passing_pairs(scores, threshold, test_queries)
        print_f1(dataset.name, method, f1_of_sets(predicted, true_pairs), fmean(thresholds), default_f1)


def candidate_scores(index, queries):
    """Return the score of each pair that a threshold could pass."""
    scores = {}
    for query in queries:
        for hit in index.paraphrases(query, CANDIDATE_THRESHOLD):
            scores[query, hit.id] = hit.score
    return scores


def passing_pairs(scores, threshold, queries):
    return {(query, id) for (query, id), score in scores.items() if query in queries and score >= threshold}


def f1_of_sets(predicted, true):
    return 2 * len(predicted & true) / (len(predicted) + len(true))


def quality():
    mrpc_train = read_labelled_pairs(data_path("paraphrase/mrpc-train.tsv"))
    mrpc_test = read_labelled_pairs(data_path("paraphrase/mrpc-test.tsv"))
    score_labelled_pairs("MRPC", mrpc_train, mrpc_test)

    score_lookups(retrieval_set("quora-mini"))

    paws = read_labelled_pairs(data_path("paraphrase/paws-test.tsv"))
    paws = random.Random(0).sample(paws, PAWS_CALIBRATION_PAIRS + PAWS_TEST_PAIRS)
    score_labelled_pairs("PAWS", paws[:PAWS_CALIBRATION_PAIRS], paws[PAWS_CALIBRATION_PAIRS:])


def similarity_vectors(index):
    """Return the vectors that `duplicates` compares: one for each distinct text."""
    vectors_by_text = {}
    for records, vectors in index.export():
        texts = [record.text for record in records]
        vectors_by_text.update(zip(texts, index.model.fusion.for_similarity(vectors), strict=True))
    return np.array(list(vectors_by_text.values()))


def speed(folder):
    with Index.open(folder) as index:
        vectors = similarity_vectors(index)
        least_cosine = float(cosine_of_score(index.threshold))
        width = index.model.fusion.meaning_width
        with Timer() as ours:
            groups = index.duplicates()
    with Timer() as exhaustive:
        exact_pairs = close_pairs(vectors, least_cosine, cluster_width=width, exact=True)
    print(
        f"{len(groups):,} groups in {ours.seconds:.1f} s, all pairs in {exhaustive.seconds:.1f} s "
        f"({ours.seconds / exhaustive.seconds:.2f} x)"
    )

    our_pairs = close_pairs(vectors, least_cosine, cluster_width=width)
    share = our_pairs.multiply(exact_pairs).nnz / exact_pairs.nnz
    pair_count = exact_pairs.nnz // 2  # The matrix is symmetric.
    print(f"{share:.1%} of the {pair_count:,} exact pairs were found")


def main():
    parser = argument_parser(__doc__)
    measurements = parser.add_subparsers(dest="measurement", required=True)
    measurements.add_parser("quality")
    measurements.add_parser("speed").add_argument("folder")
    arguments = parser.parse_args()
    if arguments.measurement == "quality":
        quality()
    else:
        speed(arguments.folder)


if __name__ == "__main__":
    main()
