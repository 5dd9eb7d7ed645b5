"""Decides what becomes of the vectors that LlamaIndex brings, so that two models' vectors never meet."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding, Embedding
from llama_index.core.schema import BaseNode, MetadataMode

from cince_index import CinceModel, EncoderError, Index, InputError
from llama_index_cince.embedding import CinceEmbedding

_LEAST_COSINE = 0.95  # of one model's vectors for one text. Runtimes and batches move them a little.
_MODES = (MetadataMode.EMBED, MetadataMode.NONE, MetadataMode.ALL)  # The usual one comes first.


class OwnVectors:
    """Serves an index with a CINCE model. That makes its own vectors, so a node's is only checked."""

    def __init__(self, index: Index, embedding: CinceEmbedding | None) -> None:
        self.index = index
        self.query_encoders = embedding.query_encoders if embedding else None
        self._embedding = embedding

    def embed_model(self, *, for_queries: bool) -> CinceEmbedding:
        """Return the index's model, or where that would end its refits for nothing, a general one."""
        if not for_queries and self.index.info().refits_itself and self._has_general_encoders:
            return CinceEmbedding(self._general)
        model = self.index.model
        known = self._embedding.model if self._embedding else None
        is_current = known and known.fingerprint == model.fingerprint and known.weights == model.weights
        if self._embedding is None or not is_current:
            self._embedding = CinceEmbedding(model, query_encoders=self.query_encoders)
        return self._embedding

    @cached_property
    def has_keywords(self) -> bool:
        return "keywords" in self._encoder_names

    def to_store(self, nodes: Sequence[BaseNode]) -> None:
        """Refuse another model's vectors, which would go unused. The first stands for all."""
        first = next((node for node in nodes if node.embedding is not None), None)
        if first and not any(_has_embedded(model, first) for model in self._accepted_models()):
            raise EncoderError(
                "The nodes were embedded by another model than the store's, or from other texts. Embed them "
                "with `store.embed_model`, or make a new store with CinceVectorStore(embed_model)."
            )

    def check_search_by_vector(self) -> None:
        info = self.index.info()
        is_outdated = self._embedding and self._embedding.model.fingerprint != info.fingerprint
        if info.refits_itself or is_outdated:
            raise EncoderError(
                "The query's vector is not from the model that the index has fitted. "
                "Search by text, or open the store with is_embedding_query=True and use its `embed_model`."
            )

    def _accepted_models(self) -> Iterator[CinceModel]:
        """Yield models with the index's encoders. Their work is reused, even if the index fuses it anew."""
        if self._embedding:
            yield self._embedding.model
        if not self.index.info().refits_itself:  # Otherwise taking its model would stop that.
            yield self.index.model
        if self._has_general_encoders:
            yield self._general

    @property
    def _has_general_encoders(self) -> bool:
        return self._general.encoders.names == self._encoder_names

    @cached_property
    def _general(self) -> CinceModel:
        return CinceModel.general("default")

    @cached_property
    def _encoder_names(self) -> list[str]:
        return [encoder.name for encoder in self.index.info().encoders]


class ForeignVectors:
    """Serves an index that keeps another embedding model's vectors."""

    query_encoders = None
    has_keywords = False

    def __init__(self, index: Index, embed_model: BaseEmbedding) -> None:
        self.index = index
        self._embed_model = embed_model

    def embed_model(self, *, for_queries: bool) -> BaseEmbedding:
        return self._embed_model

    def to_store(self, nodes: Sequence[BaseNode]) -> list[Embedding]:
        """Return the vectors, with the missing ones made."""
        missing = [node.get_content(MetadataMode.EMBED) for node in nodes if node.embedding is None]
        made = iter(self._embed_model.get_text_embedding_batch(missing))
        return [next(made) if node.embedding is None else node.embedding for node in nodes]

    def check_search_by_vector(self) -> None:
        if not self.index.model.is_passthrough:
            raise EncoderError("This index has fitted a model of its own on the vectors. Search it by text.")


class LlamaIndexEncoder:
    """Makes a LlamaIndex embedding model follow the `Encoder` protocol."""

    def __init__(self, embed_model: BaseEmbedding) -> None:
        self._embed_model = embed_model

    def encode_documents(self, texts: list[str]) -> list[Embedding]:
        return self._embed_model.get_text_embedding_batch(texts)

    def encode_queries(self, texts: list[str]) -> list[Embedding]:
        return [self._embed_model.get_query_embedding(text) for text in texts]


def open_index(
    embed_model: object, path: str | os.PathLike[str] | None, *, by_vector: bool
) -> OwnVectors | ForeignVectors:
    """Open or create the index in `path` for an embedding model, or for its own if there is none."""
    is_new = path is None or not Index.exists(path)
    if embed_model is None and by_vector and is_new:
        embed_model = CinceEmbedding()  # Its model must stay, and there is nothing to fit on yet.
    if embed_model is None:
        return OwnVectors(Index.open_or_create(path), None)
    if isinstance(embed_model, CinceEmbedding):
        return OwnVectors(Index.open_or_create(path, model=embed_model.model), embed_model)
    if isinstance(embed_model, BaseEmbedding):
        index = Index.open_or_create(path, passthrough=LlamaIndexEncoder(embed_model))
        return ForeignVectors(index, embed_model)
    raise InputError(
        f"`embed_model` must be a LlamaIndex BaseEmbedding, not a {type(embed_model).__name__}. "
        "Pass the store's folder as `path=`, or a model as CinceEmbedding(model)."
    )


def _has_embedded(model: CinceModel, node: BaseNode) -> bool:
    """Try each form of a node's text, since some callers, such as `VectorMemoryBlock`, embed it bare."""
    texts = dict.fromkeys(node.get_content(mode) for mode in _MODES)
    return any(_gives(model, text, node.get_embedding()) for text in texts)


def _gives(model: CinceModel, text: str, vector: Embedding) -> bool:
    if len(vector) != model.dim:
        return False
    [own] = model.encode_documents([text], keep=True)
    return bool(np.dot(own, vector) >= _LEAST_COSINE * np.linalg.norm(vector))
