"""Offers an Index as a Haystack document store."""

from cince_index import CinceError
from cince_index.extras import require_extra

require_extra("haystack", __name__, error=CinceError)

from haystack_integrations.document_stores.cince.document_store import CinceDocumentStore  # noqa: E402

__all__ = ["CinceDocumentStore"]
