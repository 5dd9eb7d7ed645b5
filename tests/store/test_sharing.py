import multiprocessing
import os
import random
import shutil
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count

import pytest
from filelock import FileLock
from store.kit import Words, ids, notes, plain_index, run_python
from store.make_fixture import Letters, folder_of

from cince_index import Index
from cince_index.store import database, schema
from cince_index.store.cache import merging

KILLS = int(os.environ.get("CINCE_KILLS", "12"))

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def encoders():
    return [Words(), "keywords"]


def in_a_fork(action):
    """Starts `action(pipe)` in a child, and gives the child and the pipe's other end."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=action, args=(theirs,), daemon=True)
    child.start()
    theirs.close()
    return child, ours


def result_of_a_fork(action):
    child, pipe = in_a_fork(lambda pipe: pipe.send(action()))
    try:
        assert pipe.poll(60), "the child hangs"
        return pipe.recv()
    finally:
        child.kill()
        child.join()


@pytest.mark.parametrize("on_disk", [False, True])
def test_four_readers_beside_a_writer_see_only_whole_states(each_kind, on_disk, tmp_path):
    names = [f"n{at}" for at in range(20)]
    index = Index.build(
        [f"{id} 0" for id in names], names, path=tmp_path if on_disk else None, encoders=encoders()
    )

    def write():
        for step in range(1, 16):
            index.add([f"{id} {step}" for id in names], names)
            index.add(["other other"], ["other"]) if step % 2 else index.delete(["other"])
            if step % 5 == 0:
                index.refit()

    def read():
        for searches in count():
            hits = index.search("n3", 30)
            assert all(hit.text.split()[0] == hit.id for hit in hits)
            steps = [hit.text.split()[1] for hit in hits if hit.id != "other"]
            assert steps == steps[:1] * 20
            if writer.done():
                return searches
            time.sleep(0.005)

    with ThreadPoolExecutor(5) as pool:
        writer = pool.submit(write)
        assert all(reader.result() for reader in [pool.submit(read) for _ in range(4)])
        writer.result()


def test_a_backup_of_a_live_index_holds_whole_writes(tmp_path):
    index = plain_index(tmp_path / "live")
    with ThreadPoolExecutor(1) as pool:
        writes = [pool.submit(index.add, notes(10, 10 * at)) for at in range(60)]
        for at in (0, 20, 40):
            writes[at].result()
            index.save(tmp_path / str(at))
            with Index.open(tmp_path / str(at), [Words()]) as copy:
                assert len(copy) > 10 * at
                assert {record.text for record in copy} == {*notes(len(copy) // 10 * 10)}


def test_a_second_process_s_write_and_new_model_are_noticed(tmp_path):
    index = Index.build(notes(10), path=tmp_path, encoders=encoders())
    index.search("note1")
    code = """
