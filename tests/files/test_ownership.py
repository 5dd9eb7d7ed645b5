"""A sync changes only the records and keys that it wrote, and only under the sources that are named."""

import os
import shutil
from pathlib import Path

import pytest
from files.project import counts, new_index, texts, write

from cince_index import InputError
from cince_index.ingest import catalogue, reading


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("docs/a.md", "# Cats\n\nThey purr.\n\n# Dogs\n\nThey bark.")
    write("docs/faq.csv", "id,text,year\nfood,Cats eat fish,2020\n")


def metadata_of(index, id):
    return index.get([id])[0].metadata


def test_records_of_others_stay_although_they_look_like_ours(tmp_path):
    index = new_index("docs")
    look_alikes = [{"source": str(tmp_path / "docs/faq.csv"), "line": 2}, {"source": "a.md", "passage": 3}]
    index.add(["Loaded", "Copied", "Rewritten"], ["x", "a.md#3", "a.md#2"], [*look_alikes, {}])
    Path("docs/faq.csv").unlink()
    Path("docs/a.md").unlink()
    write("docs/b.txt", "Hens")
    index.sync("docs", prune=True)
    assert texts(index) == {"x": "Loaded", "a.md#3": "Copied", "a.md#2": "Rewritten", "b.txt#1": "Hens"}


def test_only_the_named_sources_are_pruned():
    write("notes/b.txt", "Hens")
    index = new_index(["docs", "notes"])
    shutil.rmtree("notes")
    report = index.sync("docs", prune=True)
    assert (counts(report), report.missing, report.failed) == ((0, 3, 0), [], {})
    with pytest.raises(InputError, match="no file or folder notes"):
        index.sync("notes", prune=True)
    assert index.sync("notes", prune=True, allow_empty=True).removed == 1


@pytest.mark.parametrize("source", ["docs", "docs/share"])
def test_a_drive_that_is_not_mounted_keeps_its_records(monkeypatch, source):
    write("docs/share/b.txt", "Hens")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: path.endswith("share"))
        index = new_index("docs")
    Path("docs/share/b.txt").unlink()
    report = index.sync(source, prune=True)
    assert len(index) == 4
    assert "--allow-empty" in report.failed[Path("docs/share").resolve()]
    assert index.sync(source, prune=True, allow_empty=True).removed == 1


def test_a_folder_that_cannot_be_listed_keeps_its_records(monkeypatch):
    def scandir(folder):
        if folder.endswith("sub"):
            raise PermissionError(13, "Permission denied", folder)
        return real_scandir(folder)

    write("docs/sub/b.txt", "Hens")
    index = new_index("docs")
    real_scandir = os.scandir
    monkeypatch.setattr(os, "scandir", scandir)
    report = index.sync("docs", prune=True, allow_empty=True)
    assert (report.removed, report.failed) == (0, {Path("docs/sub").resolve(): "Permission denied."})


def test_a_file_that_was_named_itself_is_not_pruned_with_its_folder():
    write("docs/LICENSE", "Free to use")
    index = new_index(["docs", "docs/LICENSE"])
    assert index.sync("docs", prune=True).removed == 0
    Path("docs/LICENSE").unlink()
    assert index.sync("docs", prune=True).removed == 1


def test_a_renamed_text_column_fails_until_the_user_chooses():
    index = new_index("docs")
    write("docs/faq.csv", "id,txt,year\nfood,Fish,2020\n")
    for _ in range(2):
        assert "text column 'text'" in index.sync("docs", prune=True).failed[Path("docs/faq.csv").resolve()]
    assert texts(index)["food"] == "Cats eat fish"
    assert not index.sync("docs", text="txt").failed
    assert texts(index)["food"] == "Fish"


