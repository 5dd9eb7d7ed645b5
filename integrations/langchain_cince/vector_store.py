"""Offers an Index as a LangChain vector store. It only translates names and types."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Self

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.runnables.config import run_in_executor
from langchain_core.vectorstores import VectorStore

from cince_index import CinceModel, Index, InputError, Record
from langchain_cince.embeddings import CinceEmbeddings
from langchain_cince.retriever import CinceRetriever

Path = str | os.PathLike[str]
Filter = Mapping[str, Any] | None
Metadatas = list[dict[str, Any]] | None
Scored = list[tuple[Document, float]]

_SEARCH_OPTIONS = {
    "score_threshold",
    "offset",
    "group_by",
    "operators",
    "typos",
    "vector_only",
    "exact",
    "query_filter",
}


class CinceVectorStore(VectorStore):
    """Opens the store in a folder, or creates one. It has all the methods of LangChain's `VectorStore`.

    Every search takes `filter`, `score_threshold`, `offset`, `group_by`, `vector_only` and `exact`, and
    one by text also `operators` and `typos`. They mean what they do in `Index.search`. An unknown argument
    raises `InputError`.

    Args:
        embedding: Any LangChain `Embeddings`. Without one, the store fits its own model as it grows.
        path: The store's folder. Without one, it lives in memory.

    Attributes:
        index: The `Index` beneath.

    Raises:
        EncoderError: The store in `path` was made with other embeddings.
    """

    def __init__(self, embedding: Embeddings | None = None, path: Path | None = None) -> None:
        if isinstance(embedding, str | os.PathLike | CinceModel):
            raise InputError(
                f"`embedding` must be LangChain Embeddings, not a {type(embedding).__name__}. "
                "Pass the store's folder as `path=`, or a model as CinceEmbeddings(model)."
            )
        self._embedding = embedding
        if isinstance(embedding, CinceEmbeddings):
            self._query_encoders = embedding.query_encoders
            self.index = Index.open_or_create(path, model=embedding.model)
        else:
            self._query_encoders = None
            self.index = Index.open_or_create(path, passthrough=embedding)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        embedding: Embeddings | None = None,
        metadatas: Metadatas = None,
        *,
        ids: Sequence[str | None] | None = None,
        path: Path | None = None,
        **unknown: Any,
    ) -> Self:
        """Return a store with these texts added.

        Args:
            texts: The documents.
            embedding: As for the constructor.
            metadatas: A dict for each text.
            ids: One for each text. A missing id becomes a new UUID.
            path: As for the constructor.
            **unknown: Any other argument raises `InputError`.
        """
        _refuse(unknown)
        store = cls(embedding, path)
        with _closed_on_error(store):
            store.index.add(texts, ids, metadatas)
        return store

    @classmethod
    def from_documents(
        cls, documents: Iterable[Document], embedding: Embeddings | None = None, **options: Any
    ) -> Self:
        """Return a store with these documents added, under their own ids.

        Args:
            documents: LangChain's `Document` objects.
            embedding: As for the constructor.
            **options: `path` and `ids`, as for `from_texts`.
        """
        return cls.from_texts(embedding=embedding, **_columns(documents, options))

    @classmethod
    async def afrom_documents(
        cls, documents: Iterable[Document], embedding: Embeddings | None = None, **options: Any
    ) -> Self:
        return await run_in_executor(None, cls.from_documents, documents, embedding, **options)

    @classmethod
    async def afrom_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: Metadatas = None,
        **options: Any,
    ) -> Self:
        return await run_in_executor(None, cls.from_texts, texts, embedding, metadatas, **options)

    @classmethod
    def from_faiss(cls, store: Any, embedding: Embeddings | None = None, path: Path | None = None) -> Self:
        """Return a copy of one of LangChain's FAISS stores, with its ids and metadata.

        Args:
            store: The loaded FAISS store.
            embedding: Pass `store.embeddings` to keep its vectors. Otherwise the texts are encoded anew.
            path: As for the constructor.

        Raises:
            InputError: The FAISS store has lost some of its documents.
        """
        positions = list(store.index_to_docstore_id)
        ids = list(store.index_to_docstore_id.values())
        documents = [store.docstore.search(id) for id in ids]
        lost = [id for id, document in zip(ids, documents, strict=True) if not isinstance(document, Document)]
        if lost:
            raise InputError(
                f"The FAISS store has vectors but no documents for {len(lost)} ids, such as {lost[0]!r}."
            )
        copy = cls(embedding, path)
        vectors = None
        if embedding is store.embeddings and copy.index.model.is_passthrough:
            vectors = store.index.reconstruct_n(0, store.index.ntotal)[positions]
        with _closed_on_error(copy):
            copy.index.add(**_columns(documents, {"ids": [str(id) for id in ids]}), vectors=vectors)
        return copy

    @property
    def embeddings(self) -> Embeddings:
        """Return the embeddings of the store's model as it is now. The store then refits only on request."""
        model = self.index.model
        if self._embedding is None or not _stands_for(self._embedding, model):
            self._embedding = CinceEmbeddings(model, query_encoders=self._query_encoders)
        return self._embedding

    def close(self) -> None:
        """Let go of every file. A `with` block does this too."""
        self.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: Metadatas = None,
        *,
        ids: Sequence[str | None] | None = None,
        batch_size: int | None = None,  # LangChain's indexing API passes it, but an add is one transaction.
        current_time: datetime | None = None,  # The time-weighted retriever has put it in the metadata.
        **unknown: Any,
    ) -> list[str]:
        _refuse(unknown)
        return self.index.add(texts, ids, metadatas)

    def add_documents(self, documents: Iterable[Document], **options: Any) -> list[str]:
        return self.add_texts(**_columns(documents, options))

    async def aadd_texts(
        self, texts: Iterable[str], metadatas: Metadatas = None, **options: Any
    ) -> list[str]:
        return await run_in_executor(None, self.add_texts, texts, metadatas, **options)

    async def aadd_documents(self, documents: Iterable[Document], **options: Any) -> list[str]:
        return await run_in_executor(None, self.add_documents, documents, **options)

    def delete(self, ids: list[str] | None = None, *, filter: Filter = None, **unknown: Any) -> bool:
        """Delete the documents that meet both arguments, and return True.

        Args:
            ids: The documents' ids.
            filter: Conditions on their metadata.
            **unknown: Any other argument raises `InputError`.

        Raises:
            InputError: Neither is given, since a stray None shouldn't empty a store.
        """
        _refuse(unknown)
        self.index.delete(ids, filter)
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return [_document(record) for record in self.index.get(ids)]

    def similarity_search(
        self, query: str, k: int = 4, filter: Filter = None, **options: Any
    ) -> list[Document]:
        return _without_scores(self.similarity_search_with_score(query, k, filter, **options))

    def similarity_search_with_score(
        self, query: str, k: int = 4, filter: Filter = None, **options: Any
    ) -> Scored:
        return self._search(query, k, filter, **_known(options))

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter = None, **options: Any
    ) -> list[Document]:
        return _without_scores(self.similarity_search_with_score_by_vector(embedding, k, filter, **options))

    def similarity_search_with_score_by_vector(
        self, embedding: list[float], k: int = 4, filter: Filter = None, **options: Any
    ) -> Scored:
        """Return the documents that are nearest to a vector, each with its score.

        Args:
            embedding: A vector from the store's `embeddings`.
            k: The most documents to return.
            filter: Conditions on the metadata.
            **options: The other options that every search takes.
        """
        return self._search(list(embedding), k, filter, **_known(options))

    def max_marginal_relevance_search(self, query: str, *args: Any, **options: Any) -> list[Document]:
        return _without_scores(self.max_marginal_relevance_search_with_score(query, *args, **options))

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], *args: Any, **options: Any
    ) -> list[Document]:
        return _without_scores(
            self.max_marginal_relevance_search_with_score(list(embedding), *args, **options)
        )

    def max_marginal_relevance_search_with_score(
        self,
        query: str | list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        filter: Filter = None,
        **options: Any,
    ) -> Scored:
        """Return documents that are relevant and differ from each other, each with a plain search's score.

        Args:
            query: A text, or a vector.
            k: The most documents to return.
            fetch_k: The number of best hits to choose among.
            lambda_mult: From 0, for the most diversity, to 1, for none.
            filter: Conditions on the metadata.
            **options: The other options that every search takes.
        """
        if not 0 <= lambda_mult <= 1:
            raise InputError(f"MMR needs a lambda_mult from 0 to 1, not {lambda_mult}.")
        return self._search(
            query, k, filter, diversity=1 - lambda_mult, fetch_k=max(k, fetch_k), **_known(options)
        )

    def as_retriever(self, **options: Any) -> CinceRetriever:
        tags = [*(options.pop("tags", None) or []), *self._get_retriever_tags()]
        return CinceRetriever(vectorstore=self, tags=tags, **options)

    def _get_retriever_tags(self) -> list[str]:
        # LangChain's own would read `embeddings`, and so stop the store's refits.
        return [type(self).__name__, type(self._embedding).__name__ if self._embedding else "CinceEmbeddings"]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return float  # Our scores are relevances already.

    def _search(
        self,
        query: str | list[float],
        k: int,
        filter: Filter,
        *,
        score_threshold: float | None = None,
        vector_only: bool = False,
        query_filter: Filter = None,
        **options: Any,
    ) -> Scored:
        if query_filter:  # `CinceTranslator` passes it.
            filter = {"$and": [filter, query_filter]} if filter else query_filter
        options["threshold"] = score_threshold
        if isinstance(query, list):
            _refuse(options.keys() & {"operators", "typos"})
            hits = self.index.search_by_vector(query, k, filter, **options)
        else:
            hits = self.index.search(
                query, k, filter, vector_only=vector_only, query_encoders=self._query_encoders, **options
            )
        return [(_document(hit), hit.score) for hit in hits]


