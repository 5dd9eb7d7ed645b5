"""Defines the retrievers: one for a query's text, and one for its vector."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from haystack import Document, component, default_from_dict, default_to_dict
from haystack.document_stores.types import FilterPolicy, apply_filter_policy

from cince_index import Hit, InputError
from haystack_integrations.common.cince.documents import to_document
from haystack_integrations.common.cince.filters import Filter, translate
from haystack_integrations.common.cince.threads import in_thread
from haystack_integrations.document_stores.cince import CinceDocumentStore

Options = dict[str, Any]

_VECTOR_OPTIONS = ("offset", "threshold", "group_by", "diversity", "fetch_k", "exact")
_TEXT_OPTIONS = (*_VECTOR_OPTIONS, "operators", "typos", "vector_only", "query_encoders")


class _Retriever:
    _takes_vectors: ClassVar[bool]

    def __init__(
        self,
        document_store: CinceDocumentStore,
        *,
        filters: Filter | None = None,
        top_k: int = 10,
        filter_policy: FilterPolicy | str = FilterPolicy.REPLACE,
        search_options: Options | None = None,
    ) -> None:
        self._check_store(document_store)
        if top_k < 1:
            raise InputError(f"top_k must be 1 or more, not {top_k}.")
        self.document_store = document_store
        self.filters = filters
        self.top_k = top_k
        self.filter_policy = FilterPolicy.from_str(str(filter_policy))
        self.search_options = self._checked(search_options)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings of the retriever and its store, which must have a folder."""
        return default_to_dict(
            self,
            document_store=self.document_store,
            filters=self.filters,
            top_k=self.top_k,
            filter_policy=self.filter_policy.value,
            search_options=self.search_options,
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Return the retriever that `to_dict` described.

        Args:
            data: What `to_dict` returned.
        """
        return default_from_dict(cls, data)

    def close(self) -> None:
        """Let go of the store's files, until it is used again."""
        self.document_store.close()

    close_async = in_thread(close)

    def _check_store(self, store: CinceDocumentStore) -> None:
        if not isinstance(store, CinceDocumentStore):
            raise InputError(f"`document_store` must be a CinceDocumentStore, not a {type(store).__name__}.")
        if self._takes_vectors and store.model is None:
            raise InputError(
                "This store fits its own model, so no embedder's vectors match its own. Use CinceRetriever, "
                "or give the store and a CinceTextEmbedder the same `model`. To keep this store's, pass the "
                "folder of `store.index.model.save(folder)`."
            )

    def _checked(self, search_options: Options | None) -> Options:
        options = dict(search_options or {})
        known = _VECTOR_OPTIONS if self._takes_vectors else _TEXT_OPTIONS
        if unknown := [name for name in options if name not in known]:
            raise InputError(f"Unknown search option {unknown[0]!r}. Use {', '.join(known)}.")
        if isinstance(options.get("group_by"), str):
            options["group_by"] = options["group_by"].removeprefix("meta.")
        return options

    def _with_own_filters(self, filters: Filter | None) -> Filter | None:
        if self.filter_policy == FilterPolicy.MERGE and self.filters and filters:
            both = [self.filters, filters]
            # Haystack's own merge would drop the retriever's filters here.
            if any(isinstance(one, dict) and one.get("operator") in ("OR", "NOT") for one in both):
                return {"operator": "AND", "conditions": both}
        return apply_filter_policy(self.filter_policy, self.filters, filters)

    def _retrieve(
        self,
        search: Callable[..., list[Hit]],
        query: str | list[float],
        filters: Filter | None,
        top_k: int | None,
        search_options: Options | None,
    ) -> dict[str, list[Document]]:
        options = self.search_options | self._checked(search_options)
        filters = self._with_own_filters(filters)
        k = self.top_k if top_k is None else top_k
        hits = search(query, k, translate(self.document_store.index, filters), **options)
        return {"documents": [to_document(hit, hit.score) for hit in hits]}


@component
class CinceRetriever(_Retriever):
    """Finds documents by a query's text, with the hits and scores of `Index.search`. It needs no embedder.

    Args:
        document_store: The store to search.
        filters: Conditions in Haystack's form. They apply before the best documents are chosen.
        top_k: The most documents to return.
        filter_policy: Whether a run's filters "replace" these, or "merge" with them.
        search_options: Keyword options of `Index.search`, such as `{"threshold": 0.6, "diversity": 0.3}`.

    Raises:
        InputError: The store is of another kind, `top_k` is below 1, or an option is unknown.
    """

    _takes_vectors = False

    @component.output_types(documents=list[Document])
    def run(
        self,
        query: str,
        filters: Filter | None = None,
        top_k: int | None = None,
        search_options: Options | None = None,
    ) -> dict[str, list[Document]]:
        """Return the best "documents" for a query, each with its `score`.

        Args:
            query: The text to search for.
            filters: This run's filters, which meet the retriever's as `filter_policy` says.
            top_k: The most documents to return. By default it is the retriever's.
            search_options: Options that take the place of the retriever's with the same names.
        """
        return self._retrieve(self.document_store.index.search, query, filters, top_k, search_options)

    run_async = in_thread(run)


@component
class CinceEmbeddingRetriever(_Retriever):
    """Finds documents by a vector from a `CinceTextEmbedder` that has the store's `model`.

    `CinceRetriever` searches better, since it also has the query's words.

    Args:
        document_store: The store to search. It must have been given a `model`.
        filters: As for `CinceRetriever`.
        top_k: As for `CinceRetriever`.
        filter_policy: As for `CinceRetriever`.
        search_options: Keyword options of `Index.search_by_vector`.

    Raises:
        InputError: As for `CinceRetriever`, or the store fits its own model.
    """

    _takes_vectors = True

    @component.output_types(documents=list[Document])
    def run(
        self,
        query_embedding: list[float],
        filters: Filter | None = None,
        top_k: int | None = None,
        search_options: Options | None = None,
    ) -> dict[str, list[Document]]:
        """Return the "documents" that are nearest to a vector, each with its `score`.

        Args:
            query_embedding: The query's vector.
            filters: As for `CinceRetriever.run`.
            top_k: As for `CinceRetriever.run`.
            search_options: As for `CinceRetriever.run`.
        """
        search = self.document_store.index.search_by_vector
        return self._retrieve(search, query_embedding, filters, top_k, search_options)

    run_async = in_thread(run)
