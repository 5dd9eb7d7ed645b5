"""A sync changes only the records and keys that it wrote, and only under the sources that are named."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from files.project import counts, new_index, texts, write

from cince_index import InputError
from cince_index.ingest import catalogue, reading, sync
from cince_index.store import writes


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


def tags_by_text(index):
    return [(record.text, record.metadata.get("tag")) for record in index]


def test_a_row_does_not_get_the_tags_of_the_one_whose_id_it_takes():
    write("two/a.csv", "id,text\n1,Ours\n")
    write("two/b.csv", "id,text\n1,Theirs\n")
    index = new_index("two")
    for name in "ab":
        index.update(filter={"source": f"{name}.csv"}, metadata={"tag": name})
    write("two/a.csv", "id,text\n")
    index.sync("two")
    assert tags_by_text(index) == [("Theirs", "b")]


def test_rows_with_one_text_keep_their_own_tags():
    write("t.csv", "text,day\nReset it,1\nReset it,2\n")
    index = new_index("t.csv")
    for day in (1, 2):
        index.update(filter={"day": day}, metadata={"tag": day})
    write("t.csv", "text,day\nReset it,3\nReset it,2\nReset it,1\n")
    index.sync("t.csv")
    assert [record.metadata.get("tag") for record in index] == [None, 2, 1]


def test_a_tag_follows_a_text_that_was_edited_and_moved_and_stays_where_one_was_replaced():
    write("t.txt", "We open at nine each day")
    index = new_index("t.txt", lines=True)
    index.update(["t.txt#1"], metadata={"tag": "public"})
    write("t.txt", "The key is under the mat\nWe open at nine each weekday")
    index.sync("t.txt")
    assert [tag for _, tag in tags_by_text(index)] == [None, "public"]
    write("t.txt", "The key is under the mat\nClosed for good")
    index.sync("t.txt")
    assert [tag for _, tag in tags_by_text(index)] == [None, "public"]


@pytest.mark.parametrize(
    ("name", "before", "after", "tags"),
    [
        ("t.csv", "text,who\nReset,a\nReset,b", "text,who,state\nReset,b,done", [None]),
        ("t.csv", "text\nSent it to Al\nSent it to Bo", "text\nSent it to Bo\nSent it to Cy", [2, None]),
        (
            "t.md",
            "# A long title for it all\n## Invite\nAsk us.\n## Leave\nJust go.",
            "# A long title for it all\n## Leave\nJust go.\n## Safe\nIts code is 4.",
            [2, None],
        ),
        ("t.md", "# A\nOld words\n# B\nMore", "# New\nText\n# A\nAll rewritten\n# B\nThis too", [None, 1, 2]),
        (
            "t.txt",
            "猫は毎日魚を食べる\n犬は夜に吠える",
            "新しい行\n猫は毎日肉を食べる\n犬は朝に吠える",
            [None, 1, 2],
        ),
    ],
    ids=["equal texts", "a template", "long headings", "same headings", "no spaces"],
)
def test_a_tag_goes_to_no_other_record_than_its_own(name, before, after, tags):
    write(name, before)
    index = new_index(name, lines=name == "t.txt")
    for number in (1, 2):
        index.update([f"{name}#{number}"], metadata={"tag": number})
    write(name, after)
    index.sync(name)
    assert [tag for _, tag in tags_by_text(index)] == tags


def test_joined_records_keep_only_the_tags_that_they_shared():
    write("t.txt", "We open at nine each day\nThe key is under the mat")
    index = new_index("t.txt", lines=True)
    index.update(["t.txt#1"], metadata={"tag": "public", "team": "a"})
    index.update(["t.txt#2"], metadata={"team": "a"})
    index.sync("t.txt", lines=False)
    assert (index.facets("tag"), index.facets("team")) == ({}, {"a": 1})


def test_an_interrupted_sync_loses_no_tag(monkeypatch):
    def add_once(*arguments, **options):
        add(*arguments, **options)
        raise KeyboardInterrupt

    write("t.txt", "One\nTwo")
    index = new_index("t.txt", lines=True)
    index.update(["t.txt#1"], metadata={"tag": 1})
    write("t.txt", "Zero\nOne\nTwo")
    add = writes.add
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sync, "_RECORDS_PER_WRITE", 1)
        patch.setattr(writes, "add", add_once)
        index.sync("t.txt")
    index.sync("t.txt")
    assert tags_by_text(index) == [("Zero", None), ("One", 1), ("Two", None)]


def test_a_cell_that_a_tag_hides_is_kept_beside_it():
    index = new_index("docs")
    index.update(["food"], metadata={"price": 1})
    write("docs/faq.csv", "id,text,price\nfood,Cats eat fish,99\n")
    index.sync("docs")
    assert (metadata_of(index, "food")["price"], metadata_of(index, "food")["column_price"]) == (1, 99)


@pytest.mark.parametrize(("header", "role"), [("id,txt,description", "text"), ("key,text,year", "id")])
def test_no_other_column_silently_takes_a_renamed_one_s_place(header, role):
    index = new_index("docs")
    write("docs/faq.csv", f"{header}\nfood,Fish,2020\n")
    [cause] = index.sync("docs").failed.values()
    assert f"no longer has its {role} column" in cause
    assert texts(index)["food"] == "Cats eat fish"


@pytest.mark.parametrize("is_first", [True, False])
def test_a_part_that_was_once_named_can_be_excluded(is_first):
    write("docs/drafts/b.txt", "Hens")
    index = new_index("docs/drafts" if is_first else "docs")
    index.sync("docs/drafts")
    assert index.sync("docs", exclude="drafts/", prune=True).removed == 1


def test_two_first_runs_take_turns():
    with ThreadPoolExecutor() as pool:
        indexes = list(pool.map(lambda _: new_index("docs", "index"), range(2)))
    assert sorted(counts(index.last_sync) for index in indexes) == [(0, 3, 0), (3, 0, 0)]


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
    write("docs/faq.csv", "text\n" + "A long row. " * 200)
    index.sync("docs", passage_size=1600, id="")
    assert max(map(len, texts(index).values())) <= 1600
    with pytest.raises(InputError, match="from 200 to 100,000"):
        index.sync("docs", passage_size=50)