@contextmanager
def _closed_on_error(store: CinceVectorStore) -> Iterator[None]:
    """Close a new store if filling it fails, since the caller never gets it."""
    try:
        yield
    except BaseException:
        store.close()
        raise


def _columns(documents: Iterable[Document], options: dict[str, Any]) -> dict[str, Any]:
    """Add the documents' texts and metadata to the options, and their ids unless others are given."""
    listed = list(documents)
    columns = dict(
        texts=[document.page_content for document in listed],
        metadatas=[document.metadata for document in listed],
        **options,
    )
    if columns.get("ids") is None:
        columns["ids"] = [document.id for document in listed]
    return columns


def _stands_for(embedding: Embeddings, model: CinceModel) -> bool:
    if isinstance(embedding, CinceEmbeddings):
        return embedding.model.fingerprint == model.fingerprint and embedding.model.weights == model.weights
    return model.is_passthrough


def _known(options: dict[str, Any]) -> dict[str, Any]:
    _refuse([name for name in options if name not in _SEARCH_OPTIONS])
    return options


def _refuse(unknown: Collection[str]) -> None:
    if unknown:
        hint = " Filters are passed as `filter=`." if "where" in unknown else ""
        raise InputError(f"Unknown argument {', '.join(map(repr, unknown))}.{hint}")


def _document(record: Record) -> Document:
    return Document(record.text, id=record.id, metadata=record.metadata)


def _without_scores(scored: Scored) -> list[Document]:
    return [document for document, _ in scored]
