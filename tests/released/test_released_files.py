"""The first sync of a format 1 index moves its records to relative ids, with no double and no loss."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from released.make_files_index import FILES, LOADED, PROJECT, write_files

from cince_index import Index
from cince_index.store.tables import Tables

FIXTURE = Path(__file__).parent / "0.1.0/files-index"


def pretend_it_was_made_in(project, index_folder):
    """Format 1 has no checksums, so its paths can simply be replaced."""
    paths = (str(PROJECT), str(project))
    with closing(sqlite3.connect(index_folder / "index.sqlite")) as connection, connection:
        connection.execute("UPDATE records SET id = CAST(replace(id, ?, ?) AS BLOB)", paths)
        connection.execute("UPDATE records SET metadata = replace(metadata, ?, ?)", paths)
        connection.execute(
            "UPDATE fields SET value = CAST(replace(value, ?, ?) AS BLOB) WHERE kind = 1", paths
        )


@pytest.fixture(params=["in place", "moved", "copied"])
def index(request, tmp_path, monkeypatch):
    project = tmp_path / "project"
    write_files(project)
    shutil.copytree(FIXTURE, project / "index")
    if request.param == "in place":
        pretend_it_was_made_in(project, project / "index")
    if request.param == "copied":
        write_files(tmp_path / "original")
        pretend_it_was_made_in(tmp_path / "original", project / "index")
    monkeypatch.chdir(project)
    with Index.open("index") as index:
        yield index


def assert_like_a_fresh_index(index):
    fresh = Index.from_files("docs", encoders="keywords")
    fresh.sync("questions.txt", lines=True)
    fresh.update(["pets.md#2", "food"], metadata={"tag": "kept"})
    assert [record for record in index if record.id not in LOADED] == list(fresh)
    assert [record.text for record in index.get(list(LOADED))] == ["Loaded", "Also loaded"]


def test_the_first_sync_moves_every_record(index):
    before = list(index)
    foreseen = index.sync(["docs", "questions.txt"], dry_run=True)
    assert list(index) == before
    assert index.sync(["docs", "questions.txt"]) == foreseen
    assert_like_a_fresh_index(index)


def test_the_sources_may_come_one_by_one_and_edited(index):
    index.add(["Any write migrates the format."], ["later"])
    index.delete(["later"])
    Path("docs/sub/plain.csv").unlink()
    Path("docs/sub/faq.csv").write_text(FILES["docs/sub/faq.csv"].replace("play,Dogs fetch,3\n", ""), "utf-8")
    index.sync("docs", prune=True)
    assert index.count({"read_with": {"$exists": True}}) == 2
    index.sync("questions.txt", prune=True)
    assert_like_a_fresh_index(index)


def test_an_interrupted_first_sync_is_finished_by_the_next(index, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Tables, "delete", interrupt)
        index.sync(["docs", "questions.txt"])
    index.sync(["docs", "questions.txt"])
    assert_like_a_fresh_index(index)


def test_another_folder_with_a_like_file_takes_no_record(index):
    Path("other").mkdir()
    Path("other/pets.md").write_text(FILES["docs/pets.md"])
    before = list(index)
    index.sync("other", prune=True)
    assert [record for record in index if record.metadata["source"] != "pets.md"] == before


def test_tags_go_by_the_text_when_the_numbers_shift(index):
    Path("docs/pets.md").write_text("# Hens\n\nThey lay eggs.\n\n" + FILES["docs/pets.md"])
    index.sync("docs")
    assert [record.id for record in index.page(filter={"tag": "kept"})] == ["food", "pets.md#3"]


def test_a_record_with_a_row_s_metadata_stays(index):
    index.add(["My summary"], ["summary"], [index.get(["sleep"])[0].metadata])
    index.sync("docs", prune=True)
    assert [record.metadata["source"] for record in index.get(["sleep"])] == ["sub/faq.csv"]
    assert index.get(["summary"])
