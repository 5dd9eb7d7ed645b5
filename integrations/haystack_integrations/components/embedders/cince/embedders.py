"""Defines the embedders of queries and of documents, for dense and for sparse vectors."""

from dataclasses import replace

from haystack import Document, component
from haystack.dataclasses import SparseEmbedding

from haystack_integrations.components.embedders.cince.base import DocumentEmbedder, Embedder


@component
class CinceTextEmbedder(Embedder):
    """Gives a query's vector.

    Args:
        model: A preset's name or an edition, as for `CinceModel.general`, or the folder of a saved model.
        fingerprint: The fingerprint that the model must have. A saved pipeline sets it.
        device: As for `CinceModel.fit`.
    """

    @component.output_types(embedding=list[float])
    def run(self, text: str) -> dict[str, list[float]]:
        """Return a query's "embedding", which has unit length.

        Args:
            text: The query.
        """
        [vector] = self._model.load().encode_queries([text])
        return {"embedding": vector.tolist()}


@component
class CinceDocumentEmbedder(DocumentEmbedder):
    """Gives documents their vectors, for a store other than `CinceDocumentStore`, which makes its own.

    Args:
        model: As for `CinceTextEmbedder`.
        fingerprint: As for `CinceTextEmbedder`.
        device: As for `CinceModel.fit`.
        meta_fields_to_embed: The meta keys whose values go before a document's content.
        embedding_separator: What goes between those values and the content.
    """

    @component.output_types(documents=list[Document])
    def run(self, documents: list[Document]) -> dict[str, list[Document]]:
        """Return copies of the "documents", each with an `embedding` of unit length.

        Args:
            documents: The documents to embed.
        """
        vectors = self._model.load().encode_documents(self._texts(documents))
        pairs = zip(documents, vectors.tolist(), strict=True)
        return {"documents": [replace(document, embedding=vector) for document, vector in pairs]}


@component
class CinceSparseTextEmbedder(Embedder):
    """Gives a query's exact keywords. Their dot product with a document's is a BM25 score.

    Args:
        model: As for `CinceTextEmbedder`.
        fingerprint: As for `CinceTextEmbedder`.
        device: As for `CinceModel.fit`.
    """

    @component.output_types(sparse_embedding=SparseEmbedding)
    def run(self, text: str) -> dict[str, SparseEmbedding]:
        """Return a query's "sparse_embedding".

        Args:
            text: The query.
        """
        [vector] = self._model.load().encode_sparse_queries([text])
        return {"sparse_embedding": SparseEmbedding(vector.indices, vector.values)}


@component
class CinceSparseDocumentEmbedder(DocumentEmbedder):
    """Gives documents their exact keywords, for a store that takes sparse vectors. No encoder runs.

    Args:
        model: As for `CinceTextEmbedder`.
        fingerprint: As for `CinceTextEmbedder`.
        device: As for `CinceModel.fit`.
        meta_fields_to_embed: As for `CinceDocumentEmbedder`.
        embedding_separator: As for `CinceDocumentEmbedder`.
    """

    @component.output_types(documents=list[Document])
    def run(self, documents: list[Document]) -> dict[str, list[Document]]:
        """Return copies of the "documents", each with a `sparse_embedding`.

        Args:
            documents: The documents to embed.
        """
        vectors = self._model.load().encode_sparse_documents(self._texts(documents))
        embeddings = [SparseEmbedding(vector.indices, vector.values) for vector in vectors]
        pairs = zip(documents, embeddings, strict=True)
        return {"documents": [replace(document, sparse_embedding=sparse) for document, sparse in pairs]}
