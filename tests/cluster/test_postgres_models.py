import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg
import pytest
from cluster.postgres_kit import Topics, hybrid_model, ids, index_kinds, notes, numbers, tables

from cince_index import CinceModel, EncoderError, InputError, Record, StorageError
from cince_pgvector import PostgresIndex, indexes, moving


def test_an_index_opens_by_its_name_and_refuses_another_model(create, url, keyword_model):
    assert not PostgresIndex.exists(url, "docs")
    with pytest.raises(StorageError, match="no index 'docs'"):
        PostgresIndex.open(url, "docs")
    create(keyword_model).add(["apple"], ["a"])
    assert PostgresIndex.exists(url, "docs")
    with PostgresIndex.open(url, "docs") as index:
        assert index.model.fingerprint == keyword_model.fingerprint
        assert ids(index.search("apple")) == ["a"]
    with pytest.raises(StorageError, match="closed"):
        index.count()
    with pytest.raises(InputError, match=f"has the model {keyword_model.fingerprint}, not"):
        PostgresIndex.open(url, "docs", model=hybrid_model())
    with pytest.raises(InputError, match="its own encoders"):
        PostgresIndex.open(url, "docs", model=keyword_model, device="cpu")


def test_of_several_creators_one_wins(url, keyword_model):
    def create(_):
        try:
            PostgresIndex.create(url, "n" * 30, keyword_model).close()
        except StorageError as error:
            return str(error).split(".")[0]
        return "made"

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(create, range(4))) == [f"The index '{'n' * 30}' exists already"] * 3 + [
            "made"
        ]


def test_only_our_own_tables_are_dropped(create, url, sql, schema, keyword_model):
    theirs = ["cince_taken", f"cince_half_{keyword_model.fingerprint[:16]}", "docs"]
    for name in theirs:
        sql(f"CREATE TABLE {name} AS SELECT 1")
    with pytest.raises(StorageError, match="not an index's"):
        create(keyword_model, "taken")
    with pytest.raises(StorageError, match="left as it is"):
        create(keyword_model, "half")
    with pytest.raises(InputError, match="Name the index"):
        create(keyword_model, "a; DROP TABLE docs")
    index = create(keyword_model)
    sql(f"CREATE VIEW mine AS SELECT id FROM {index._store.table.name}")
    with pytest.raises(StorageError, match="your own views"):
        index.drop()
    sql("DROP VIEW mine")
    index.drop()
    assert tables(sql, schema) == sorted(theirs)


def test_a_newer_format_and_a_lost_table_are_named(create, url, sql, keyword_model):
    index = create(keyword_model)
    sql(f"DROP TABLE {index._store.table.name}")
    with pytest.raises(StorageError, match="Restore the table"):
        index.count()
    sql("UPDATE cince_docs SET format = 2")
    with pytest.raises(StorageError, match="Upgrade cince-index"):
        PostgresIndex.open(url, "docs")


def test_searches_and_writes_go_on_during_a_switch_and_none_is_lost(create, url, sql, schema, monkeypatch):
    monkeypatch.setattr(indexes, "LEAST_ROWS", 30)
    old = hybrid_model(count=100)
    new = hybrid_model()
    index = create(old)
    index.add(notes(40), numbers(40))
    catch_up = moving._catch_up
    passes = []

    def write_after(*arguments):
        catch_up(*arguments)
        at = len(passes)
        passes.append(ids(follower.search("topic2 note30", 1)))
        if at < 2:  # Writers wait for the last pass.
            follower.delete([str(at)])
            follower.add([f"changed{at}", notes(1, 20 + at)[0]], [f"1{at}", f"2{at}"], [{}, {"at": at}])
            follower.add([f"added{at}"], [f"new{at}"])
        passes_records[:] = follower

    passes_records = []
    monkeypatch.setattr(moving, "_catch_up", write_after)
    with (
        PostgresIndex.open(url, "docs", [Topics(), "keywords"]) as follower,
        PostgresIndex.open(url, "docs", model=old) as pinned,
    ):
        index.switch_model(new)
        assert passes == [["30"]] * 3
        assert list(index) == list(follower) == passes_records
        assert index.get(["1", "11", "21", "new1"]) == [
            Record("11", "changed1", {}),
            Record("21", notes(1, 21)[0], {"at": 1}),
            Record("new1", "added1", {}),
        ]
        assert index.model.fingerprint == follower.model.fingerprint == new.fingerprint
        for call in (lambda: pinned.search("note"), lambda: pinned.add(["note"])):
            with pytest.raises(InputError, match=f"has the model {new.fingerprint}"):
                call()
    assert tables(sql, schema) == ["cince_docs", f"cince_docs_{new.fingerprint[:16]}"]
    assert index_kinds(sql, schema) == ["gin", "gin", "hnsw"]
    fresh = create(new, "fresh")
    fresh.add([record.text for record in index], ids(index), [record.metadata for record in index])
    assert index.search("topic1 changed1", 50) == fresh.search("topic1 changed1", 50)


