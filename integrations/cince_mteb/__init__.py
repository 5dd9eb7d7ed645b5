"""Lets `mteb.evaluate` score CINCE, on mteb's own tasks or on a BEIR folder."""

from cince_index import CinceError
from cince_index.extras import require_extra

require_extra("mteb", "cince_mteb", error=CinceError)

from cince_mteb.encoder import CinceEncoder  # noqa: E402
from cince_mteb.search import CinceSearch  # noqa: E402
from cince_mteb.tasks import beir_task  # noqa: E402

__all__ = ["CinceEncoder", "CinceSearch", "beir_task"]
