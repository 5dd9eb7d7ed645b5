"""Pages, thresholds, groups and diversity, on exact and on approximate indexes."""

import tracemalloc

import numpy as np
import pytest
from store.kit import Words, ids, notes, plain_index

from cince_index import Index, InputError, StorageError
from cince_index.arrays import unit
from cince_index.search.diversity import mmr_order
from cince_index.store.cache import neighbours, snapshot
from cince_index.store.tables import Tables

QUERY = "w1 w20 w33"
SIZE = 2500


def build_index():
    """Many texts occur twice, so scores tie. One shelf holds nearly all records."""
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(150, size=5)) for _ in range(SIZE - 500)]
    texts += texts[:500]
    metadatas = [{"book": row % 400, "shelf": row if row < 4 else "big"} for row in range(SIZE)]
    index = Index.build(texts, None, metadatas, encoders=[Words(), "keywords"], dim=96)
    index.delete(["7", "70", "700"])
    return index


@pytest.fixture(scope="module", params=["exact", "approximate"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def index(kind):
    with pytest.MonkeyPatch.context() as patch:
        if kind == "approximate":
            patch.setattr(snapshot, "APPROXIMATE_FROM", 1)
            patch.setattr(neighbours, "FEWEST_TO_CLUSTER", 256)
        with build_index() as index:
            yield index


def pages(index, size, count, **options):
    return [index.search(QUERY, size, offset=size * number, **options) for number in range(count)]


def first_of_each(hits, key):
    best = {}
    for hit in hits:
        best.setdefault(hit.metadata[key], hit)
    return list(best.values())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"vector_only": True},
        {"filter": {"book": {"$lt": 300}}},
        {"group_by": "book"},
        {"diversity": 0.5},
        {"group_by": "book", "diversity": 0.3, "fetch_k": 25},
    ],
    ids=str,
)
def test_pages_never_overlap_or_skip(index, kind, options):
    paged = [hit for page in pages(index, 13, 12, **options) for hit in page]
    at_once = index.search(QUERY, 13 * 12, **options)
    assert len(set(ids(paged))) == 13 * 12
    assert set(ids(paged)) == set(ids(at_once))
    if kind == "exact":
        assert paged == at_once


def test_pages_reach_every_record_and_then_end(index):
    found = pages(index, 700, 5)
    assert [len(page) for page in found] == [700, 700, 700, len(index) - 2100, 0]
    assert sorted(id for page in found for id in ids(page)) == ids(index)
    for page in found:
        assert [hit.score for hit in page] == sorted((hit.score for hit in page), reverse=True)


def test_an_exact_search_misses_no_record_that_scores_higher(index):
    everything = index.search(QUERY, SIZE, exact=True)
    assert index.search(QUERY, 40, exact=True) == everything[:40]


def test_a_search_by_vector_takes_the_same_options(index):
    [vector] = index.model.encode_queries([QUERY])
    options = {"offset": 5, "group_by": "book", "diversity": 0.2, "threshold": 0.55}
    hits = index.search_by_vector(vector, 8, **options)
    assert len(hits) == 8
    assert ids(hits) == ids(index.search(QUERY, 8, vector_only=True, **options))
    assert hits[0].highlights == []


def test_a_threshold_keeps_the_hits_that_reach_it(index):
    hits = index.search(QUERY, 200)
    threshold = hits[20].score
    passing = [hit for hit in hits if hit.score >= threshold]
    assert index.search(QUERY, 200, threshold=threshold, exact=True) == [
        hit for hit in index.search(QUERY, 200, exact=True) if hit.score >= threshold
    ]
    assert index.search(QUERY, 200, threshold=threshold) == passing
    assert index.search(QUERY, 200, threshold=threshold, offset=len(passing)) == []
    assert index.search(QUERY, threshold=1) == []


def test_a_grouped_search_gives_the_best_hit_of_k_groups(index):
    everything = index.search(QUERY, SIZE, exact=True)
    assert index.search(QUERY, 60, group_by="book", exact=True) == first_of_each(everything, "book")[:60]


@pytest.mark.parametrize(
    "group_by", ["shelf", lambda record: record.metadata["shelf"]], ids=["key", "function"]
)
def test_small_groups_are_found_behind_a_huge_one(index, group_by):
    shelves = [hit.metadata["shelf"] for hit in index.search(QUERY, 10, group_by=group_by)]
    assert sorted(shelves, key=str) == [0, 1, 2, 3, "big"]


