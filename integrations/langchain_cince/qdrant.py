"""Searches Qdrant by a model's dense and sparse vectors together, through `langchain-qdrant`."""

import os
from functools import partial
from typing import Any

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from cince_index import CinceError, CinceModel, InputError
from cince_index.extras import require_extra
from langchain_cince.embeddings import CinceEmbeddings

require_extra("qdrant", "langchain_cince.qdrant", error=CinceError)

from langchain_qdrant import QdrantVectorStore, RetrievalMode, SparseEmbeddings, SparseVector  # noqa: E402
from qdrant_client import models  # noqa: E402

__all__ = ["CinceMeanings", "CinceQdrantStore", "CinceSparseEmbeddings"]

_LEAST_CANDIDATES = 200  # by each of the two vectors


class CinceSparseEmbeddings(SparseEmbeddings):
    """Gives each text's exact keywords as a sparse vector. Leave Qdrant's IDF modifier off.

    Args:
        model: A `CinceModel` with keywords, or the folder of a saved one.
    """

    def __init__(self, model: CinceModel | str | os.PathLike[str]) -> None:
        self.model = CinceEmbeddings(model).model

    def embed_documents(self, texts: list[str]) -> list[SparseVector]:
        return [SparseVector(**vector._asdict()) for vector in self.model.encode_sparse_documents(texts)]

    def embed_query(self, text: str) -> SparseVector:
        [vector] = self.model.encode_sparse_queries([text])
        return SparseVector(**vector._asdict())


class CinceMeanings(Embeddings):
    """Gives the dense vectors that go with `CinceSparseEmbeddings`: portable ones without their keywords.

    Args:
        model: A `CinceModel`, or the folder of a saved one.
    """

    def __init__(self, model: CinceModel | str | os.PathLike[str]) -> None:
        self.model = CinceEmbeddings(model).model

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors: list[list[float]] = self.model.meanings(self.model.encode_documents(texts)).tolist()
        return vectors

    def embed_query(self, text: str) -> list[float]:
        vector: list[float] = self.model.meanings(self.model.encode_queries([text]))[0].tolist()
        return vector


class CinceQdrantStore(QdrantVectorStore):
    """Is a `QdrantVectorStore` whose hybrid search adds the two scores, where that one's fuses their ranks.

    A score is on the scale of a cosine, as Qdrant's others are. It needs Qdrant 1.14 or newer.
    """

    def similarity_search_with_score(  # type: ignore[override]
        self,
        query: str,
        k: int = 4,
        filter: models.Filter | None = None,
        *,
        search_params: models.SearchParams | None = None,
        offset: int = 0,
        hybrid_fusion: models.FusionQuery | None = None,
        **options: Any,
    ) -> list[tuple[Document, float]]:
        if self.retrieval_mode != RetrievalMode.HYBRID or hybrid_fusion:
            return super().similarity_search_with_score(
                query, k, filter, search_params, offset, hybrid_fusion=hybrid_fusion, **options
            )
        depth = max(k + offset, _LEAST_CANDIDATES)
        prefetch = partial(models.Prefetch, filter=filter, params=search_params)
        meaning = self._require_embeddings("HYBRID mode").embed_query(query)
        keywords = models.SparseVector(**self.sparse_embeddings.embed_query(query).model_dump())
        vectors: dict[str, Any] = {self.vector_name: meaning, self.sparse_vector_name: keywords}
        candidates = [prefetch(query=vector, using=name, limit=depth) for name, vector in vectors.items()]
        # A candidate that only one vector has found needs the other's score too.
        scores = [
            prefetch(prefetch=candidates, query=vector, using=name, limit=2 * depth)
            for name, vector in vectors.items()
        ]
        reply = self.client.query_points(
            self.collection_name,
            self._weighted_mean(),
            prefetch=scores,
            query_filter=filter,
            limit=k,
            offset=offset,
            **options,
        )
        keys = (self.collection_name, self.content_payload_key, self.metadata_payload_key)
        return [(self._document_from_point(point, *keys), point.score) for point in reply.points]

    def _weighted_mean(self) -> models.FormulaQuery:
        if not isinstance(self.sparse_embeddings, CinceSparseEmbeddings):
            raise InputError("Only the scores of CinceSparseEmbeddings can be added. Use QdrantVectorStore.")
        weights = self.sparse_embeddings.model.weights
        total = models.SumExpression(sum=["$score[0]", "$score[1]"])
        mean = models.MultExpression(mult=[total, 1 / (1 + weights.sparse)])
        return models.FormulaQuery(formula=mean, defaults={"$score[0]": 0, "$score[1]": 0})
