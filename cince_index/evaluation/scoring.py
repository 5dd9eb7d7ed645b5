"""Scores rankings, similarities and vectors against each kind of label."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pytrec_eval
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve
from sklearn.model_selection import StratifiedKFold

from cince_index.arrays import Floats, Ints
from cince_index.evaluation import bootstrap
from cince_index.evaluation.bootstrap import Numbers, Outcome
from cince_index.evaluation.data import Classification, JudgedQuery, Paraphrases, Similarity

Compare = Callable[[list[str], list[str]], Numbers]  # Says how alike two lists of texts are, pair by pair.

CUTOFF = 10  # Only so many hits of a ranking count.

_TREC_MEASURES = {"ndcg@10": "ndcg_cut_10", "recall@10": "recall_10", "mrr@10": "recip_rank"}
_LEAST_DIVISOR = 1e-9
_FOLDS = 10
_INVERSE_PENALTIES = (0.25, 1, 4, 16, 64)


class _Split(NamedTuple):
    """Holds the positions of the examples to train on, and of those to test on."""

    train: Ints
    test: Ints


def score_rankings(name: str, queries: Sequence[JudgedQuery], rankings: Sequence[Sequence[str]]) -> Outcome:
    """Score each query's ranking, which lists document ids, best first. An empty ranking scores 0.

    The outcome has one subset, with a row for each query: its nDCG, recall and MRR, from 0 to 1.
    """
    qrels = {}
    run = {}
    for position, (query, ranking) in enumerate(zip(queries, rankings, strict=True)):
        if len(ranking) > 0:
            qrels[str(position)], run[str(position)] = _in_trec_form(query.grades, ranking[:CUTOFF])

    values = np.zeros((len(queries), len(_TREC_MEASURES)))
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, set(_TREC_MEASURES.values()))
    for key, measured in evaluator.evaluate(run).items():
        values[int(key)] = [measured[measure] for measure in _TREC_MEASURES.values()]
    means = 100 * values.mean(axis=0)
    metrics = dict(zip(_TREC_MEASURES, means.tolist(), strict=True))
    return Outcome(name, metrics, [values], bootstrap.mean)


def _in_trec_form(grades: dict[str, int], ranking: Sequence[str]) -> tuple[dict[str, int], dict[str, float]]:
    """Return one query's judgements and scored hits, as trec_eval wants them."""
    # It gets plain numbers for ids, and ranks for scores, as it would reorder ties by id.
    numbers = {id: str(number) for number, id in enumerate({*grades, *ranking})}
    judgements = {numbers[id]: max(grade, 0) for id, grade in grades.items()}
    scores = {numbers[id]: float(CUTOFF - rank) for rank, id in enumerate(ranking)}
    return judgements, scores


def score_similarity(data: Similarity, compare: Compare) -> Outcome:
    """Correlate the pairs' similarities with their ratings, as the mean over the set's subsets."""
    subsets = [_similarities_and_labels(pairs, compare) for pairs in data.subsets]
    metrics = {
        "pearson": _mean_correlation(subsets, stats.pearsonr),
        "spearman": _mean_correlation(subsets, stats.spearmanr),
    }
    return Outcome(data.name, metrics, subsets, bootstrap.pearson)


def _mean_correlation(subsets: list[Numbers], correlate: Callable[[Numbers, Numbers], Any]) -> float:
    """Return 100 times the mean correlation. A subset whose similarities are all equal counts as 0."""
    correlations = []
    for items in subsets:
        similarities, ratings = items.T
        is_constant = np.ptp(similarities) == 0
        correlations.append(0 if is_constant else correlate(similarities, ratings).statistic)
    return 100 * float(np.mean(correlations))


def score_paraphrases(data: Paraphrases, compare: Compare) -> Outcome:
    """Score how well the pairs' similarities tell paraphrases from other pairs."""
    items = _similarities_and_labels(data.pairs, compare)
    similarities, labels = items.T
    precision, recall, _ = precision_recall_curve(labels, similarities)
    f1 = 2 * precision * recall / np.maximum(precision + recall, _LEAST_DIVISOR)
    metrics = {
        "average_precision": 100 * float(average_precision_score(labels, similarities)),
        "best_f1": 100 * float(f1.max()),
    }
    return Outcome(data.name, metrics, [items], bootstrap.average_precision)


def _similarities_and_labels(pairs: Sequence[tuple[str, str, float]], compare: Compare) -> Numbers:
    """Return a (pairs, 2) array of each pair's similarity and its label."""
    first, second, labels = zip(*pairs, strict=True)
    return np.column_stack([compare(list(first), list(second)), labels])


def score_classification(data: Classification, embed: Callable[[list[str]], Floats]) -> Outcome:
    """Score a logistic regression on the test split, or over 10 folds if the set has no such split."""
    examples = data.train + data.dev + data.test
    _, labels = np.unique([label for _, label in examples], return_inverse=True)
    dev_start = len(data.train)
    test_start = dev_start + len(data.dev)
    train, dev, test = np.split(np.arange(len(examples)), [dev_start, test_start])
    vectors = _standardise(embed([text for text, _ in examples]), train)

    folds = [_Split(train, test)] if data.test else _stratified_folds(train, labels)
    validation = _Split(train, dev) if data.dev else _stratified_folds(folds[0].train, labels)[0]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Only the weakest penalties stop early.
        # No warm start here: it would carry one fold's test labels into another fold's fit.
        classifier = LogisticRegression(C=_best_inverse_penalty(vectors, labels, validation))
        correct = np.concatenate([_fit_and_test(classifier, vectors, labels, fold) for fold in folds])
    metrics = {"accuracy": 100 * float(correct.mean())}
    return Outcome(data.name, metrics, [correct[:, np.newaxis]], bootstrap.mean)


def _standardise(vectors: Floats, train: Ints) -> Floats:
    """Give the training rows a mean of 0 and a total variance of 1, so that one penalty suits any encoder."""
    centred: Floats = vectors - vectors[train].mean(axis=0)
    centred /= np.sqrt(centred[train].var(axis=0).sum()) or 1
    return centred


def _best_inverse_penalty(vectors: Floats, labels: Ints, validation: _Split) -> float:
    classifier = LogisticRegression(warm_start=True)
    accuracies = {}
    for inverse_penalty in _INVERSE_PENALTIES:
        classifier.set_params(C=inverse_penalty)
        accuracies[inverse_penalty] = _fit_and_test(classifier, vectors, labels, validation).mean()
    return max(accuracies, key=lambda inverse_penalty: accuracies[inverse_penalty])


def _fit_and_test(classifier: LogisticRegression, vectors: Floats, labels: Ints, split: _Split) -> Numbers:
    """Return 1 for each test example that gets its right label, and 0 for each other."""
    classifier.fit(vectors[split.train], labels[split.train])
    predictions = classifier.predict(vectors[split.test])
    return np.asarray(predictions == labels[split.test], dtype=np.float64)


def _stratified_folds(positions: Ints, labels: Ints) -> list[_Split]:
    """Split the examples at `positions` into 10 folds, or into as many as their rarest label allows."""
    _, label_counts = np.unique(labels[positions], return_counts=True)
    splitter = StratifiedKFold(min(_FOLDS, int(label_counts.min())), shuffle=True, random_state=0)
    folds = splitter.split(positions, labels[positions])
    return [_Split(positions[train], positions[test]) for train, test in folds]
