"""Whatever happens to a project, a complete sync leaves what a fresh one would, and no one else's records."""

import json
import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from files.project import new_index, write
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from cince_index import Index
from cince_index.ingest import sync
from cince_index.store.tables import Tables

STEMS = st.sampled_from(["a", "b", "sub/a", "sub/c", "sub/deep/d"])
SUFFIXES = st.sampled_from([".md", ".csv", ".jsonl"])
WORDS = st.lists(st.sampled_from(["cats", "dogs", "hens", "cows", "pigs"]), max_size=4)
PICKS = st.integers(0, 100)


def content(suffix, words):
    if suffix == ".md":
        return "\n\n".join(f"# {word}\n\nAll about {word}." for word in words)
    if suffix == ".csv":
        return "text,letters\n" + "".join(f"Some {word},{len(word)}\n" for word in words)
    return "\n".join(json.dumps({"id": word, "text": f"{word} of {len(words)}"}) for word in words)


def comparable(records):
    """Of two rows with one id, the first to come keeps it. So give each the id that it asks for."""
    rows = []
    for record in records:
        metadata = {key: value for key, value in record.metadata.items() if key != "tag"}
        id = metadata.pop("id", record.id).rstrip("+")
        rows.append(json.dumps([id, record.text, metadata], sort_keys=True))
    return sorted(rows)


class Project(RuleBasedStateMachine):
    @initialize()
    def begin(self):
        self.scratch = Path(tempfile.mkdtemp())
        self.numbers = count()
        self.folder = self.scratch / "project"
        self.own = {}
        write(self.docs / "anchor.txt", "This file always stays.")
        self.index = new_index(self.docs, self.folder / "index")
        self.index.update(["anchor.txt#1"], metadata={"tag": "kept"})

    def teardown(self):
        if hasattr(self, "index"):
            self.sync_and_compare()
            self.index.close()
            shutil.rmtree(self.scratch)

    @property
    def docs(self):
        return self.folder / "docs"

    def files(self):
        return sorted(path for path in self.docs.rglob("*") if path.suffix in (".md", ".csv", ".jsonl"))

    def pick(self, number):
        return self.files()[number % len(self.files())]

    @rule(stem=STEMS, suffix=SUFFIXES, words=WORDS)
    def edit(self, stem, suffix, words):
        write(self.docs / f"{stem}{suffix}", content(suffix, words))

    @precondition(files)
    @rule(number=PICKS, stem=STEMS, keep=st.booleans())
    def copy_or_rename(self, number, stem, keep):
        file = self.pick(number)
        text = file.read_text()
        if not keep:
            file.unlink()
        write(self.docs / f"{stem}{file.suffix}", text)

    @precondition(files)
    @rule(number=PICKS)
    def delete(self, number):
        self.pick(number).unlink()

    @precondition(files)
    @rule(number=PICKS)
    def hide_or_show(self, number):
        file = self.pick(number)
        file.rename(file.with_name(file.name[1:] if file.name.startswith(".") else f".{file.name}"))

    @rule(pattern=st.sampled_from(["", "sub/", "*.csv", "a.*"]))
    def ignore(self, pattern):
        write(self.docs / ".gitignore", pattern)

    @rule(relocate=st.sampled_from([shutil.move, shutil.copytree]))
    def move_the_project(self, relocate):
        self.index.close()
        self.folder = Path(relocate(self.folder, self.scratch / f"project {next(self.numbers)}"))
        self.index = Index.open(self.folder / "index")

    @rule(id=st.sampled_from(["own", "cats", "a.md#1", "a.csv#2"]), is_absolute=st.booleans())
    def add_from_python(self, id, is_absolute):
        source = str(self.docs / "a.csv") if is_absolute else "a.csv"
        self.index.add([f"Own text {next(self.numbers)}"], [id], [{"source": source, "line": 2}])
        [self.own[id]] = self.index.get([id])

    @rule(steps=st.integers(0, 3), method=st.sampled_from(["upsert", "delete"]))
    def interrupt_a_sync(self, steps, method):
        def interrupted(*arguments):
            result = original(*arguments)
            if next(calls) == steps:
                raise KeyboardInterrupt
            return result

        calls = count()
        original = getattr(Tables, method)
        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(sync, "_RECORDS_PER_WRITE", 1)
            patch.setattr(Tables, method, interrupted)
            self.index.sync(self.docs, prune=True)

    @rule()
    def sync_without_pruning(self):
        self.index.sync(self.docs)

    @rule()
    def sync_and_compare(self):
        assert not self.index.sync(self.docs, prune=True).failed
        records = list(self.index)
        assert {record.id: record for record in records if record.id in self.own} == self.own
        synced = [record for record in records if record.id not in self.own]
        with new_index(self.docs) as fresh:
            assert comparable(synced) == comparable(fresh)
            assert {record.id for record in fresh if "#" not in record.id} <= {one.id for one in records}
        assert self.index.facets("tag") == {"kept": 1}
        again = self.index.sync(self.docs, prune=True)
        assert (again.written, again.unchanged, again.removed) == (0, len(synced), 0)


TestProject = Project.TestCase
TestProject.settings = settings(max_examples=30, stateful_step_count=25)
