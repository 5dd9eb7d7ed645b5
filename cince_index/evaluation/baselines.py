"""What CINCE is compared with: simpler ways to join encoders, BM25, and rank fusion."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import Stemmer
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from cince_index.arrays import Floats, Ints, unit
from cince_index.evaluation.cache import CachedEncoder
from cince_index.model.combiner import Combiner

Join = Callable[[list[Floats]], Floats]  # From each encoder's (n, width) unit vectors to one array.

_DEPTH = 1000  # of the rankings that are fused
_RANK_OFFSET = 60
_AUTO_ENCODER_STEPS, _AUTO_ENCODER_BATCH = 400, 128


@dataclass(frozen=True)
class Joined:
    """Encoders as one."""

    encoders: Sequence[CachedEncoder]
    join: Join

    def encode_documents(self, texts: list[str]) -> Floats:
        return unit(self.join([encoder.encode_documents(texts) for encoder in self.encoders]))

    def encode_queries(self, texts: list[str]) -> Floats:
        return unit(self.join([encoder.encode_queries(texts) for encoder in self.encoders]))


def _average(views: list[Floats]) -> Floats:
    """Narrower vectors are padded with zeros."""
    total = np.zeros((len(views[0]), max(view.shape[1] for view in views)), np.float32)
    for view in views:
        total[:, : view.shape[1]] += view
    return total


def _fit_auto_encoder(sample: list[Floats]) -> Join:
    """One tanh layer, as wide as the widest encoder, trained to give back all the encoders' vectors."""
    joined = np.hstack(sample)
    mean, spread = joined.mean(axis=0), np.sqrt(joined.var(axis=0).mean()) or 1
    inputs, batch = (joined - mean) / spread, min(_AUTO_ENCODER_BATCH, len(joined))
    network = MLPRegressor(
        hidden_layer_sizes=[max(view.shape[1] for view in sample)],
        activation="tanh",
        batch_size=batch,
        max_iter=max(1, _AUTO_ENCODER_STEPS * batch // len(joined)),
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The number of steps is fixed on purpose.
        network.fit(inputs, inputs)
    weights, bias = network.coefs_[0], network.intercepts_[0]
    return lambda views: np.tanh((np.hstack(views) - mean) / spread @ weights + bias)


def _fit_plain_gcca(sample: list[Floats]) -> Join:
    """As wide as the widest encoder, if the sample spans that much: without a ridge, no more is defined."""
    widths = [view.shape[1] for view in sample]
    ranks = [np.linalg.matrix_rank(np.cov(view.T), rtol=1e-7, hermitian=True) for view in sample]
    spanned = min(rank * sum(widths) // width for rank, width in zip(ranks, widths, strict=True))
    return Combiner.fit(sample, max(min(max(widths), spanned), 1), ridge=0).transform


# Each takes the views of the fit's sample.
JOINS: dict[str, Callable[[list[Floats]], Join]] = {
    "average": lambda _: _average,
    "concatenation": lambda _: np.hstack,
    "auto-encoder": _fit_auto_encoder,
    "gcca": _fit_plain_gcca,
}


def rank_by_cosine(documents: Floats, queries: Floats) -> list[Ints]:
    """For each query, the rows of the nearest unit vectors, best first."""
    steps = (queries[start : start + 64] for start in range(0, len(queries), 64))
    return [_best(cosines) for step in steps for cosines in step @ documents.T]


def rank_by_bm25(documents: list[str], queries: list[str]) -> list[Ints]:
    """bm25s as it comes, with English stems and stop words. A document with none of the words is left out."""
    import bm25s

    stemmer = Stemmer.Stemmer("english")
    document_words, query_words = (
        bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False)
        for texts in (documents, queries)
    )
    rankings = [np.empty(0, np.int64)] * len(queries)
    if any(document_words):
        bm25 = bm25s.BM25()
        bm25.index(document_words, show_progress=False)
        for at, words in enumerate(query_words):
            if words:
                best = _best(scores := bm25.get_scores(words))
                rankings[at] = best[scores[best] > 0]
    return rankings


def fuse_ranks(*methods: list[Ints]) -> list[Ints]:
    """Reciprocal rank fusion of each query's rankings. A tie goes to the earlier method."""
    fused = []
    for rankings in zip(*methods, strict=True):
        rows, first_seen, which = np.unique(np.concatenate(rankings), return_index=True, return_inverse=True)
        votes = np.concatenate([1 / (_RANK_OFFSET + 1 + np.arange(len(ranking))) for ranking in rankings])
        fused.append(rows[np.lexsort([first_seen, -np.bincount(which, votes)])])
    return fused


def _best(scores: Floats) -> Ints:
    rows = np.sort(np.argpartition(-scores, min(_DEPTH, len(scores) - 1))[:_DEPTH])
    return rows[np.argsort(-scores[rows], kind="stable")]
