import os
import pickle
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from store.kit import Words, ids, notes, plain_index, run_python, segment_files
from store.make_fixture import Letters, folder_of

from cince_index import CinceModel, EncoderError, Index, InputError, Record, StorageError
from cince_index.store.cache import array_file, cache
from cince_index.store.schema import FORMAT_VERSION


@pytest.fixture
def folder(each_kind, tmp_path):
    """A closed index of 300 notes, with its cache."""
    with plain_index(tmp_path / "索引 é?#%20") as index:
        for texts in (notes(280), notes(20, 280)):
            index.add(texts, texts)
    return tmp_path / "索引 é?#%20"


def finds_every_note(folder):
    with Index.open(folder, [Words()]) as index:
        return [hits[0].id for hits in index.search_many(notes(300)[::10])] == notes(300)[::10]


def run_sql(folder, statement):
    with closing(sqlite3.connect(folder / "index.sqlite")) as connection, connection:
        connection.execute(statement)


def test_a_folder_with_any_name_reopens_and_reuses_its_cache(folder, monkeypatch):
    monkeypatch.delattr(cache.Cache, "_build")
    assert finds_every_note(folder)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-70], lambda data: data[:200] + data[:199:-1]]
)
def test_a_damaged_cache_is_rebuilt(folder, damage):
    whole = {path: path.read_bytes() for path in segment_files(folder)}
    assert len(whole) == 2
    for path, data in whole.items():
        path.write_bytes(damage(data))
    assert finds_every_note(folder)
    assert sum(int(path.name.split("-")[2]) for path in segment_files(folder)) == 300
    assert all(array_file.read_arrays(path) for path in segment_files(folder))


@pytest.mark.parametrize(
    "cut", [lambda size: 0, lambda size: 50, lambda size: 4096 * 8, lambda size: size - 100]
)
def test_truncated_records_give_a_clear_error_and_are_not_built_over(folder, cut):
    os.truncate(file := folder / "index.sqlite", cut(file.stat().st_size))
    for call in (finds_every_note, lambda path: Index.build(["a"], path=path, encoders=[Words()])):
        with pytest.raises(StorageError, match=r"damaged.*Restore a backup"):
            call(folder)


@pytest.mark.parametrize("change", ["text = x'41'", "metadata = '{'", "views = x'00'", "views = 1"])
def test_a_damaged_record_gives_a_clear_error(folder, change):
    run_sql(folder, f"UPDATE records SET {change} WHERE row = 10")
    shutil.rmtree(folder / "faiss-cache")
    with pytest.raises(StorageError, match="damaged"):
        finds_every_note(folder)


def test_an_older_backup_restored_under_a_newer_cache_gives_its_own_records(folder, tmp_path):
    with Index.open(folder, [Words()]) as index:
        index.save(tmp_path / "backup")
        index.add(notes(300, 1000))
        index.search("note")
    shutil.copy(tmp_path / "backup" / "index.sqlite", folder)
    with Index.open(folder, [Words()]) as index:
        index.add(notes(300, 2000), notes(300, 2000))  # The same write number and rows as the cache's.
        assert [hits[0].id for hits in index.search_many(notes(300, 2000))] == notes(300, 2000)


def test_saving_replaces_an_index_only_when_told_and_its_readers_follow(folder):
    reader, small = Index.open(folder, [Words()]), plain_index()
    assert len(reader.search("note")) == 10
    small.add(["only"], ["a"])
    with pytest.raises(StorageError, match="overwrite=True"):
        small.save(folder)
    assert len(reader) == 300
    small.save(folder, overwrite=True)
    assert ids(reader.search("note")) == ["a"]
    reader.add(["more"])
    assert (len(reader), len(small)) == (2, 1)


def test_the_log_of_a_removed_index_is_not_applied_to_a_new_one(tmp_path):
    old = plain_index(tmp_path / "old")
    old.add(notes(50))
    (tmp_path / "new").mkdir()
    shutil.copy(tmp_path / "old" / "index.sqlite-wal", tmp_path / "new")
    assert len(plain_index(tmp_path / "new")) == 0


def test_the_draft_of_a_killed_save_is_removed_by_the_next(tmp_path):
    (tmp_path / ".partial-1").mkdir()
    (tmp_path / ".partial-1" / "draft").write_text("a text that may be deleted later")
    plain_index().save(tmp_path)
    assert not list(tmp_path.glob(".partial-*"))


def test_a_missing_or_newer_index_is_refused_and_nothing_is_made(tmp_path):
    with pytest.raises(StorageError, match="holds no index"):
        Index.open(tmp_path / "missing")
    assert list(tmp_path.iterdir()) == []
    plain_index(tmp_path).close()
    with pytest.raises(StorageError, match="Can't write an index"):
        plain_index(tmp_path / "index.sqlite" / "below")
    run_sql(tmp_path, "PRAGMA user_version = 3")
    with pytest.raises(StorageError, match=r"format version 3.*Upgrade"):
        Index.open(tmp_path, [Words()])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_kept_index_of_each_format_still_opens(version, tmp_path):
    folder = shutil.copytree(folder_of(version), tmp_path / "index")
    with Index.open(folder, [Letters(), "keywords"]) as index:
        assert ids(index) == ["bread", "error", "size"]
        assert index.get(["size"]) == [Record("size", "Größe 索引", {"note": None})]
        assert ids(index.page(filter={"year": {"$lt": 2021}, "tags": {"$contains": "food"}})) == ["bread"]
        assert index.explain("rising", "bread").keywords.keys() == {"rising"}
        stored = index.get_vectors(["error"])["error"]
        assert stored == pytest.approx(index.model.encode_documents(["Error E21: no signal."])[0], abs=1e-6)
        index.add(["More bread."])
        index.refit()
        assert index.search("Error E21")[0].id == "error"


