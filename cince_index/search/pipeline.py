"""Runs every search through the same steps: find candidates, score, group, diversify, and cut out a page."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import ArrayLike

from cince_index.arrays import Ints, checked_unit_vectors
from cince_index.model.weights import Weights
from cince_index.search.diversity import diversified
from cince_index.search.grouping import best_of_each_group
from cince_index.search.hits import Hit, read_hits
from cince_index.search.hybrid import HybridScorer
from cince_index.search.options import QueryOptions, SearchOptions
from cince_index.search.queries import Queries, Query
from cince_index.search.ranking import Match, Ranking
from cince_index.search.scoring import Scorer, VectorScorer
from cince_index.store.store import Reader, Store

_QUERIES_PER_BATCH = 32


def search_texts(
    store: Store, texts: list[str], reading: QueryOptions, options: SearchOptions
) -> list[list[Hit]]:
    """Encode the queries together, and return each one's hits from the same state of the index."""
    queries = Queries(texts, store.last_seen_model.encoders, reading)
    with store.reader(options.condition) as reader:
        return _search(reader, queries, reading, options)


def search_vector(store: Store, vector: ArrayLike, options: SearchOptions) -> list[Hit]:
    """Return the hits for a portable vector."""
    [query] = checked_unit_vectors([vector], 1, store.last_seen_model.dim)
    with store.reader(options.condition) as reader:
        scorer = VectorScorer(reader, reader.snapshot, query, exact=options.exact)
        return read_hits(reader, _page(scorer, options), query="")


def search_with_each(
    store: Store, texts: list[str], trials: Iterable[Weights], reading: QueryOptions, options: SearchOptions
) -> Iterator[list[list[Hit]]]:
    """Yield the queries' hits under each of the weights. The queries are encoded only once."""
    queries = Queries(texts, store.last_seen_model.encoders, reading)
    for weights in trials:
        with store.reader(options.condition) as reader:
            trial = reader._replace(model=reader.model.with_weights(weights))
            hits = _search(trial, queries, reading, options)
        yield hits  # Outside the transaction, so that a caller who stops reading blocks nothing.


def _search(
    reader: Reader, queries: Queries, reading: QueryOptions, options: SearchOptions
) -> list[list[Hit]]:
    is_hybrid = reader.model.encoders.keywords and not reading.vector_only
    scorers = _hybrid_scorers if is_hybrid else _vector_scorers
    remaining = queries.against(reader)
    hits = []
    while batch := list(islice(remaining, _QUERIES_PER_BATCH)):
        for query, scorer in zip(batch, scorers(reader, batch, exact=options.exact), strict=True):
            hits.append(read_hits(reader, _page(scorer, options), query.text))
    return hits


def _hybrid_scorers(reader: Reader, queries: list[Query], *, exact: bool) -> Iterator[Scorer]:
    nearest_rows = _nearest_together(reader, queries, HybridScorer, exact=exact)
    for query, nearest in zip(queries, nearest_rows, strict=True):
        yield HybridScorer(reader, query, exact=exact, nearest=nearest)


def _vector_scorers(reader: Reader, queries: list[Query], *, exact: bool) -> Iterator[Scorer]:
    model = reader.model
    nearest_rows = _nearest_together(reader, queries, VectorScorer, exact=exact)
    for query, nearest in zip(queries, nearest_rows, strict=True):
        [vector] = model.fusion.with_query_sketches(query.meaning[None], query.encoded, model.weights)
        yield VectorScorer(reader, query.pool, vector, exact=exact, nearest=nearest)


def _nearest_together(
    reader: Reader, queries: list[Query], kind: type[Scorer], *, exact: bool
) -> list[Ints | None]:
    """Scan the clusters once for all queries that need them, apart from those with a pool of their own."""
    pool = reader.snapshot
    sharing = [at for at, query in enumerate(queries) if query.pool is pool and query.meaning.any()]
    if exact or pool.is_small or not sharing:
        return [None] * len(queries)
    meanings = np.array([queries[at].meaning for at in sharing])
    found = pool.nearest_rows(meanings, kind.depth(kind.first_count, pool, reader.model.fusion))
    nearest = dict(zip(sharing, found, strict=True))
    return [nearest.get(at) for at in range(len(queries))]


def _page(scorer: Scorer, options: SearchOptions) -> list[Match]:
    """Return the matches on the wanted page. Every step is lazy, so no more is ranked than that needs."""
    ranking = Ranking(scorer, options.threshold)
    matches: Iterator[Match]
    if options.group_by is None:
        matches = chain.from_iterable(ranking.rounds())
    else:
        matches = best_of_each_group(ranking, scorer.reader, options.group_by)
    if options.diversity:
        matches = diversified(matches, scorer.reader, options.diversity, options.fetch_k)
    page = list(islice(matches, options.offset, options.offset + options.k))
    if not options.diversity:
        # A later round of an approximate search can find a record that the round before it missed.
        page.sort(key=lambda match: -match.score)
    return page
