from collections import Counter

import pytest
from frameworks.llama.kit import indexed, node

from cince_index.encoders.checked import CheckedEncoder
from cince_index.encoders.kept import KEPT_VIEWS
from llama_index_cince import CinceEmbedding, CinceVectorStore


@pytest.fixture(scope="module")
def embedding():
    return CinceEmbedding()


@pytest.fixture(scope="module")
def nodes(articles):
    return [node(id, text, f"doc-{at % 3}", n=at) for at, (id, text) in enumerate(articles.items())]


@pytest.fixture(scope="module")
def filled(embedding, nodes):
    """An index that no test changes."""
    return indexed(nodes, CinceVectorStore(embedding), embedding)


@pytest.fixture
def encoded(monkeypatch):
    """Counts how often each encoder runs on each text."""
    counts = Counter()
    encode = CheckedEncoder.encode

    def counting(self, texts, role):
        counts.update((self.name, role, text) for text in texts)
        return encode(self, texts, role)

    monkeypatch.setattr(CheckedEncoder, "encode", counting)
    monkeypatch.setattr(KEPT_VIEWS, "_views", type(KEPT_VIEWS._views)())
    monkeypatch.setattr(KEPT_VIEWS, "_bytes", 0)
    return counts