other = Index.open(sys.argv[1], [Words(), "keywords"])
other.add(["x"], ["x"])
other.refit()
print(other.model.fingerprint)
"""
    old, new = index.model.fingerprint, run_python(code, tmp_path).strip()
    hits = index.search("x")
    assert hits[0].id == "x"
    assert index.model.fingerprint == new != old
    with Index.open(tmp_path, encoders()) as fresh:
        assert fresh.search("x") == hits
        index.add(["y"], ["y"])
        assert ids(fresh.get(["x", "y"])) == ["x", "y"]


@needs_fork
def test_processes_that_write_at_once_through_refits_lose_nothing(small_spans, tmp_path):
    index = Index.build([], path=tmp_path, encoders=encoders())

    def add_and_find(texts):
        for text in texts:
            index.add([text], [text])
            assert index.search(text)[0].id == text

    children = [in_a_fork(lambda _, at=at: add_and_find(notes(15, 15 * at)))[0] for at in range(3)]
    add_and_find(notes(15, 45))
    assert [child.join(60) or child.exitcode for child in children] == [0, 0, 0]
    assert sorted(ids(index)) == sorted(notes(60))


@needs_fork
def test_a_fork_after_a_search_with_a_real_model_gives_the_same_results(approximate, fast_model, articles):
    index = Index.create(fast_model)
    index.add([*articles.values()] * 3)
    hits = index.search("noisy brakes")
    assert result_of_a_fork(lambda: index.search("noisy brakes")) == hits
    assert result_of_a_fork(lambda: index.refit() or index.search("noisy brakes")[0].text) == hits[0].text


@needs_fork
@pytest.mark.parametrize("on_disk", [False, True])
def test_a_fork_during_another_thread_s_write_can_write_too(on_disk, tmp_path):
    index, begun = plain_index(tmp_path if on_disk else None), threading.Event()

    def slow_write():
        with index._store.tables(write=True):
            begun.set()
            time.sleep(0.2)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(slow_write)
        begun.wait()
        assert result_of_a_fork(lambda: index.add(["x"], ["x"])) == ["x"]
    assert len(index) == on_disk


def state_after(step):
    """Step s replaces three of 40 records in one write."""
    recent = range(max(step - 40, 0), step + 1)
    return {str((3 * s + at) % 40): f"step{s} part{at}" for s in recent for at in range(3)}


@needs_fork
def test_a_writer_killed_at_random_moments_loses_no_acknowledged_write(approximate, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "LARGEST_QUICK_MERGE", 20)  # Larger merges run beside the writes.

    def write_for_ever(pipe):
        index = Index.open(tmp_path, encoders())
        for step in count(done + 1):
            changed = {id: text for id, text in state_after(step).items() if text.startswith(f"step{step} ")}
            index.add(changed.values(), changed.keys())
            pipe.send(step)
            index.search("part1")
            if step % 16 == 0:
                index.refit()

    chance, done = random.Random(0), 0
    Index.build(state_after(0).values(), state_after(0).keys(), path=tmp_path, encoders=encoders()).close()
    for kill in range(KILLS):
        child, pipe = in_a_fork(write_for_ever)
        if kill % 4:  # Otherwise the kill may come while it opens the index.
            assert pipe.poll(60)
        time.sleep(chance.uniform(0, 0.15))
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        with pytest.raises(EOFError):
            while True:
                done = pipe.recv()
        with Index.open(tmp_path, encoders()) as index:
            found = {record.id: record.text for record in index}
            done += found != state_after(done)  # The write that was under way is whole or absent.
            assert found == state_after(done)
            assert [hits[0].id for hits in index.search_many(found.values(), vector_only=True)] == list(found)
    assert done >= KILLS // 2


@needs_fork
def test_a_writer_killed_during_a_migration_loses_nothing(tmp_path, monkeypatch):
    def migrate_slowly(pipe):
        def slow_checksums(*cells):
            time.sleep(0.005)
            return checksums(*cells)

        monkeypatch.setattr(schema, "record_checksums", slow_checksums)
        index = Index.open(folder, [Letters(), "keywords"])
        pipe.send("ready")
        index.update(["bread"], metadata={"new": True})
        pipe.send("done")
        time.sleep(60)

    checksums = schema.record_checksums
    rng = random.Random(0)
    with Index.open(shutil.copytree(folder_of(1), tmp_path / "original"), [Letters(), "keywords"]) as index:
        bread, *others = index
    for kill in range(KILLS):
        folder = shutil.copytree(folder_of(1), tmp_path / str(kill))
        child, pipe = in_a_fork(migrate_slowly)
        assert pipe.recv() == "ready"
        was_acknowledged = pipe.poll(rng.uniform(0, 0.03))
        child.kill()
        child.join()
        with Index.open(folder, [Letters(), "keywords"]) as index:
            is_updated = index.count({"new": True})
            assert is_updated or not was_acknowledged
            index.update(["bread"], remove=["new"])
            assert list(index) == [bread, *others]
            assert index.search("signal")[0].id == "error"


@needs_fork
def test_a_half_read_export_blocks_nothing(tmp_path):
    index = Index.build(notes(2100), path=tmp_path, encoders=[Words()])
    export = index.export()
    first, _ = next(export)
    index.delete(["2099"])
    with ThreadPoolExecutor(1) as pool:
        pool.submit(index.refit).result(30)
        assert pool.submit(result_of_a_fork, lambda: len(index)).result(30) == 2099
    assert (tmp_path / "index.sqlite-wal").stat().st_size == 0
    assert ids(first + next(export)[0]) == [str(at) for at in range(2100)]


@needs_fork
def test_searches_go_on_while_a_fork_waits_for_a_long_call(tmp_path):
    index = plain_index(tmp_path)
    index.add(notes(3))
    begun = threading.Event()
    may_end = threading.Event()

    def slow_group(record):
        begun.set()
        may_end.wait(60)

    with ThreadPoolExecutor(3) as pool:
        pool.submit(index.search, "note1", group_by=slow_group)
        begun.wait()
        fork = pool.submit(result_of_a_fork, lambda: len(index))
        try:
            for _ in range(20):
                assert len(pool.submit(index.search, "note1").result(20)) == 3
                time.sleep(0.01)
            assert not fork.done()
        finally:
            may_end.set()
        assert fork.result() == 3


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")
@pytest.mark.parametrize("obstacle", ["BEGIN IMMEDIATE", "BEGIN; SELECT count(*) FROM records", None])
def test_ctrl_c_ends_a_wait_and_nothing_has_changed(obstacle, tmp_path):
    index = Index.build(notes(9), path=tmp_path, encoders=[Words()])
    fingerprint = index.info().fingerprint
    with closing(sqlite3.connect(tmp_path / "index.sqlite")) as other, ExitStack() as stack:
        index.delete(["3"])
        if obstacle:
            other.executescript(obstacle)
        else:
            stack.enter_context(FileLock(tmp_path / ".lock", thread_local=False))
        stack.callback(
            signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, signal.default_int_handler)
        )
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            index.refit()
    assert index.info().fingerprint == fingerprint
    index.refit()
    assert index.info().fingerprint != fingerprint


def test_the_log_stays_short_while_reads_always_overlap(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_LONG_LOG_BYTES", 500_000)
    index = plain_index(tmp_path)
    index.add(["first"])
    stop = threading.Event()

    def read_slowly():
        while not stop.is_set():
            index.search("note1", 1, group_by=lambda _: time.sleep(0.0005))

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read_slowly) for _ in range(3)]
        sizes = []
        for text in notes(400):
            index.add([text])
            sizes.append((tmp_path / "index.sqlite-wal").stat().st_size)
        stop.set()
    assert [reader.result() for reader in readers] == [None] * 3
    assert max(sizes) < 3_000_000  # These writes come to 8 MB.


def test_a_checkpoint_waits_for_another_process_s_write(tmp_path):
    """SQLite before 3.51.3 can damage a file if the two overlap."""
    index = Index.build(notes(9), path=tmp_path, encoders=[Words()])
    with ThreadPoolExecutor(1) as pool:
        with FileLock(tmp_path / ".lock", thread_local=False):
            checkpoint = pool.submit(index._store.database.empty_log)
            with pytest.raises(TimeoutError):
                checkpoint.result(0.3)
        assert checkpoint.result()
