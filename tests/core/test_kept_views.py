"""What `encode_documents(keep=True)` keeps serves an index with the same encoders, and no other."""

from collections import Counter

import numpy as np

from cince_index import CinceModel, EncoderSet, Index
from cince_index.encoders.kept import KeptViews


class Lengths:
    def __init__(self, offset=1):
        self.offset = offset
        self.documents = Counter()

    def encode_documents(self, texts):
        self.documents.update(texts)
        return self.encode_queries(texts)

    def encode_queries(self, texts):
        return [[len(text), self.offset] for text in texts]


def test_kept_texts_are_added_without_being_encoded_and_are_then_forgotten():
    encoder = Lengths()
    model = CinceModel.passthrough(encoder)
    model.encode_documents(["kept"], keep=True)
    model.encode_documents(["not kept"])
    Index.create(model).add(["kept", "not kept"])
    assert (encoder.documents["kept"], encoder.documents["not kept"]) == (1, 2)

    model.encode_documents(["kept"])
    assert encoder.documents["kept"] == 2


def test_another_object_of_the_same_class_gets_no_kept_views():
    first = CinceModel.passthrough(Lengths(1)).encode_documents(["a text"], keep=True)
    second = CinceModel.passthrough(Lengths(9)).encode_documents(["a text"])
    assert not np.allclose(first, second)


def test_encoders_that_read_by_other_rules_get_no_kept_views():
    encoders = EncoderSet.load([Lengths(), "keywords"])
    kept = KeptViews()
    kept.keep(encoders, encoders.encode(["a text"], "document").by_text(["a text"]))
    assert kept.take(EncoderSet(encoders.dense, keywords=True, rules=1), ["a text"]) == {}
    assert kept.take(EncoderSet(encoders.dense, keywords=False), ["a text"]) == {}
    assert list(kept.take(EncoderSet(encoders.dense, keywords=True), ["a text", "a text"])) == ["a text"]


def test_the_oldest_views_go_when_there_is_no_room():
    encoders = EncoderSet.load([Lengths()])
    texts = [f"{number:1000}" for number in range(100)]
    kept = KeptViews(most_bytes=10_000)
    for _ in range(2):  # Taking frees the room again.
        kept.keep(encoders, encoders.encode(texts, "document").by_text(texts))
        taken = list(kept.take(encoders, texts))
        assert 5 <= len(taken) < 10
        assert taken == texts[-len(taken) :]
