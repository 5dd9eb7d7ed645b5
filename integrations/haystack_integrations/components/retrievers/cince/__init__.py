"""Offers Haystack retrievers that search a CinceDocumentStore."""

from cince_index import CinceError
from cince_index.extras import require_extra

require_extra("haystack", __name__, error=CinceError)

from haystack_integrations.components.retrievers.cince.retrievers import (  # noqa: E402
    CinceEmbeddingRetriever,
    CinceRetriever,
)

__all__ = ["CinceEmbeddingRetriever", "CinceRetriever"]
