"""Implements the methods that CINCE is compared with: simpler joins of encoders, BM25 and hybrids."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cince_index.arrays import Floats, Ints, top_positions, unit
from cince_index.evaluation.auto_encoder import train_auto_encoder
from cince_index.evaluation.bm25 import Bm25
from cince_index.evaluation.cache import CachedEncoder
from cince_index.model.combiner import Combiner

# A view is one encoder's (texts, width) unit vectors. A join makes one array from several views.
Join = Callable[[list[Floats]], Floats]
# Each query has one ranking: the positions of documents, best first.
Rankings = list[Ints]

_RANKING_DEPTH = 1000
_RRF_K = 60
_DENSE_WEIGHT = 0.7
_BM25_WEIGHT = 0.3
_QUERIES_PER_BATCH = 64
_RANK_TOLERANCE = 1e-7  # A direction with less than this share of the largest variance is rounding noise.


@dataclass(frozen=True)
class JoinedEncoder:
    """Acts as one encoder by joining the views of several."""

    encoders: Sequence[CachedEncoder]
    join: Join

    def encode_documents(self, texts: list[str]) -> Floats:
        views = [encoder.encode_documents(texts) for encoder in self.encoders]
        return unit(self.join(views))

    def encode_queries(self, texts: list[str]) -> Floats:
        views = [encoder.encode_queries(texts) for encoder in self.encoders]
        return unit(self.join(views))


def _padded_sum(views: list[Floats]) -> Floats:
    """Add the views up, padding the narrower ones with zeros. At unit length, that equals their average."""
    total = np.zeros((len(views[0]), _widest(views)), np.float32)
    for view in views:
        total[:, : view.shape[1]] += view
    return total


def _fit_auto_encoder(sample: list[Floats]) -> Join:
    """Train one tanh layer, as wide as the widest view, to reconstruct all the views. Return that layer."""
    concatenated = np.hstack(sample)
    mean = concatenated.mean(axis=0)
    spread = np.sqrt(concatenated.var(axis=0).mean()) or 1
    network = train_auto_encoder((concatenated - mean) / spread, _widest(sample))
    return lambda views: network.encode((np.hstack(views) - mean) / spread)


def _fit_plain_gcca(sample: list[Floats]) -> Join:
    """Fit GCCA without a ridge, as wide as the widest view or as the sample allows."""
    total_width = sum(view.shape[1] for view in sample)
    dim = _widest(sample)
    for view in sample:
        # Each view supplies its share of the columns, and without a ridge no more than its rank.
        rank = np.linalg.matrix_rank(np.cov(view.T), rtol=_RANK_TOLERANCE, hermitian=True)
        dim = min(dim, rank * total_width // view.shape[1])
    return Combiner.fit(sample, max(dim, 1), ridge=0).transform


def _widest(views: list[Floats]) -> int:
    return max(int(view.shape[1]) for view in views)


# Each of these takes the views of a sample of texts, and returns the fitted join.
JOINS: dict[str, Callable[[list[Floats]], Join]] = {
    "average": lambda _: _padded_sum,
    "concatenation": lambda _: np.hstack,
    "auto-encoder": _fit_auto_encoder,
    "gcca": _fit_plain_gcca,
}


def rank_by_cosine(documents: Floats, queries: Floats) -> Rankings:
    """Rank the documents for each query. Both are (n, width) unit vectors."""
    return [top_positions(cosines, _RANKING_DEPTH) for cosines in _cosines(documents, queries)]


def rank_by_bm25(bm25: Bm25, queries: list[str]) -> Rankings:
    """Rank the documents that share a word with each query."""
    rankings: Rankings = []
    for query in queries:
        scores = bm25.scores(query)
        ranking = top_positions(scores, _RANKING_DEPTH)
        rankings.append(ranking[scores[ranking] > 0])
    return rankings


def fuse_scores(documents: Floats, queries: Floats, bm25: Bm25, query_texts: list[str]) -> Rankings:
    """Rank by a weighted sum of cosine and BM25, each scaled to 0..1 over all documents for each query."""
    rankings = []
    for cosines, text in zip(_cosines(documents, queries), query_texts, strict=True):
        scores = _DENSE_WEIGHT * _min_max_scaled(cosines) + _BM25_WEIGHT * _min_max_scaled(bm25.scores(text))
        rankings.append(top_positions(scores, _RANKING_DEPTH))
    return rankings


def fuse_ranks(*methods: Rankings) -> Rankings:
    """Merge the methods' rankings by reciprocal rank fusion (RRF). A tie goes to the earlier method."""
    return [_fuse_query(rankings) for rankings in zip(*methods, strict=True)]


def _fuse_query(rankings: Sequence[Ints]) -> Ints:
    ranked = np.concatenate(rankings)
    ranks = np.concatenate([np.arange(1, len(ranking) + 1) for ranking in rankings])
    documents, first_seen, document_of_rank = np.unique(ranked, return_index=True, return_inverse=True)
    scores = np.bincount(document_of_rank, weights=1 / (_RRF_K + ranks))
    return documents[np.lexsort([first_seen, -scores])]


def _cosines(documents: Floats, queries: Floats) -> Iterator[Floats]:
    """Yield each query's cosines with all the documents. Only a batch of them is in memory at a time."""
    for start in range(0, len(queries), _QUERIES_PER_BATCH):
        yield from queries[start : start + _QUERIES_PER_BATCH] @ documents.T


def _min_max_scaled(scores: Floats) -> Floats:
    """Return the scores scaled to 0..1, or zeros if they are all equal."""
    above_lowest: Floats = scores - scores.min()
    return above_lowest / (float(above_lowest.max()) or 1)
