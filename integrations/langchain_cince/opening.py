"""Opens or creates the index behind a vector store, with the model that its embeddings stand for."""

import os

from langchain_core.embeddings import Embeddings

from cince_index import CinceModel, Index, StorageError
from langchain_cince.embeddings import CinceEmbeddings

Path = str | os.PathLike[str]


def open_or_create(path: Path | None, embedding: Embeddings | None) -> Index:
    if path is not None and Index.exists(path):
        return _open(path, embedding)
    try:
        return _create(path, embedding)
    except StorageError:
        if path is not None and Index.exists(path):  # Another process created it meanwhile.
            return _open(path, embedding)
        raise


def _create(path: Path | None, embedding: Embeddings | None) -> Index:
    if embedding is None:
        return Index.build([], path=path)
    if isinstance(embedding, CinceEmbeddings):
        return Index.create(embedding.model, path)
    return Index.create(CinceModel.passthrough(embedding), path)


def _open(path: Path, embedding: Embeddings | None) -> Index:
    if embedding is None:
        return Index.open(path)
    if isinstance(embedding, CinceEmbeddings):
        return Index.open(path, model=embedding.model)
    return Index.open(path, [embedding])
