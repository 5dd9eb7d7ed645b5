"""What .gitignore files and `exclude` leave out."""

from pathlib import Path

import pytest
from files.project import new_index, write

from cince_index import InputError

NAMES = ["a.md", "b.txt", "node_modules/c.md", "sub/b.txt", "sub/keep.txt", "sub/a.md"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        write(f"repo/docs/{name}", f"Text of {name}")


def names(sources="repo/docs", **options):
    return set(new_index(sources, **options).facets("source"))


def test_the_nearest_gitignore_decides():
    write("repo/docs/.gitignore", "\ufeffnode_modules/\r\n*.txt\r\n/a.md\r\n[z-a]\r\nbad\\")
    write("repo/docs/sub/.gitignore", "!keep.txt")
    assert names() == {"sub/keep.txt", "sub/a.md"}


def test_gitignores_above_the_source_count_only_within_a_repository():
    write(".gitignore", "*.md")
    write("repo/.gitignore", "node_modules\ndocs/sub")
    assert names() == set(NAMES)
    Path("repo/.git").mkdir()
    assert names() == {"a.md", "b.txt"}
    assert names("repo/docs/sub") == {"a.md", "b.txt", "keep.txt"}


@pytest.mark.parametrize("pattern", ["docs/", "/docs/*"])
def test_naming_an_ignored_folder_sets_aside_only_its_own_pattern(pattern):
    Path("repo/.git").mkdir()
    write("repo/.gitignore", f"{pattern}\nnode_modules\n*.txt")
    assert names() == {"a.md", "sub/a.md"}


@pytest.mark.parametrize("options", [{"exclude": "[z-a]"}, {"encoding": 5}, {"encoding": "rot13"}])
def test_a_bad_option_is_refused(options):
    with pytest.raises(InputError, match=r"malformed|must be a string|no encoding"):
        names(**options)


def test_exclude_leaves_out_and_can_take_back_in():
    write("repo/docs/.gitignore", "*.md")
    assert names(exclude=["sub/", "!/a.md"]) == {"a.md", "b.txt"}
    assert names(["repo/docs/a.md", "repo/docs/b.txt"], exclude="*.txt") == {"a.md"}


def test_a_pattern_that_excludes_nothing_is_named():
    notes = new_index("repo/docs", exclude=["docs/sub", "*.txt"]).last_sync.notes
    assert [note.split()[0] for note in notes if "excludes nothing" in note] == ["'docs/sub'"]


def test_a_source_that_is_all_left_out_says_why():
    write("repo/docs/.gitignore", "*")
    with pytest.raises(InputError, match=r"that \.gitignore or --exclude names"):
        names()


def test_newly_excluded_files_go_with_prune():
    index = new_index("repo/docs")
    assert len(index.sync("repo/docs", exclude="*.md").missing) == 3
    assert index.sync("repo/docs", exclude="*.md", prune=True).removed == 3


def test_a_file_is_read_once_whatever_links_lead_to_it():
    Path("repo/docs/0.md").symlink_to("a.md")
    Path("repo/docs/loop").symlink_to(".")
    assert names() == set(NAMES)
