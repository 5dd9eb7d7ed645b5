"""Offers CINCE as LlamaIndex's embedding model and vector store."""

from cince_index import CinceError
from cince_index.extras import require_extra

require_extra("llama-index", "llama_index_cince", error=CinceError)

from llama_index_cince.embedding import CinceEmbedding  # noqa: E402
from llama_index_cince.vector_store import CinceVectorStore  # noqa: E402

__all__ = ["CinceEmbedding", "CinceVectorStore"]
