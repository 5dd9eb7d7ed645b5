import pytest

from cince_index import CinceModel
from cince_index.store import store
from cince_index.store.cache import cache, merging, neighbours, snapshot


@pytest.fixture(scope="session")
def fast_model(articles):
    return CinceModel.fit(articles.values(), "fast")


@pytest.fixture
def small_spans(monkeypatch):
    """A few records fill several cache files, and merges of over 64 get a thread."""
    monkeypatch.setattr(cache, "LONGEST_TAIL", 3)
    monkeypatch.setattr(store, "LONGEST_TAIL", 3)
    monkeypatch.setattr(cache, "MOST_MEANING_CELLS", 1024 * 256)
    monkeypatch.setattr(merging, "LARGEST_QUICK_MERGE", 64)


@pytest.fixture
def approximate(small_spans, monkeypatch):
    """Searches of 32 records or more take candidates, and segments of as many are clustered."""
    monkeypatch.setattr(snapshot, "APPROXIMATE_FROM", 32)
    monkeypatch.setattr(neighbours, "FEWEST_TO_CLUSTER", 32)


@pytest.fixture(params=["small_spans", "approximate"], ids=["exact", "approximate"])
def each_kind(request):
    request.getfixturevalue(request.param)
