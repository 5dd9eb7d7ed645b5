"""Offers an Index as a LlamaIndex vector store. It only translates names and types."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.bridge.pydantic import Field, PrivateAttr
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.simple import DEFAULT_VECTOR_STORE, NAMESPACE_SEP
from llama_index.core.vector_stores.types import (
    DEFAULT_PERSIST_DIR,
    DEFAULT_PERSIST_FNAME,
    BasePydanticVectorStore,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryResult,
)

from cince_index import Hit, Index, InputError, StorageError
from llama_index_cince.component import PickledWhole, refuse_unknown
from llama_index_cince.filters import EVERYTHING, translate
from llama_index_cince.nodes import REF_DOC_ID, to_node, to_record
from llama_index_cince.queries import HYBRID_MODES, search_arguments
from llama_index_cince.vectors import ForeignVectors, OwnVectors, open_index

Folder = str | os.PathLike[str]

_PERSISTED_SUFFIX = ".cince"


class CinceVectorStore(PickledWhole, BasePydanticVectorStore):
    """Opens the store in a folder, or creates one. Each async method runs its plain one in a thread.

    Args:
        embed_model: Any LlamaIndex embedding model. Without one, the store fits its own model as it grows.
        path: The store's folder. Without one, it lives in memory.
        index: An open `Index` to use, in place of `embed_model` and `path`.
        is_embedding_query: Whether a retriever embeds each query, and the store ranks by that vector alone.
            By default it does so only with an embedding model that isn't CINCE's.

    Raises:
        InputError: `embed_model` is no embedding model, or `index` comes with it or with `path`.
        EncoderError: The store in `path` was made with another model.
        StorageError: `path` is a folder that `StorageContext.persist` wrote. Use `from_persist_dir`.
    """

    stores_text: bool = True
    path: str | None = Field(default=None, frozen=True)
    _vectors: OwnVectors | ForeignVectors = PrivateAttr()

    def __init__(
        self,
        embed_model: BaseEmbedding | None = None,
        path: Folder | None = None,
        *,
        index: Index | None = None,
        is_embedding_query: bool | None = None,
    ) -> None:
        if index is None:
            _refuse_persist_dir(path)
            vectors = open_index(embed_model, path, by_vector=bool(is_embedding_query))
        elif isinstance(index, Index) and embed_model is None and path is None:
            vectors = OwnVectors(index, None)
        else:
            raise InputError("`index` must be an open Index, and come without `embed_model` and `path`.")
        if is_embedding_query is None:
            is_embedding_query = isinstance(vectors, ForeignVectors)
        fields: dict[str, Any] = {
            "path": None if path is None else str(Path(path).absolute()),
            "is_embedding_query": is_embedding_query,
        }
        super().__init__(**fields)
        self._vectors = vectors

    @classmethod
    def class_name(cls) -> str:
        """Return the name under which LlamaIndex serialises this class."""
        return "CinceVectorStore"

    @classmethod
    def from_dict(cls, data: dict[str, Any], **options: Any) -> Self:
        """Return the store that `to_dict` described, by opening its folder.

        Args:
            data: What `to_dict` gave.
            **options: Arguments of the constructor, such as an `embed_model` that isn't CINCE's.

        Raises:
            StorageError: The store had no `path`, or its index is gone.
        """
        arguments = {"path": data["path"], "is_embedding_query": data["is_embedding_query"], **options}
        if arguments["path"] is None or not Index.exists(arguments["path"]):
            raise StorageError(
                f"The store's path, {arguments['path']}, holds no index. Pass its folder as `path`."
            )
        return cls(**arguments)

    @classmethod
    def from_persist_dir(
        cls,
        persist_dir: Folder = DEFAULT_PERSIST_DIR,
        embed_model: BaseEmbedding | None = None,
        *,
        namespace: str = DEFAULT_VECTOR_STORE,
    ) -> Self:
        """Open the store that `StorageContext.persist` wrote. Later writes go straight to that copy.

        Args:
            persist_dir: The storage context's folder.
            embed_model: As for the constructor.
            namespace: The store's name in the storage context.

        Raises:
            StorageError: No store was persisted there.
        """
        folder = _folder_for(Path(persist_dir) / f"{namespace}{NAMESPACE_SEP}{DEFAULT_PERSIST_FNAME}")
        if not Index.exists(folder):
            raise StorageError(
                f"{folder} holds no index. Check `persist_dir`, or open an index's own folder with `path=`."
            )
        return cls(embed_model, folder)

    @property
    def index(self) -> Index:
        """Return the `Index` beneath."""
        return self._vectors.index

    @property
    def client(self) -> Index:
        """Return the `Index` beneath, under LlamaIndex's name for it."""
        return self.index

    @property
    def embed_model(self) -> BaseEmbedding:
        """Return the embedding model to give to LlamaIndex, so that each text is encoded once."""
        return self._vectors.embed_model(for_queries=self.is_embedding_query)

    def close(self) -> None:
        """Let go of every file. A `with` block does this too."""
        self.index.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, nodes: Sequence[BaseNode], **unknown: Any) -> list[str]:
        """Add or replace nodes, all or none, and return their ids.

        Args:
            nodes: The nodes. Those that have no embedding are encoded here.
            **unknown: Any other argument raises `InputError`.

        Raises:
            InputError: A node can't be stored whole.
            EncoderError: The nodes were embedded by another model.
        """
        refuse_unknown(unknown)
        records = [to_record(node) for node in nodes]
        texts = [record.text for record in records]
        vectors = self._vectors.to_store(nodes)
        ids = [record.id for record in records]
        return self.index.add(texts, ids, [record.metadata for record in records], vectors=vectors)

    def query(self, query: VectorStoreQuery, **options: Any) -> VectorStoreQueryResult:
        """Return the best nodes and their scores: by the query's text, or else by its embedding.

        Args:
            query: Its mode is default, hybrid, semantic_hybrid or mmr.
            **options: `mmr_threshold`, and the options of `Index.search` other than `k` and `diversity`.
                A retriever passes its `vector_store_kwargs` here.

        Raises:
            InputError: The query has neither a text nor an embedding, or asks for what the store lacks.
        """
        hits = self._search(query, options)
        nodes = [to_node(hit) for hit in hits]
        return VectorStoreQueryResult(nodes, [hit.score for hit in hits], [hit.id for hit in hits])

    def get_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        """Return the nodes that meet both arguments, without their embeddings. With neither, return all.

        Args:
            node_ids: The nodes come in this order. Unknown ids are left out.
            filters: Conditions on their metadata.
        """
        filter = translate(filters, self.index)
        records = self.index.select(filter) if node_ids is None else self.index.get(node_ids, filter)
        return [to_node(record) for record in records]

    def delete(self, ref_doc_id: str, **unknown: Any) -> None:
        """Delete the nodes of one document.

        Args:
            ref_doc_id: The document's id.
            **unknown: Any other argument raises `InputError`.
        """
        refuse_unknown(unknown)
        self.index.delete(filter={REF_DOC_ID: {"$eq": ref_doc_id}})

    def delete_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **unknown: Any
    ) -> None:
        """Delete the nodes that meet both arguments.

        Args:
            node_ids: The nodes' ids. Unknown ones are passed over.
            filters: Conditions on their metadata.
            **unknown: Any other argument raises `InputError`.

        Raises:
            InputError: Neither is given, since a stray None shouldn't empty a store. `clear` does that.
        """
        refuse_unknown(unknown)
        self.index.delete(node_ids, translate(filters, self.index))

    def clear(self) -> None:
        """Delete every node. The model stays."""
        self.index.delete(filter=EVERYTHING)

    def persist(self, persist_path: str, fs: AbstractFileSystem | None = None) -> None:
        """Write a copy of the store for `from_persist_dir`, in place of any earlier one.

        Args:
            persist_path: The file that LlamaIndex names. The copy is a folder, with the suffix ".cince".
            fs: Only the local file system can hold an index.

        Raises:
            StorageError: `fs` is another file system, or the copy can't be written.
        """
        if fs is not None and not isinstance(fs, LocalFileSystem):
            raise StorageError(
                "An index needs a local disk. Persist it without `fs`, then upload the folder."
            )
        self.index.save(_folder_for(persist_path), overwrite=True)

    async def async_add(self, nodes: Sequence[BaseNode], **unknown: Any) -> list[str]:
        return await asyncio.to_thread(self.add, nodes, **unknown)

    async def aquery(self, query: VectorStoreQuery, **options: Any) -> VectorStoreQueryResult:
        return await asyncio.to_thread(self.query, query, **options)

    async def aget_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        return await asyncio.to_thread(self.get_nodes, node_ids, filters)

    async def adelete(self, ref_doc_id: str, **unknown: Any) -> None:
        await asyncio.to_thread(self.delete, ref_doc_id, **unknown)

    async def adelete_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **unknown: Any
    ) -> None:
        await asyncio.to_thread(self.delete_nodes, node_ids, filters, **unknown)

    async def aclear(self) -> None:
        await asyncio.to_thread(self.clear)

    def _search(self, query: VectorStoreQuery, options: dict[str, Any]) -> list[Hit]:
        vectors = self._vectors
        is_hybrid = query.mode in HYBRID_MODES
        if is_hybrid and not (query.query_str and vectors.has_keywords):
            raise InputError(
                "A hybrid search needs a query's text and a CINCE model with keywords. Use the default mode."
            )
        prefers_vector = self.is_embedding_query and not is_hybrid
        if query.query_embedding is not None and (prefers_vector or not query.query_str):
            vectors.check_search_by_vector()
            arguments = search_arguments(query, options, vectors.index, by_text=False)
            return vectors.index.search_by_vector(query.query_embedding, **arguments)
        if query.query_str is None:
            raise InputError(
                "The query has nothing to search for. Give it a `query_str` or a `query_embedding`."
            )
        arguments = search_arguments(query, options, vectors.index, by_text=True)
        arguments.setdefault("query_encoders", vectors.query_encoders)
        return vectors.index.search(query.query_str, **arguments)


def _refuse_persist_dir(path: Folder | None) -> None:
    """Refuse to start an empty store beside a persisted one, whose nodes would seem to be lost."""
    if path is None or Index.exists(path):
        return
    if any(Path(path).glob(f"*{NAMESPACE_SEP}*{_PERSISTED_SUFFIX}")):
        raise StorageError(
            f"{path} holds a persisted storage context. Open it with CinceVectorStore.from_persist_dir."
        )


def _folder_for(persist_path: Folder) -> Path:
    """LlamaIndex would read anything with its own suffix as a SimpleVectorStore."""
    return Path(persist_path).with_suffix(_PERSISTED_SUFFIX)