def format_of(folder):
    with closing(sqlite3.connect(folder / "index.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize(
    "write",
    [
        lambda index: index.add(["More bread."]),
        lambda index: index.update(["bread"], metadata={"new": 1}),
        lambda index: index.delete(["bread"]),
    ],
    ids=["add", "update", "delete"],
)
def test_format_1_is_read_as_it_is_and_migrates_with_its_first_write(write, tmp_path):
    folder = shutil.copytree(folder_of(1), tmp_path / "index")
    before = (folder / "index.sqlite").read_bytes()
    with Index.open(folder, [Letters(), "keywords"]) as index:
        hits = index.search("signal", filter={"$id": "error"})
        assert index.facets("tags") == {"food": 1}
    assert (folder / "index.sqlite").read_bytes() == before

    with (
        Index.open(folder, [Letters(), "keywords"]) as reader,
        Index.open(folder, [Letters(), "keywords"]) as index,
    ):
        write(index)
        assert format_of(folder) == FORMAT_VERSION
        assert reader.search("signal", filter={"$id": "error"}) == hits
    run_sql(folder, """UPDATE records SET metadata = '{"year": 2024.4}' WHERE row = 1""")
    with Index.open(folder, [Letters(), "keywords"]) as index, pytest.raises(StorageError, match="damaged"):
        index.get(["error"])


def test_a_first_write_that_fails_leaves_format_1(tmp_path):
    folder = shutil.copytree(folder_of(1), tmp_path / "index")
    with Index.open(folder, [Letters(), "keywords"]) as index:
        with pytest.raises(InputError, match="over the limit"):
            index.update(["bread"], metadata={"large": "x" * 999_980})
        assert format_of(folder) == 1
        assert ids(index) == ["bread", "error", "size"]


def test_a_pickled_index_opens_its_folder_again_and_one_in_memory_says_why_not(tmp_path):
    index = plain_index(tmp_path / "index")
    index.add(["first"], ["a"])
    (tmp_path / "pickle").write_bytes(pickle.dumps(index))
    run_python(
        "import pickle; pickle.loads(Path(sys.argv[1]).read_bytes()).add(['x'], ['b'])", tmp_path / "pickle"
    )
    assert ids(index) == ["a", "b"]
    with pytest.raises(StorageError, match=r"in memory can't be pickled.*`path`"):
        pickle.dumps(plain_index())


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")
def test_closing_lets_go_of_every_file_and_memory_map(folder, monkeypatch):
    def held():
        files = [str(link.resolve()) for link in Path("/proc/self/fd").iterdir()]
        return [one for one in files + Path("/proc/self/maps").read_text().splitlines() if str(folder) in one]

    monkeypatch.setattr(array_file, "_MAP_FROM_BYTES", 0)
    with Index.open(folder, [Words()]) as index:
        hits, vectors = index.search("note1"), index.get_vectors(notes(2))
        assert any(".segment" in one for one in held())
    assert held() == []
    shutil.rmtree(folder)
    assert (len(hits), len(vectors)) == (10, 2)
    with pytest.raises(StorageError, match="is closed"):
        index.search("note1")


AS_A_READER = """
from cince_index import StorageError
Index.build(["load all code while it can be read"], encoders=[Words(), "keywords"]).search("code")
import faiss
if os.geteuid() == 0:
    os.setgroups([]), os.setgid(65534), os.setuid(65534)
for folder in sys.argv[1:]:
    with Index.open(folder, [Words(), "keywords"]) as index:
        print(index.search("note599")[0].id, len(index.to_faiss()[1]))
        for change in (lambda: index.add(["new"]), lambda: index.delete(["1"]), index.refit):
            try:
                change()
            except StorageError as error:
                print("read-only" in str(error) and folder in str(error))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_user_who_cannot_write_can_search_and_is_told_why_not_add():
    with tempfile.TemporaryDirectory() as top:  # pytest's folders are closed to other users.
        live, closed, uncached = (Path(top) / name for name in ("live", "closed", "uncached"))
        with Index.build(notes(599), path=live, encoders=[Words(), "keywords"]) as index:
            index.add(notes(1, 599), ["599"])
            index.save(closed)
            shutil.copytree(closed, uncached, ignore=shutil.ignore_patterns("faiss-cache"))
            for path in (Path(top), *Path(top).rglob("*")):
                path.chmod(0o555 if path.is_dir() else 0o444)
            assert (
                run_python(AS_A_READER, live, closed, uncached).split() == ["599", "600", *["True"] * 3] * 3
            )


def test_cached_models_start_without_a_request(fast_model, articles, tmp_path):
    with Index.create(fast_model, tmp_path) as index:
        index.add(articles.values(), articles.keys())
    code = """
events = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and events.append(event))
print(Index.open(sys.argv[1]).search("can I get my money back?")[0].id, events)
"""
    assert run_python(code, tmp_path) == "returns []\n"


def test_open_or_create_makes_an_index_once_and_then_holds_it_to_its_model(tmp_path):
    model = CinceModel.fit(["some words"], "keywords")
    with Index.open_or_create(tmp_path, model=model) as index:
        index.add(["a text"])
    for choice in ({}, {"model": model}, {"encoders": "keywords"}):
        with Index.open_or_create(tmp_path, **choice) as index:
            assert (len(index), index.info().fingerprint) == (1, model.fingerprint)
    with pytest.raises(EncoderError):
        Index.open_or_create(tmp_path, model=CinceModel.fit(["other texts", "and more"], "keywords"))
    with pytest.raises(InputError, match="only one"):
        Index.open_or_create(tmp_path, "keywords", model=model)