def test_busy_threads_see_no_error_through_several_switches(create, url, texts):
    index = create(CinceModel.fit(texts[:10], "keywords", 256))
    index.add(["apple"], ["a"])
    done = threading.Event()

    def work(one, name):
        added = []
        while not (done.is_set() and added):
            added += one.add(["pear"], [f"{name}{len(added)}"])
            assert ids(one.search("apple")) == ["a"]
        return added

    with PostgresIndex.open(url, "docs") as other, ThreadPoolExecutor(3) as threads:
        jobs = [threads.submit(work, one, name) for one, name in [(index, "x"), (other, "y"), (other, "z")]]
        try:
            for count in (20, 30, 40):
                index.switch_model(CinceModel.fit(texts[:count], "keywords", 256))
        finally:
            done.set()
        added = [id for job in jobs for id in job.result()]
    assert sorted(ids(index)) == sorted(["a", *added])


def test_a_switch_that_fails_changes_nothing(create, sql, schema, keyword_model):
    index = create(keyword_model)
    index.add(["apple"], ["a"])
    before = tables(sql, schema)
    encoder = Topics()
    new = hybrid_model(encoder)
    encoder.on_documents = lambda texts: 1 / 0
    with pytest.raises((EncoderError, ZeroDivisionError)):
        index.switch_model(new)
    assert tables(sql, schema) == before
    assert sql("SELECT fingerprint FROM cince_docs") == [(keyword_model.fingerprint,)]
    assert ids(index.search("apple")) == ["a"]


def test_a_switch_to_other_weights_saves_them(create, url, keyword_model):
    index = create(keyword_model)
    index.add(["apple"])
    index.switch_model(keyword_model.with_weights(replace(keyword_model.weights, keywords=2)))
    with PostgresIndex.open(url, "docs") as other:
        assert (other.model.weights.keywords, index.model.weights.keywords, len(other)) == (2, 2, 1)


def test_a_switch_that_waits_for_a_backup_lets_searches_and_writes_go_on(
    create, url, sql, keyword_model, monkeypatch
):
    monkeypatch.setattr(moving, "_DROP_TIMEOUT", "200ms")
    monkeypatch.setattr(moving, "_PAUSE_SECONDS", 0.2)
    index = create(keyword_model)
    index.add(["apple"], ["a"])
    table = index._store.table.name
    waiting = "SELECT pid FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
    with ThreadPoolExecutor(2) as threads, psycopg.connect(url) as backup:
        backup.execute(f"LOCK {table} IN ACCESS SHARE MODE")  # As pg_dump does.
        switch = threads.submit(index.switch_model, CinceModel.fit(notes(20), "keywords"))
        while not sql(waiting, [table]) and not switch.done():
            time.sleep(0.01)
        assert ids(threads.submit(index.search, "apple").result(10)) == ["a"]
        threads.submit(index.add, ["pear"], ["p"]).result(10)
    switch.result()
    assert index.model.fingerprint != keyword_model.fingerprint
    assert ids(index) == ["a", "p"]
