"""Documents the calls of `Index` that search and explain."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from cince_index.search import pipeline
from cince_index.search.explanations import Explanation, explain
from cince_index.search.hits import Hit
from cince_index.search.options import DEFAULT_FETCH_K, GroupBy, QueryOptions, SearchOptions
from cince_index.search.topics import Topic, name_topics
from cince_index.store.filters.parsing import Filter, parse_filter
from cince_index.store.records import checked_id
from cince_index.store.store import Store
from cince_index.texts import checked_text, checked_texts


class SearchCalls:
    _store: Store

    def search(
        self,
        query: str,
        k: int = 10,
        filter: Filter | None = None,
        *,
        offset: int = 0,
        threshold: float | None = None,
        group_by: GroupBy | None = None,
        diversity: float = 0.0,
        fetch_k: int = DEFAULT_FETCH_K,
        operators: bool = False,
        typos: bool = True,
        vector_only: bool = False,
        exact: bool = False,
        query_encoders: Iterable[str] | None = None,
    ) -> list[Hit]:
        """Return the records that best match a query, by meaning, exact keywords and their nearness.

        Args:
            query: The text to search for.
            k: The most hits to return.
            filter: Conditions on the metadata, such as `{"year": {"$gte": 2020}}`.
            offset: The number of hits to skip. Pages of an unchanged index never overlap or skip.
            threshold: The least score, from 0 to 1. An unrelated text scores about 0.5.
            group_by: A metadata key, or a function of a `Record`. Only the best hit for each value is kept,
                so `k` and `offset` count groups. A record whose value is missing or None is its own group.
            diversity: From 0 to 1, how much to prefer hits that differ from those before them (MMR).
            fetch_k: The number of best hits that `diversity` chooses among.
            operators: Whether hits must have each `"quoted phrase"` of the query, and lack each `-word`.
            typos: Whether to correct a word that no record has, and that isn't English, by one letter.
            vector_only: Whether to rank by the portable vector alone, as any other store would.
            exact: Whether to compare every vector even in a large index.
            query_encoders: The names of the encoders to run on the query, or a preset's. By default all run.
        """
        [hits] = self.search_many(
            [checked_text(query, "The query")],
            k,
            filter,
            offset=offset,
            threshold=threshold,
            group_by=group_by,
            diversity=diversity,
            fetch_k=fetch_k,
            operators=operators,
            typos=typos,
            vector_only=vector_only,
            exact=exact,
            query_encoders=query_encoders,
        )
        return hits

    def search_many(
        self,
        queries: Iterable[str],
        k: int = 10,
        filter: Filter | None = None,
        *,
        operators: bool = False,
        typos: bool = True,
        vector_only: bool = False,
        query_encoders: Iterable[str] | None = None,
        **options: Any,
    ) -> list[list[Hit]]:
        """Return each query's hits. This is quicker than one `search` for each.

        Args:
            queries: The texts to search for.
            k: As for `search`.
            filter: As for `search`.
            operators: As for `search`.
            typos: As for `search`.
            vector_only: As for `search`.
            query_encoders: As for `search`.
            **options: The other options of `search`.
        """
        checked = SearchOptions(k, filter, **options)
        texts = list(checked_texts(queries, "queries"))
        reading = QueryOptions(operators, typos, vector_only, query_encoders)
        return pipeline.search_texts(self._store, texts, reading, checked)

    def search_by_vector(
        self, vector: ArrayLike, k: int = 10, filter: Filter | None = None, **options: Any
    ) -> list[Hit]:
        """Return the records whose portable vectors are nearest to a vector.

        Args:
            vector: One that `index.model` made.
            k: As for `search`.
            filter: As for `search`.
            **options: The other options of `search`, apart from those that concern a query's text.
        """
        return pipeline.search_vector(self._store, vector, SearchOptions(k, filter, **options))

    def explain(
        self,
        query: str,
        id: str,
        *,
        filter: Filter | None = None,
        operators: bool = False,
        typos: bool = True,
    ) -> Explanation:
        """Return the parts of the score that `search` gives a record.

        Args:
            query: The search's query.
            id: The record's id.
            filter: The search's filter, on which the keywords' weights and the feedback depend.
            operators: As for `search`.
            typos: As for `search`.

        Raises:
            InputError: No record with this id passes the filter.
        """
        query = checked_text(query, "The query")
        return explain(
            self._store, query, QueryOptions(operators, typos), checked_id(id), parse_filter(filter)
        )

    def topics(self, filter: Filter | None = None) -> list[Topic]:
        """Return the model's independent components, each named by the words of its records.

        Args:
            filter: As for `search`. Only the records that pass it lend their words.
        """
        with self._store.reader(parse_filter(filter)) as reader:
            return name_topics(reader)
