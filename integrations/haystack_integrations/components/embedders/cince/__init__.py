"""Offers a CinceModel as Haystack embedders, for any document store."""

from cince_index import CinceError
from cince_index.extras import require_extra

require_extra("haystack", __name__, error=CinceError)

from haystack_integrations.components.embedders.cince.embedders import (  # noqa: E402
    CinceDocumentEmbedder,
    CinceSparseDocumentEmbedder,
    CinceSparseTextEmbedder,
    CinceTextEmbedder,
)

__all__ = [
    "CinceDocumentEmbedder",
    "CinceSparseDocumentEmbedder",
    "CinceSparseTextEmbedder",
    "CinceTextEmbedder",
]
