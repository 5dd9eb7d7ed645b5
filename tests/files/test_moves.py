"""Records are named within their source, and follow it wherever it goes."""

import shutil
from pathlib import Path

import pytest
from files.project import counts, new_index, texts, write

from cince_index import Index

STORED = {"a.txt#1": "Cats", "sub/b.txt#1": "Dogs", "sub/c.txt#1": "Hens", "faq.txt#1": "Why?"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for id, text in STORED.items():
        name = id.removesuffix("#1")
        write(f"one/{name}" if name == "faq.txt" else f"one/docs/{name}", text)


def test_no_record_shows_the_machine_s_paths(tmp_path):
    index = new_index([tmp_path / "one/docs", tmp_path / "one/faq.txt"])
    assert texts(index) == STORED
    assert set(index.facets("source")) == {"a.txt", "sub/b.txt", "sub/c.txt", "faq.txt"}


@pytest.mark.parametrize("relocate", [shutil.copytree, shutil.move])
@pytest.mark.parametrize("sources", [["docs", "faq.txt"], ["."]])
def test_a_project_that_went_with_its_index_updates_in_place(relocate, sources):
    with new_index([Path("one", source) for source in sources], "one/index") as index:
        ids = set(texts(index))
    relocate("one", "deep/two")
    for name in ("docs/a.txt", "docs/sub/b.txt", "docs/sub/c.txt"):
        write(f"deep/two/{name}", "Cows")
    with Index.open("deep/two/index") as index:
        for source in sources:
            index.sync(Path("deep/two", source), prune=True)
        assert set(texts(index)) == ids
        assert sorted(texts(index).values()) == ["Cows", "Cows", "Cows", "Why?"]


def test_an_index_that_went_alone_still_knows_its_files():
    new_index(["one/docs", "one/faq.txt"]).save("far/away/index")
    with Index.open("far/away/index") as index:
        assert counts(index.sync(["one/docs", "one/faq.txt"])) == (0, 4, 0)


def test_sources_that_went_without_the_index_are_known_by_their_files():
    index = new_index(["one/docs", "one/faq.txt"])
    shutil.move("one/docs", "manual")
    shutil.move("one/faq.txt", "faq.txt")
    write("manual/a.txt", "Cows")
    assert counts(index.sync(["manual", "faq.txt"])) == (1, 3, 0)
    assert texts(index) == STORED | {"a.txt#1": "Cows"}


@pytest.mark.parametrize("sources", [["new"], ["new/docs/sub", "new/docs"]])
def test_a_moved_folder_is_found_within_a_source_and_by_a_part_of_it(sources):
    index = new_index("one/docs")
    shutil.move("one/docs", "new/docs")
    for source in sources:
        index.sync(source)
    assert texts(index) == texts(new_index(sources[-1]))


@pytest.mark.parametrize(("relocate", "metadata"), [(shutil.move, None), (shutil.copytree, {"tenant": "b"})])
def test_an_index_in_another_project_takes_that_one_s_folder_for_a_new_source(relocate, metadata):
    new_index("one/docs", "one/index", metadata={"tenant": "a"}).close()
    write("two/docs/a.txt", "Cows")
    relocate("one/index", "two/index")
    with Index.open("two/index") as index:
        index.sync("two/docs", metadata=metadata, prune=True)
        assert (len(index), index.count({"tenant": "a"})) == (4, 3)


def test_a_file_that_moves_to_another_tenant_leaves_its_metadata_behind():
    write("two/z.txt", "Cows")
    index = new_index("one/docs", metadata={"tenant": "a"})
    index.sync("two", metadata={"tenant": "b"})
    shutil.move("one/docs/a.txt", "two")
    index.sync(["one/docs", "two"], prune=True)
    assert (len(index), index.facets("tenant")) == (4, {"a": 2, "b": 1})


def test_a_copied_project_may_get_other_metadata():
    new_index("one/docs", "one/index", metadata={"version": 1}).close()
    shutil.copytree("one", "two")
    Path("two/docs/a.txt").rename("two/docs/z.txt")
    with Index.open("two/index") as index:
        index.sync("two/docs", metadata={"version": 2})
        assert index.facets("version") == {2: 3}


def test_a_folder_with_some_of_a_lost_one_s_files_does_not_get_its_metadata():
    index = new_index("one/docs", metadata={"tenant": "a"})
    shutil.move("one/docs", "upload")
    write("upload/a.txt", "Another's plan")
    index.sync("upload")
    assert (len(index), index.facets("tenant")) == (6, {"a": 3})


def test_of_two_equal_lost_files_the_one_in_that_folder_was_renamed():
    write("one/docs/sub/b.txt", "Cats")
    index = new_index("one/docs")
    index.update(["a.txt#1"], metadata={"tag": 1})
    Path("one/docs/a.txt").unlink()
    Path("one/docs/sub/b.txt").rename("one/docs/sub/z.txt")
    index.sync("one/docs", prune=True)
    assert (len(index), index.facets("tag")) == (2, {})


def test_a_link_may_be_pointed_at_a_new_version():
    Path("current").symlink_to("one/docs")
    index = new_index("current")
    assert counts(index.sync("one/docs")) == (0, 3, 0)
    index.sync("current")
    write("two/a.txt", "Cows")
    Path("current").unlink()
    Path("current").symlink_to("two")
    index.sync("current", prune=True)
    assert texts(index) == {"a.txt#1": "Cows"}


def test_another_source_with_the_same_names_replaces_nothing():
    index = new_index("one/docs")
    shutil.copytree("one/docs", "two/docs")
    write("three/docs/a.txt", "Cows")
    index.sync("two/docs", prune=True)
    shutil.rmtree("one")
    index.sync("three/docs", prune=True)
    assert len(index) == 7
    found = texts(index)
    assert [found[id] for id in ("a.txt#1", "docs/a.txt#1", "three/docs/a.txt#1")] == ["Cats", "Cats", "Cows"]


def test_a_tenant_s_equal_files_do_not_take_another_s_records():
    index = new_index("one/docs", metadata={"tenant": "a"})
    shutil.move("one/docs", "upload")
    index.sync("upload", metadata={"tenant": "b"}, prune=True)
    assert index.facets("tenant") == {"a": 3, "b": 3}


def test_a_part_of_a_source_keeps_its_names_and_a_wider_source_renames():
    index = new_index("one/docs")
    index.update(["sub/b.txt#1"], metadata={"tag": 1})
    write("one/docs/sub/d.txt", "Pigs")
    assert counts(index.sync("one/docs/sub", prune=True)) == (1, 2, 0)
    assert texts(index)["sub/d.txt#1"] == "Pigs"
    index.sync("one")
    assert texts(index) == texts(new_index("one"))
    assert [record.id for record in index.page(filter={"tag": 1})] == ["docs/sub/b.txt#1"]


def test_a_renamed_file_takes_its_records_and_tags_along():
    index = new_index("one/docs")
    index.update(["a.txt#1"], metadata={"tag": 1})
    Path("one/docs/a.txt").rename("one/docs/sub/z.txt")
    assert not index.sync("one/docs").missing
    assert len(index) == 3
    assert [record.id for record in index.page(filter={"tag": 1})] == ["sub/z.txt#1"]
