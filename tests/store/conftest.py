import pytest

from cince_index import CinceModel
from cince_index.store import cache, neighbours


@pytest.fixture(scope="session")
def fast_model(articles):
    return CinceModel.fit(articles.values(), "fast")


@pytest.fixture
def small_spans(monkeypatch):
    """A few records fill several cache files."""
    monkeypatch.setattr(cache, "SMALLEST_SPAN", 4)
    monkeypatch.setattr(cache, "LARGEST_SPAN", 1024)


@pytest.fixture
def approximate(small_spans, monkeypatch):
    """Spans from 32 records are compressed, and those of 1,024 are searched by their short codes."""
    monkeypatch.setattr(cache, "APPROXIMATE_FROM", 1)
    monkeypatch.setattr(neighbours, "_FEWEST_TO_COMPRESS", 32)
    monkeypatch.setattr(neighbours, "_LEAST_DEPTH", 16)


@pytest.fixture(params=["small_spans", "approximate"], ids=["exact", "approximate"])
def each_kind(request):
    request.getfixturevalue(request.param)