def test_grouping_by_a_key_does_not_read_all_of_a_huge_group(index, monkeypatch):
    read = []
    records = Tables.records

    def counted(tables, rows):
        found = records(tables, rows)
        read.extend(found)
        return found

    monkeypatch.setattr(Tables, "records", counted)
    assert len(index.search(QUERY, 10, group_by="shelf")) == 5
    assert len(read) < SIZE / 2


def test_values_group_as_they_filter_and_a_record_without_one_stands_alone():
    values = [1, 1.0, "1", ["a"], ["a"], {"b": 2}, None, None]
    metadatas = [{"key": value} for value in values] + [{}, {}]
    index = Index.build(["same words"] * 10, None, metadatas, encoders=["keywords"])
    assert ids(index.search("words", 10, group_by="key")) == ["0", "2", "3", "5", "6", "7", "8", "9"]


def test_a_grouping_function_can_read_its_index_but_must_return_a_plain_value():
    index = Index.build(["red apple", "red pear", "green apple"], encoders=["keywords"])
    hits = index.search("red apple", group_by=lambda record: index.get([record.id])[0].text.split()[0])
    assert ids(hits) == ["0", "2"]
    with pytest.raises(StorageError, match="from inside"):
        index.search("apple", group_by=lambda record: index.delete([record.id]))
    with pytest.raises(InputError, match="returned a list"):
        index.search("apple", group_by=lambda record: [record.id])
    assert len(index) == 3


def test_a_search_from_disk_does_not_copy_the_vectors(tmp_path):
    with plain_index(tmp_path, Words(width=256)) as index:
        index.add(notes(2048))
        tracemalloc.start()
        index.search("note1")
        tracemalloc.reset_peak()
        before, _ = tracemalloc.get_traced_memory()
        index.search("note2")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak - before < 2048 * 256  # A quarter of the vectors' bytes.


def test_diversity_passes_over_copies_and_keeps_the_scores():
    texts = ["red apple pie"] * 5 + ["red apple juice", "apple tree", "blue car"]
    index = Index.build(texts, encoders=[Words(), "keywords"])
    plain = index.search("red apple pie", 8)
    varied = index.search("red apple pie", 3, diversity=0.7)

    assert {hit.text for hit in plain[:3]} == {"red apple pie"}
    assert len({hit.text for hit in varied}) == 3
    assert varied[0] == plain[0]
    assert all(hit in plain for hit in varied)
    assert index.search("red apple pie", 3, diversity=0.7, fetch_k=5) == plain[:3]


@pytest.mark.parametrize("width", [96, 384, 1024])
def test_diversity_keeps_copies_in_their_order(width):
    rng = np.random.default_rng(0)
    for count in range(3, 40):
        copies = np.tile(unit(rng.standard_normal(width)), (count, 1))
        assert list(mmr_order(np.ones(count), copies, 0.7)) == list(range(count))


@pytest.mark.parametrize("count", [5, 6, 7, 13])
def test_copies_are_equally_good_paraphrases_and_keep_their_order(count):
    names = [f"copy {number}" for number in range(count)]
    index = Index.build(["red apple pie with cream"] * count, names, encoders=[Words(), "keywords"])
    hits = index.paraphrases("red apple pie with some cream", 0.6)
    assert ids(hits) == names
    assert len({hit.score for hit in hits}) == 1


def test_paraphrases_can_be_grouped():
    metadatas = [{"page": 1}, {"page": 1}, {"page": 2}]
    index = Index.build(["red apple"] * 3, None, metadatas, encoders=[Words(), "keywords"])
    assert [hit.metadata["page"] for hit in index.paraphrases("red apple", group_by="page")] == [1, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"offset": -1}, "offset must be a whole number from 0"),
        ({"offset": 1.5}, "offset must be a whole number"),
        ({"threshold": 58}, "threshold must be a number from 0 to 1"),
        ({"threshold": float("nan")}, "threshold must be"),
        ({"diversity": "high"}, "diversity must be"),
        ({"fetch_k": 0}, "fetch_k must be"),
        ({"group_by": ["a", "b"]}, "group_by must be a metadata key or a function"),
    ],
)
def test_a_bad_option_is_refused_before_the_query_is_encoded(options, cause):
    encoder = Words()
    index = Index.build(["a b"], encoders=[encoder])
    encoder.query_calls.clear()
    with pytest.raises(InputError, match=cause):
        index.search("a", **options)
    assert encoder.query_calls == []
