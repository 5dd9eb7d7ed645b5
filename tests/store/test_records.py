import datetime
import threading
import uuid
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from store.kit import Words, ids, notes, plain_index

from cince_index import CinceError, EncoderError, Index, InputError, Record


def write_count(index):
    with index._store.tables() as tables:
        return tables.last_write().number


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"texts": [*notes(600), "boom"]}, "Words failed"),
        ({"ids": ["a", 7]}, "Bad id 7"),
        ({"ids": ["a", ""]}, "Bad id"),
        ({"ids": ["a"]}, "equally long"),
        ({"metadatas": [{}, {}, {}]}, "equally long"),
        ({"metadatas": [{}, {"f": print}]}, "f holds"),
        ({"metadatas": [{}, {"f": float("nan")}]}, "f holds nan"),
        ({"metadatas": [{}, {"f": pd.NaT}]}, "f holds NaT"),
        ({"metadatas": [{}, {1: 2}]}, "must all be strings"),
        ({"texts": ["fine", None]}, r"texts\[1\]"),
        ({"vectors": np.ones((2, 5))}, "32 numbers"),
        ({"vectors": np.full((2, 32), np.nan)}, "NaN"),
    ],
)
def test_a_failed_write_changes_nothing(arguments, cause):
    index = plain_index()
    index.add(notes(3), list("abc"))
    before = index.search("note0")
    with pytest.raises(CinceError, match=cause):
        index.add(**{"texts": ["one", "two"], **arguments})
    assert len(index) == 3
    assert index.search("note0") == before


def test_a_write_whose_automatic_refit_fails_is_undone(monkeypatch):
    encoder = Words()
    index = Index.build(notes(2), encoders=[encoder])
    before = index.search("note0"), index.info().fingerprint
    with monkeypatch.context() as patch, pytest.raises(EncoderError):
        patch.setattr(encoder, "encode_queries", None)
        index.add(notes(4, 10), list("0123"))
    assert (index.search("note0"), index.info().fingerprint) == before


def test_the_same_id_twice_is_one_record_with_the_new_text_and_vector():
    index = plain_index()
    index.add(["old"], ["a"], [{"old": 1}])
    index.add(["newer", "newest"], ["a", "a"])
    assert list(index) == [Record("a", "newest", {})]
    assert index.get_vectors(["a"])["a"] == pytest.approx(index.model.encode_documents(["newest"])[0])
    assert index.search("newest")[0].score > 0.999
    assert index.search("old", filter={"old": 1}) == []


def test_a_change_of_metadata_alone_encodes_nothing():
    encoder = Words()
    index = plain_index(encoder=encoder)
    index.add(["same"], ["a"])
    index.add(["same"], ["a"], [{"seen": True}])
    assert encoder.documents.count("same") == 1
    assert index.get(["a"])[0].metadata == {"seen": True}


def test_editing_what_went_in_or_came_out_leaves_the_store_unchanged():
    index, metadata = plain_index(), {"tags": ["x"]}
    index.add(["note"], ["a"], [metadata])
    for held in (metadata, index.search("note")[0].metadata, index.get(["a"])[0].metadata):
        held["tags"].append("y")
    index.get_vectors(["a"])["a"][:] = 0
    (hit,) = index.search("note")
    assert hit.metadata == {"tags": ["x"]}
    assert hit.score > 0.999


def test_metadata_from_loaders_comes_back_as_json_s_types():
    pairs = [
        (("a", np.str_("b")), ["a", "b"]),
        (datetime.date(2024, 2, 29), "2024-02-29"),
        (pd.Timestamp("2024-02-29 10:00"), "2024-02-29T10:00:00"),
        (np.datetime64("2024-02-29T10:00", "ns"), "2024-02-29T10:00:00"),
        (Path("a.md"), "a.md"),
        (np.float32(0.5), 0.5),
        (np.bool_(True), True),
        (np.arange(2), [0, 1]),
        ({"id": uuid.UUID(int=0)}, {"id": "00000000-0000-0000-0000-000000000000"}),
    ]
    index = plain_index()
    index.add(["note"], ["a"], [{"all": [given for given, _ in pairs]}])
    assert repr(index.get(["a"])[0].metadata) == repr({"all": [stored for _, stored in pairs]})


