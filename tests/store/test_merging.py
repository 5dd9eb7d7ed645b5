"""Writers make and merge the cache's segments, so that searches don't have to."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import compress

import numpy as np
import pytest
from store.kit import Words, ids, notes, plain_index, run_python, segment_files

from cince_index import Index
from cince_index.keywords.terms import terms
from cince_index.store.cache import cache, merging, postings
from cince_index.store.cache.merging import due_run
from cince_index.store.cache.postings import Postings
from cince_index.store.cache.segment import Segment
from cince_index.store.cache.segment_files import SegmentFiles, SegmentName
from cince_index.store.database import Database


def sizes_of_files(folder):
    return sorted((int(path.name.split("-")[2]) for path in segment_files(folder)), reverse=True)


@pytest.mark.parametrize(
    ("sizes", "deleted", "merged"),
    [
        ([100, 20, 4], 0, []),
        ([100, 20, 5], 0, [100, 20, 5]),
        ([100, 16, 5], 0, [16, 5]),
        ([100, 20], 30, [100, 20]),
        ([100], 50, []),
        ([100], 51, [100]),
        ([190, 60, 60, 90], 0, [60, 60]),
    ],
)
def test_a_segment_is_merged_when_the_later_ones_add_a_quarter_or_half_is_deleted(sizes, deleted, merged):
    stops = np.cumsum(sizes).tolist()
    names = [SegmentName(stop - size, stop, size, 0, 0, 0) for stop, size in zip(stops, sizes, strict=True)]
    live = np.arange(sum(sizes)) >= deleted
    assert [name.size for name in due_run(names, live, most=200)] == merged


def test_no_segment_is_built_or_merged_from_too_many_terms(small_spans, tmp_path, monkeypatch):
    for module in (cache, merging):
        monkeypatch.setattr(module, "MOST_TERMS", 300)
    monkeypatch.setattr(cache, "ROWS_PER_BATCH", 10)
    texts = [f"alpha beta gamma {number}" for number in range(400)]
    with Index.build(texts[:300], path=tmp_path, encoders="keywords") as index:
        index.add(texts[300:])
        assert [index.search(text)[0].text for text in texts[::7]] == texts[::7]
    assert max(sizes_of_files(tmp_path)) == 80


def test_many_small_writes_leave_few_files_and_deleted_rows_leave_them(small_spans, tmp_path):
    with plain_index(tmp_path) as index:
        for start in range(0, 400, 4):
            index.add(notes(4, start), notes(4, start))
    assert len(segment_files(tmp_path)) <= 5
    with Index.open(tmp_path, [Words()]) as index:
        index.delete(notes(390))
        index._store.merger.wait()
    assert sum(sizes_of_files(tmp_path)) <= 20


@pytest.mark.parametrize("on_disk", [False, True])
def test_searches_and_writes_go_on_during_a_large_merge(approximate, on_disk, tmp_path, monkeypatch):
    index = Index.build(
        notes(300), notes(300), path=tmp_path if on_disk else None, encoders=[Words(), "keywords"]
    )
    clustered = Segment.clustered
    has_begun = threading.Event()
    may_end = threading.Event()

    def held_up(segment):
        if len(segment.rows) > 300:
            has_begun.set()
            may_end.wait(60)
        return clustered(segment)

    monkeypatch.setattr(Segment, "clustered", held_up)
    with ThreadPoolExecutor(1) as pool:
        try:
            for start, count in [(300, 100), (400, 10), (410, 1)]:
                pool.submit(index.add, notes(count, start), notes(count, start)).result(30)
                assert has_begun.wait(30)
                assert ids(pool.submit(index.search, f"note{start}", 1).result(30)) == notes(1, start)
            index.delete(notes(1, 5))
        finally:
            may_end.set()
    index._store.merger.wait()
    index.add(["last"])
    assert sorted(ids(index.search("note5", 500))) == sorted(ids(index))
    assert sizes_of_files(tmp_path) == ([400, 10] if on_disk else [])


def test_a_reader_builds_nothing_and_starts_no_thread_whatever_is_written(approximate, tmp_path, monkeypatch):
    writer = Index.build(notes(100), path=tmp_path, encoders=[Words(), "keywords"])
    reader = Index.open(tmp_path, [Words(), "keywords"])
    for write in (
        lambda: writer.add(notes(90, 100)),
        writer.refit,
        lambda: writer.update(ids(writer), metadata={"a": 1}),
    ):
        write()
        writer._store.merger.wait()
        with monkeypatch.context() as patch:
            patch.delattr(Segment, "clustered")
            patch.delattr(threading.Thread, "start")
            assert reader.search("note150")[0].text == "note150 topic3"


def fail(*_, **__):
    raise MemoryError


def test_an_add_that_cannot_build_its_cache_stores_nothing(small_spans, tmp_path, monkeypatch):
    index = plain_index(tmp_path)
    index.add(notes(10), notes(10))
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Segment, "clustered", fail)
        index.add(notes(10, 10))
    assert sorted(ids(index.search("note", 50))) == ids(index) == notes(10)


@pytest.mark.parametrize(
    "step", [(SegmentFiles, "sweep"), (Segment, "only"), (Database, "empty_log")], ids=lambda step: step[1]
)
def test_a_write_that_is_stored_does_not_raise(small_spans, step, tmp_path, monkeypatch):
    index = Index.build(notes(10), notes(10), path=tmp_path, encoders=[Words()])
    monkeypatch.setattr(*step, fail)
    index.add(notes(5, 10), notes(5, 10))  # This merges.
    index.add(notes(5, 15), notes(5, 15))  # This refits.
    index.refit()
    assert sorted(ids(index.search("note", 50))) == sorted(notes(20))


def test_a_refit_that_cannot_purge_keeps_the_model(tmp_path, monkeypatch):
    index = Index.build(notes(10), path=tmp_path, encoders=[Words()])
    index.delete(["1"])
    fingerprint = index.info().fingerprint
    monkeypatch.setattr(Database, "purge", fail)
    with pytest.raises(MemoryError):
        index.refit()
    assert index.info().fingerprint == fingerprint


@pytest.mark.parametrize("ending", ["index.close()", ""], ids=["closed", "left open"])
def test_a_short_lived_writer_finishes_a_large_merge(ending, tmp_path):
    with plain_index(tmp_path) as index:
        index.add([""] * 7000)
    run_python(f"index = Index.open(sys.argv[1], [Words()])\nindex.add([''] * 2000)\n{ending}", tmp_path)
    assert sizes_of_files(tmp_path) == [9000]


def test_a_reader_that_is_a_write_behind_removes_no_good_file(small_spans, tmp_path):
    writer = plain_index(tmp_path)
    writer.add(notes(60), notes(60))
    writer.add(notes(4, 60))
    reader = Index.open(tmp_path, [Words()])
    with reader._store.tables() as tables:
        writer.delete(notes(40))
        reader._store.cache.remove_unused(tables)
    assert sizes_of_files(tmp_path) == [20, 4]


def test_a_refit_that_cannot_build_its_cache_keeps_the_model(small_spans, monkeypatch):
    with Index.build(notes(10), encoders=[Words()]) as index:
        fingerprint = index.info().fingerprint
        monkeypatch.setattr(Segment, "clustered", fail)
        with pytest.raises(MemoryError):
            index.refit()
    assert index.model.fingerprint == fingerprint


def test_joined_postings_equal_those_of_the_kept_texts(monkeypatch):
    monkeypatch.setattr(postings, "_POSTINGS_PER_STEP", 7)
    texts = [terms(f"{text} common") for text in notes(40)]
    kept = np.arange(30) % 3 > 0
    pieces = [Postings.of(texts[:30]).only(kept), Postings.of([]), Postings.of(texts[30:])]
    expected = Postings.of([*compress(texts[:30], kept), *texts[30:]])
    assert [array.tolist() for array in Postings.joined(pieces)] == [array.tolist() for array in expected]
