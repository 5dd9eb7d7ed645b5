import sqlite3
from contextlib import closing

import numpy as np
import pytest
from store.kit import Words, ids, notes

from cince_index import CinceModel, EncoderError, Index, InputError, StorageError, on_progress
from cince_index.arrays import unit
from cince_index.store import refit


def sizes_at_refits(index, up_to):
    sizes = []
    while len(index) < up_to:
        before = index.info().fingerprint
        index.add(notes(1, len(index)))
        sizes += [len(index)] * (index.info().fingerprint != before)
    return sizes


@pytest.mark.parametrize(("first", "expected"), [(0, [1, 2, 4, 8, 16]), (5, [10, 20]), (20, [])])
def test_an_index_refits_as_it_doubles_until_it_is_large(monkeypatch, first, expected):
    assert refit.REFITS_ITSELF_BELOW == 5000
    monkeypatch.setattr(refit, "REFITS_ITSELF_BELOW", 20)
    assert sizes_at_refits(Index.build(notes(first), encoders=[Words(8)]), 45) == expected


@pytest.mark.parametrize(
    "pin",
    [
        lambda index: index.model,
        lambda index: index.get_vectors(["0"]),
        lambda index: next(index.export()),
        lambda index: index.to_faiss(),
        lambda index: index.set_weights(index.model.weights),
        lambda index: index.calibrate(
            [(f"a {n}", other, other != "c") for n in range(10) for other in (f"a {n}", "c")]
        ),
    ],
    ids=["taken", "vectors", "exported", "faiss", "tuned", "calibrated"],
)
def test_a_model_in_outside_use_is_refitted_only_on_request(pin, tmp_path):
    with Index.build(notes(2), path=tmp_path, encoders=[Words()]) as index:
        assert index.info().refits_itself
        pin(index)
        assert not index.info().refits_itself
    index = Index.open(tmp_path, [Words()])
    assert sizes_at_refits(index, 5) == []
    before = index.model.fingerprint
    index.refit()
    assert index.model.fingerprint != before
    assert sizes_at_refits(index, 11) == []


@pytest.mark.parametrize("encoders", [[Words()], [Words(), "keywords"]], ids=["dense", "keywords"])
def test_vectors_that_left_an_index_still_find_their_records_after_it_has_doubled(encoders):
    index = Index.build(notes(200), encoders=encoders)
    vectors = index.get_vectors(ids(index))
    index.add(notes(200, 200))
    assert [index.search_by_vector(vector, 1)[0].id for vector in vectors.values()] == list(vectors)


@pytest.mark.parametrize("on_disk", [False, True])
def test_the_model_can_be_taken_from_inside_a_call(on_disk, tmp_path):
    index = Index.build(notes(1000), path=tmp_path if on_disk else None, encoders=[Words()])
    assert index.get_vectors(["unknown"]) == {}
    assert index.info().refits_itself
    taken = []
    with on_progress(lambda stage, *_: "cache" in stage and taken.append(index.model)):
        index.add(notes(600, 1000))
    index.add(notes(600, 1600))
    assert index.info().fingerprint == taken[0].fingerprint


def test_a_supplied_model_is_never_replaced_unasked():
    assert sizes_at_refits(Index.create(CinceModel.fit(notes(2), [Words()])), 10) == []


def test_a_refit_encodes_no_document_and_leaves_the_old_model_as_it_was():
    encoder = Words()
    index = Index.build(notes(30), encoders=[encoder, "keywords"])
    index.add(notes(20, 30))
    old, vectors = index.model, index.model.encode_queries(["note1"])
    encoder.documents.clear()
    index.refit()
    assert not {*encoder.documents} & {*notes(50)}
    assert (old.encode_queries(["note1"]) == vectors).all()
    fresh = CinceModel.fit(notes(50), [Words(), "keywords"])
    assert index.get_vectors(["1"])["1"] == pytest.approx(fresh.encode_documents(notes(1, 1))[0], abs=1e-5)


