"""Duplicate detection: its F1 beside MiniLM's, and its speed beside an exact all-pairs search.

CINCE_DATA=... python benchmarks/duplicates.py quality
python benchmarks/duplicates.py speed FOLDER        # an index left by benchmarks/bulk.py
"""

import csv
import json
import os
import random
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from cince_index import CinceModel, Index
from cince_index.evaluation.data import read_labelled_pairs
from cince_index.search.pairs import close_pairs
from cince_index.search.paraphrases import DEFAULT_THRESHOLD, least_cosine, similarity_vectors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def contestants(texts):
    """Ours, and MiniLM's own cosine, which is how semhash decides."""
    return {
        "CINCE": Index.create(CinceModel.fit(texts)),
        "MiniLM": Index.create(CinceModel.passthrough(MINILM)),
    }


def labelled_pairs(name, calibration, test):
    left, right, labels = zip(*test, strict=True)
    print(f"{name}: calling every pair a duplicate, F1 {100 * f1_score(labels, [True] * len(labels)):.1f}")
    for method, index in contestants([text for pair in calibration for text in pair[:2]]).items():
        threshold, scores = index.calibrate(calibration), index.model.similarity(left, right)
        calibrated, default = (100 * f1_score(labels, scores >= t) for t in (threshold, DEFAULT_THRESHOLD))
        print(f"{name}: {method}: F1 {calibrated:.1f} at {threshold:.3f}, {default:.1f} by default")


def quora(folder):
    """Each query is looked up among all questions. Each half of them sets the threshold for the other."""
    corpus, queries = (
        {row["_id"]: row["text"] for row in map(json.loads, (folder / name).read_text("utf-8").splitlines())}
        for name in ("corpus.jsonl", "queries.jsonl")
    )
    with (folder / "qrels/test.tsv").open(encoding="utf-8") as file:
        same = {(query, id) for query, id, _ in list(csv.reader(file, delimiter="\t"))[1:]}
    halves = list(queries)[::2], list(queries)[1::2]
    for method, index in contestants(corpus.values()).items():
        index.add(corpus.values(), list(corpus))
        near = {
            (query, hit.id): hit.score for query in queries for hit in index.paraphrases(queries[query], 0.7)
        }
        passed, thresholds = set(), []
        for tuning, testing in (map(set, halves), map(set, halves[::-1])):
            labelled = sorted(pair for pair in near.keys() | same if pair[0] in tuning)
            thresholds.append(
                index.calibrate((queries[q], corpus[id], (q, id) in same) for q, id in labelled)
            )
            passed |= {pair for pair, score in near.items() if pair[0] in testing and score >= thresholds[-1]}
        by_default = {pair for pair, score in near.items() if score >= DEFAULT_THRESHOLD}
        calibrated, default = (
            200 * len(found & same) / (len(found) + len(same)) for found in (passed, by_default)
        )
        print(f"quora: {method}: F1 {calibrated:.1f} at {np.mean(thresholds):.3f}, {default:.1f} by default")


def quality():
    data = Path(os.environ["CINCE_DATA"])
    train, test, paws = (
        read_labelled_pairs(data / "paraphrase" / f"{name}.tsv")
        for name in ("mrpc-train", "mrpc-test", "paws-test")
    )
    labelled_pairs("MRPC", train, test)
    quora(data / "retrieval/quora-mini")
    paws = random.Random(0).sample(paws, 3000)
    labelled_pairs("PAWS", paws[:1000], paws[1000:])


def speed(folder):
    with Index.open(folder) as index:
        with index._store.tables() as tables:
            vectors = similarity_vectors(index.model, tables, [rows[0] for rows in tables.rows_by_text()])
        least, width = least_cosine(index.threshold), index.model.fusion.meaning_width
        start = time.perf_counter()
        groups = index.duplicates()
        middle = time.perf_counter()
        exact = close_pairs(vectors, least, guide_width=width, exact=True)
        ours, theirs = middle - start, time.perf_counter() - middle
        found = close_pairs(vectors, least, guide_width=width)
    print(f"{len(groups):,} groups in {ours:.1f} s, all pairs in {theirs:.1f} s ({ours / theirs:.2f} x)")
    print(f"{found.multiply(exact).nnz / exact.nnz:.1%} of the {exact.nnz // 2:,} exact pairs were found")


if __name__ == "__main__":
    {"quality": quality, "speed": speed}[sys.argv[1]](*sys.argv[2:])
