"""Runs every search through the same steps: find candidates, score, group, diversify, and cut out a page."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from numpy.typing import ArrayLike

from cince_index.arrays import checked_unit_vectors
from cince_index.encoders.encoder_set import Encoded
from cince_index.model.weights import Weights
from cince_index.search.diversity import diversified
from cince_index.search.grouping import best_of_each_group
from cince_index.search.hits import Hit, read_hits
from cince_index.search.options import SearchOptions
from cince_index.search.ranking import Match, Ranking
from cince_index.search.scoring import Scorer, VectorScorer, query_scorer
from cince_index.store.store import Reader, Store


def search_texts(
    store: Store,
    queries: list[str],
    options: SearchOptions,
    *,
    vector_only: bool,
    query_encoders: Iterable[str] | None,
) -> list[list[Hit]]:
    """Encode the queries together, and return each one's hits from the same state of the index."""
    encoded = store.last_seen_model.encoders.encode(queries, "query", only=query_encoders)
    with store.reader(exact=options.exact) as reader:
        return _search_encoded(reader, queries, encoded, options, vector_only=vector_only)


def search_vector(store: Store, vector: ArrayLike, options: SearchOptions) -> list[Hit]:
    """Return the hits for a portable vector."""
    [query] = checked_unit_vectors([vector], 1, store.last_seen_model.dim)
    with store.reader(exact=options.exact) as reader:
        scorer = VectorScorer(reader, query, reader.tables.allowed(options.matcher))
        return read_hits(reader.tables, _page(scorer, options), query="")


def search_with_each(
    store: Store, queries: list[str], trials: Iterable[Weights], options: SearchOptions, *, vector_only: bool
) -> Iterator[list[list[Hit]]]:
    """Yield the queries' hits under each of the weights. The queries are encoded only once."""
    encoded = store.last_seen_model.encoders.encode(queries, "query")
    for weights in trials:
        with store.reader(exact=options.exact) as reader:
            trial = reader._replace(model=reader.model.with_weights(weights))
            hits = _search_encoded(trial, queries, encoded, options, vector_only=vector_only)
        yield hits  # Outside the transaction, so that a caller who stops reading blocks nothing.


def _search_encoded(
    reader: Reader, queries: list[str], encoded: Encoded, options: SearchOptions, *, vector_only: bool
) -> list[list[Hit]]:
    allowed = reader.tables.allowed(options.matcher)
    hits = []
    for position, query in enumerate(queries):
        encoded_query = encoded.take(slice(position, position + 1))
        scorer = query_scorer(reader, encoded_query, allowed, vector_only=vector_only)
        hits.append(read_hits(reader.tables, _page(scorer, options), query))
    return hits


def _page(scorer: Scorer, options: SearchOptions) -> list[Match]:
    """Return the matches on the wanted page. Every step is lazy, so no more is ranked than that needs."""
    ranking = Ranking(scorer, options.threshold)
    matches: Iterator[Match]
    if options.group_by is None:
        matches = chain.from_iterable(ranking.rounds())
    else:
        matches = best_of_each_group(ranking, scorer.reader.tables, options.group_by)
    if options.diversity:
        matches = diversified(matches, scorer.reader, options.diversity, options.fetch_k)
    page = list(islice(matches, options.offset, options.offset + options.k))
    if not options.diversity:
        # A later round of an approximate search can find a record that the round before it missed.
        page.sort(key=lambda match: -match.score)
    return page