@pytest.fixture(scope="module")
def thousand(data, fast_model):
    """Questions, a query that asks the same in other words for each, and their views: encoded only once."""
    lines = (data / "train" / "quora-duplicates.tsv").read_text("utf-8").splitlines()[1:]
    texts, queries = zip(*list(dict(line.split("\t") for line in lines).items())[:1000], strict=True)
    return texts, queries, fast_model.run_encoders(texts).by_text(texts)


@pytest.mark.parametrize("count", [1, 2, 10])
def test_a_build_from_few_texts_ranks_sensibly_before_and_after_a_thousand_more(articles, thousand, count):
    texts, queries, views = thousand
    index = Index.build(list(articles.values())[:count], list(articles)[:count], encoders="fast")
    (related, *_), (unrelated, *_) = index.search_many(["how should I store the battery?", "Roman emperors"])
    assert related.id == "battery-care"
    assert related.score > unrelated.score + 0.05

    index.model._fitted_views = views
    index.add(texts, texts)
    results = index.search_many(queries[:60], 3)
    assert sum(text in ids(hits) for text, hits in zip(texts[:60], results, strict=True)) >= 54
    assert index.search("how should I store the battery?")[0].id == "battery-care"


def test_no_readable_word_of_a_deleted_record_is_left_after_a_refit(each_kind, tmp_path):
    def files_with_secret():
        return [
            path.name for path in tmp_path.rglob("*") if path.is_file() and b"zanzib" in path.read_bytes()
        ]

    names = [f"zanzibar{at}" if at % 3 else f"kept{at}" for at in range(300)]
    texts = [f"{name} " * (1 + at % 5 * 200) for at, name in enumerate(names)]
    index = Index.build(texts, names, [{name: [name]} for name in names], tmp_path, [Words(), "keywords"])
    index.add(["zanzibar again"], ["replaced"])
    other = Index.open(tmp_path, [Words(), "keywords"])
    assert other.search("zanzibar1")[0].id == "zanzibar1"
    index.delete(name for name in names if name.startswith("zanzibar"))
    index.add(["harmless"], ["replaced"])
    assert files_with_secret()
    index.save(tmp_path / "copy")
    index.refit()
    assert files_with_secret() == []
    assert len(other) == 101


@pytest.mark.parametrize("encoders", [[Words(seed=1), Words(seed=3)], [Words(seed=2), Words(seed=1)], None])
def test_other_encoders_of_the_same_width_or_order_are_refused(encoders, tmp_path):
    Index.build(notes(3), path=tmp_path, encoders=[Words(seed=1), Words(seed=2)]).close()
    with pytest.raises(EncoderError, match="Words"):
        Index.open(tmp_path, encoders)


def test_real_encoders_in_another_order_are_refused(default_model, tmp_path):
    Index.create(default_model, tmp_path).close()
    with pytest.raises(EncoderError, match=r"30m-english is not the .*MiniLM"):
        Index.open(tmp_path, default_model.encoders.names[::-1])


def test_an_interrupted_build_resumes_without_encoding_again(tmp_path):
    def interrupted():
        yield from notes(800)
        raise KeyboardInterrupt

    first, second = Words(), Words()
    with pytest.raises(KeyboardInterrupt):
        Index.build(interrupted(), path=tmp_path, encoders=[first, "keywords"])
    assert Index.is_unfinished(tmp_path)
    with Index.open(tmp_path, [Words(), "keywords"]) as partial:
        assert partial.search("note5")[0].id == "5"

    index = Index.build(iter(notes(1000)), path=tmp_path, encoders=[second, "keywords"])
    encoded = [[text for text in one.documents if text.startswith("note")] for one in (first, second)]
    assert encoded == [notes(768), notes(232, 768)]
    assert not Index.is_unfinished(tmp_path)
    at_once = Index.build(notes(1000), encoders=[Words(), "keywords"])
    assert (list(index), index.model.fingerprint) == (list(at_once), at_once.model.fingerprint)
    with pytest.raises(StorageError, match="already holds an index"):
        Index.build(notes(1), path=tmp_path, encoders=[Words(), "keywords"])


