"""An encoder that needs no download, and helpers for the tests of PostgreSQL."""

import zlib

import numpy as np

from cince_index import CinceModel


class Topics:
    """Gives a text the direction of its first word, with some noise. It is blind to the other words."""

    def __init__(self, width=24):
        self.width = width
        self.seen = []
        self.on_documents = lambda texts: None

    def encode_documents(self, texts):
        self.seen += texts
        self.on_documents(texts)
        return self.encode_queries(texts)

    def encode_queries(self, texts):
        return np.array([self._random(text.split(" ")[0]) + 0.5 * self._random(f" {text}") for text in texts])

    def _random(self, text):
        return np.random.default_rng(zlib.crc32(text.encode())).standard_normal(self.width)


def notes(count, start=0):
    return [f"topic{at % 7} note{at} town{at % 89} street{at % 13}" for at in range(start, start + count)]


def numbers(count, start=0):
    return [str(at) for at in range(start, start + count)]


def hybrid_model(encoder=None, count=200):
    return CinceModel.fit(notes(count), [encoder or Topics(), "keywords"], 256)


def ids(records):
    return [record.id for record in records]


def index_kinds(sql, schema):
    """Return the kinds of the schema's indexes, apart from the primary keys."""
    rows = sql("SELECT indexdef FROM pg_indexes WHERE schemaname = %s", [schema])
    return sorted(kind for (text,) in rows for kind in ("hnsw", "gin") if f"USING {kind}" in text)


def tables(sql, schema):
    return sorted(name for (name,) in sql("SELECT tablename FROM pg_tables WHERE schemaname = %s", [schema]))