def test_pages_list_each_record_once_while_others_come_and_go():
    index = plain_index()
    index.add(notes(6), list("fedcba"), [{"odd": at % 2} for at in range(6)])
    assert ids(index.page(limit=2)) == ["a", "b"]
    assert ids(index.page(after="a", limit=1, filter={"odd": 1})) == ["c"]
    index.delete(["b"])
    index.add(["changed"], ["a"])
    assert ids(index.page(after="b")) == list("cdef")
    assert ids(index.get(["f", "unknown", "a", "f"])) == ["f", "a"]


def test_calls_with_40_000_ids_work_and_each_write_is_one_transaction():
    index, names = plain_index(encoder=Words(4)), [f"id{at}" for at in range(40_000)]
    before = write_count(index)
    index.add(["note"] * 40_000, names, [{"name": name} for name in names])
    assert ids(index.get(names)) == names
    assert ids(index.search("note", 5, {"name": {"$nin": names[1:]}})) == ["id0"]
    assert len(index.page(limit=50_000, filter={"name": {"$in": names}})) == 40_000
    assert index.delete(names) == 40_000
    assert (len(index), write_count(index)) == (0, before + 2)


@pytest.mark.parametrize("column", [iter, np.array, lambda items: pd.Series(items, index=[9, 8, 7])])
def test_a_generator_an_array_or_a_pandas_column_works(column):
    tags = [{"n": 0}, {"n": 1}, {"n": 2}]
    added = plain_index()
    added.add(column(notes(3)), column(list("abc")), column(tags))
    built = Index.build(column(notes(3)), column(list("abc")), column(tags), encoders=[Words()])
    for index in (added, built):
        assert index.get(column(list("abc"))) == list(map(Record, "abc", notes(3), tags))
        assert [hits[0].id for hits in index.search_many(column(notes(3)))] == list("abc")


def test_a_bare_string_or_a_table_is_never_read_as_a_list():
    index = plain_index()
    index.add(notes(2), ["a", "b"])
    calls = [
        index.add,
        index.get,
        index.delete,
        index.search_many,
        lambda ab: index.add(notes(2), ab),
        Index.build,
    ]
    for call in calls:
        for argument in ("ab", pd.DataFrame({"a": [1], "b": [2]})):
            with pytest.raises(InputError, match="must be a list"):
                call(argument)
    assert [record.text for record in index] == notes(2)


def nested(key, depth, innermost):
    return reduce(lambda inner, _: {key: inner}, range(depth), innermost)


@pytest.mark.parametrize(
    ("call", "most", "cause"),
    [
        (lambda index, n: index.add(["x" * n]), 2_000_000, "limit is 2,000,000"),
        (lambda index, n: index.add(["x"], ["i" * n]), 8192, "8,192 characters"),
        (lambda index, n: index.add(["x"], None, [{"a": "x" * (n - 9)}]), 1_000_000, "1,000,000 bytes"),
        (lambda index, n: index.add(["x"], None, [nested("a", n, 1)]), 32, "32 nested levels"),
        (lambda index, n: index.search("x", filter=nested("$not", n - 1, {"a": 1})), 32, "32 levels"),
        (lambda index, n: index.search("x", n), 100_000, "1 to 100,000"),
    ],
)
def test_a_limit_is_reached_but_not_passed(call, most, cause):
    index = plain_index()
    call(index, most)
    with pytest.raises(InputError, match=cause):
        call(index, most + 1)


def test_metadata_and_filters_that_never_end_are_refused():
    loop = {}
    loop["$not"] = loop
    doubling = reduce(lambda inner, _: {"$or": [inner, inner]}, range(30), {"a": 1})
    for filter in (loop, doubling):
        with pytest.raises(InputError, match="over the limit"):
            plain_index().search("x", filter=filter)
    for metadata in (loop, {"a": ["x" * 100_000] * 100_000}):
        with pytest.raises(InputError, match="over the limit"):
            plain_index().add(["x"], metadatas=[metadata])


@pytest.mark.parametrize("call", [Index.get, Index.get_vectors, Index.delete, Index.search_many, Index.add])
def test_an_argument_that_reads_the_same_index_does_not_hang(call):
    index, results = plain_index(), []
    index.add(notes(3))
    thread = threading.Thread(target=lambda: results.append(call(index, (r.id for r in index))), daemon=True)
    thread.start()
    thread.join(30)
    assert [result if result == 3 else len(result) for result in results] == [3]


def test_a_uuid_names_its_record_in_every_call():
    index, id = Index.build(notes(2), encoders=[Words(), "keywords"]), uuid.uuid4()
    index.add(["named"], [id])
    assert index.explain("named", id).keywords.keys() == {"named"}
    assert (ids(index.get([id])), index.delete([id])) == ([str(id)], 1)