def interrupt_a_build(folder):
    def interrupted():
        yield from notes(800)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Index.build(interrupted(), path=folder, encoders=[Words()])
    with Index.open(folder, [Words()]) as index:
        return list(index)


@pytest.mark.parametrize(
    "other", [{"texts": ["one", "two"]}, {"texts": notes(900), "ids": notes(900)}], ids=["fewer", "other ids"]
)
def test_a_build_of_other_records_does_not_join_an_unfinished_one(other, tmp_path):
    stored = interrupt_a_build(tmp_path)
    with pytest.raises(StorageError, match="unfinished build of other records"):
        Index.build(**other, path=tmp_path, encoders=[Words()])
    assert Index.is_unfinished(tmp_path)
    assert list(Index.open(tmp_path, [Words()])) == stored


def test_files_do_not_join_an_unfinished_build_of_texts(tmp_path):
    stored = interrupt_a_build(tmp_path / "index")
    (tmp_path / "note.txt").write_text("Something else.")
    with pytest.raises(StorageError, match="unfinished build that isn't from files"):
        Index.from_files(tmp_path / "note.txt", tmp_path / "index", [Words()])
    assert list(Index.open(tmp_path / "index", [Words()])) == stored


def test_a_resumed_build_holds_exactly_its_own_records(tmp_path):
    interrupt_a_build(tmp_path)
    texts = [*notes(5), "mended", *notes(800, 2000)]
    metadatas = [{"at": at} if at == 2 else {} for at in range(len(texts))]
    index = Index.build(texts, None, metadatas, tmp_path, [Words()])
    assert list(index) == list(Index.build(texts, None, metadatas, encoders=[Words()]))


def test_a_second_build_is_refused_while_one_runs(tmp_path):
    def texts():
        yield from notes(600)
        with pytest.raises(StorageError, match="Another build is running"):
            Index.build(notes(900, 5000), path=tmp_path, encoders=[Words()])
        yield from notes(10, 600)

    assert {record.text for record in Index.build(texts(), path=tmp_path, encoders=[Words()])} == {
        *notes(610)
    }


class Service:
    """LangChain embeddings whose vectors vary a little from call to call."""

    def __init__(self, on_query=lambda: None):
        self.rng = np.random.default_rng()
        self.on_query = on_query

    def embed_documents(self, texts):
        vectors = unit(Words(64).encode_documents(texts))
        return vectors + 0.047 * unit(self.rng.standard_normal(vectors.shape))  # Two have a cosine of 0.998.

    def embed_query(self, text):
        self.on_query()
        return self.embed_documents([text])[0]


def test_a_service_gets_few_calls_none_under_the_write_lock_and_its_index_reopens(tmp_path):
    calls = []
    service = Service()
    index = Index.build([], path=tmp_path, encoders=[service, "keywords"])

    def write_from_elsewhere():
        with closing(sqlite3.connect(tmp_path / "index.sqlite", timeout=0)) as connection:
            calls.append(connection.execute("BEGIN IMMEDIATE"))

    service.on_query = write_from_elsewhere
    for start in range(0, 600, 10):
        index.add(notes(10, start), notes(10, start))
    assert len(calls) == 32
    index.refit()
    assert len(calls) <= 32 + 60
    assert Index.open(tmp_path, [Service(), "keywords"]).search("note7 topic0")[0].id == "note7 topic0"


@pytest.mark.parametrize(
    "arguments", [{"texts": ["boom"]}, {"texts": [*notes(300), 1]}, {"texts": ["a"], "dim": 99}]
)
def test_a_build_that_cannot_start_leaves_nothing(arguments, tmp_path):
    with pytest.raises((EncoderError, InputError)):
        Index.build(**arguments, path=tmp_path / "index", encoders=[Words()])
    assert not (tmp_path / "index").exists()