def test_tags_stay_with_a_row_s_id_and_follow_a_passage_s_text():
    index = new_index("docs")
    for id in ("food", "a.md#1", "a.md#2"):
        index.update([id], metadata={"tag": id})
    assert counts(index.sync("docs")) == (0, 3, 0)
    write("docs/faq.csv", "id,text,year\nnew,Cats eat fish,\nfood,Cats eat mice,\n")
    write("docs/a.md", "# Cows\n\nThey moo.\n\n# Dogs\n\nThey growl.\n\n# Cats\n\nThey purr.")
    index.sync("docs")
    tags = {record.id: record.metadata.get("tag") for record in index}
    assert tags == {"new": None, "food": "food", "a.md#1": None, "a.md#2": "a.md#2", "a.md#3": "a.md#1"}
    assert "year" not in metadata_of(index, "food")


def test_what_was_deleted_or_changed_by_hand_comes_back():
    index = new_index("docs")
    before = list(index)
    index.delete(["a.md#1"])
    index.update(["food"], metadata={"year": 1999})
    assert counts(index.sync("docs")) == (2, 1, 0)
    assert list(index) == before


def test_given_metadata_overrules_the_file_and_stays_until_other_is_given():
    index = new_index("docs", metadata={"year": 2024, "team": "a"})
    write("docs/faq.csv", "id,text,year\nfood,Cats eat mice,2020\n")
    index.sync("docs")
    place = {"source": "faq.csv", "line": 2}
    assert metadata_of(index, "food") == place | {"year": 2024, "column_year": 2020, "team": "a"}
    index.sync("docs", metadata={})
    assert metadata_of(index, "food") == place | {"year": 2020}
    with pytest.raises(InputError, match="sets the key 'source' itself"):
        index.sync("docs", metadata={"source": "web"})


def test_a_freed_id_goes_to_the_row_that_was_waiting_for_it():
    write("docs/more.csv", "id,text\nfood,Dogs eat meat\n")
    index = new_index("docs")
    assert texts(index)["more.csv#1"] == "Dogs eat meat"
    Path("docs/faq.csv").unlink()
    index.sync("docs", prune=True)
    assert list(index) == list(new_index("docs"))


def test_a_dry_run_reports_what_the_real_one_does_and_changes_nothing():
    assert counts(new_index("docs", "index", dry_run=True).last_sync) == (3, 0, 0)
    assert not Path("index").exists()
    index = new_index("docs", "index")
    write("docs/a.md", "# Cats\n\nThey purr.\n\n# Dogs\n\nThey growl.")
    write("docs/b.txt", "Hens")
    Path("docs/faq.csv").unlink()
    before = list(index)
    foreseen = index.sync("docs", prune=True, dry_run=True)
    assert list(index) == before
    assert index.sync("docs", prune=True) == foreseen
    assert counts(foreseen) == (2, 1, 1)


@pytest.mark.parametrize("tick", [0, 10**12], ids=["by times", "by hash"])
def test_only_changed_files_are_parsed(monkeypatch, tick):
    def read(path, choices):
        parsed.append(path.name)
        return real_read(path, choices)

    monkeypatch.setattr(catalogue, "_TICK_NANOSECONDS", tick)
    index = new_index("docs")
    parsed = []
    real_read = reading.read
    monkeypatch.setattr(reading, "read", read)
    os.utime("docs/a.md")
    assert counts(index.sync("docs")) == (0, 3, 0)
    times = Path("docs/faq.csv").stat()
    write("docs/faq.csv", "id,text,year\nfood,Cats eat mice,2020\n")
    os.utime("docs/faq.csv", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert counts(index.sync("docs")) == (1, 2, 0)
    assert parsed == ["faq.csv"]


def test_the_passage_size_holds_and_is_remembered():
    write("docs/b.txt", "The cat sleeps. " * 80)
    index = new_index("docs", passage_size=300)
    write("docs/b.txt", "The dog sleeps. " * 80)
    index.sync("docs")
    assert 100 < max(map(len, texts(index).values())) <= 300
    with pytest.raises(InputError, match="from 200 to 100,000"):
        index.sync("docs", passage_size=50)
