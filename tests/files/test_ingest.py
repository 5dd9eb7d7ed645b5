"""The commands. Most tests use keywords alone, which load no model."""

import sys
from pathlib import Path

import pytest
from files.project import write

from cince_index import CinceModel, Index, TransformerEncoder
from cince_index.cli.app import main
from cince_index.store import refit

KEYWORDS = ["--encoders", "keywords"]


@pytest.fixture
def cince(tmp_path, monkeypatch, capsys):
    """Runs the program in tmp_path, and gives its exit status and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cince", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, capsys.readouterr().err

    return run


def stored(folder="idx"):
    with Index.open(folder) as index:
        return {record.id: record.text for record in index}


def test_a_second_run_encodes_only_the_changed_text(cince, monkeypatch):
    write("docs/pets.md", "# Cats\n\nThey purr.\n\n# Dogs\n\nThey bark.\n\n# Hens\n\nThey cluck.")
    write("docs/tax.txt", "Returns are due in April.")
    assert cince("index", "idx", "docs", "--encoders", "fast")[0] == 0
    write("docs/pets.md", "# Cows\n\nThey give milk.\n\n# Cats\n\nThey purr.")
    Path("docs/tax.txt").rename("docs/money.txt")
    encoded, encode = [], TransformerEncoder.encode_documents
    monkeypatch.setattr(
        TransformerEncoder,
        "encode_documents",
        lambda self, texts: encoded.extend(texts) or encode(self, texts),
    )
    assert cince("index", "idx", "docs", "--prune")[0] == 0
    assert encoded == ["Cows\n\nThey give milk."]
    with Index.open("idx") as index:
        assert len(index) == 3
        [hit] = index.search("Which animal is kept for dairy?", k=1)
    assert hit.metadata == {
        "source": "pets.md",
        "headings": ["Cows"],
        "line": 1,
        "passage": 1,
    }


def test_the_working_directory_plays_no_part(cince, monkeypatch):
    write("docs/a.txt", "Cats purr.")
    cince("index", "idx", "docs", "docs/a.txt", *KEYWORDS)
    monkeypatch.chdir("docs")
    assert "0 new or changed, 1 unchanged, 0 removed" in cince("index", "../idx", ".")[1]


def test_each_file_keeps_its_options_until_others_are_given(cince):
    write("docs/a.csv", "key,id,text,note\nk,1,Cats,They purr\n")
    write("docs/b.txt", "Why?\nHow?")
    write("docs/c.txt", "One\ntext")
    Path("docs/d.txt").write_bytes("Да".encode("cp1251"))
    cince("index", "idx", "docs/a.csv", "docs/b.txt", "--text", "note", "--id", "key", "--lines", *KEYWORDS)
    cince("index", "idx", "docs/d.txt", "--encoding", "cp1251")
    assert "1 new or changed, 4 unchanged, 0 removed" in cince("index", "idx", "docs")[1]
    others = {"c.txt#1": "One\ntext", "d.txt#1": "Да"}
    assert stored() == {"k": "They purr", "b.txt#1": "Why?", "b.txt#2": "How?", **others}
    cince("index", "idx", "docs", "--no-lines", "--text", "")
    assert stored() == {"k": "Cats", "b.txt#1": "Why?\nHow?", **others}


def test_a_moved_file_keeps_its_options_and_a_new_one_does_not_get_them(cince):
    write("old/a.txt", "Why?\nHow?")
    cince("index", "idx", "old", "--lines", *KEYWORDS)
    Path("old/a.txt").unlink()
    write("new/b.txt", "Why?\nHow?\nWho?")
    write("new/c.txt", "One\ntext")
    cince("index", "idx", "new", "old", "--prune", "--allow-empty")
    assert list(stored().values()) == ["Why?", "How?", "Who?", "One\ntext"]


def test_hidden_things_and_the_index_are_left_out_and_other_types_counted(cince):
    for name in ["a.txt", ".git/b.txt", ".c.txt", "~$d.docx", "idx/e.txt", "f.png", "g.png"]:
        write(name, "Hello")
    status, messages = cince("index", "idx", ".", *KEYWORDS)
    assert (status, list(stored())) == (0, ["a.txt#1"])
    assert "2 file(s) of other types: 2 .png" in messages


def test_an_unreadable_file_is_named_keeps_its_records_and_stops_no_other(cince):
    write("docs/a.jsonl", '{"id": "a", "text": "Cats"}')
    cince("index", "idx", "docs", *KEYWORDS)
    write("docs/a.jsonl", '{"id": "b", "text": "Dogs"}\n{"id"')
    write("docs/b.csv", f"id,text\n{'9' * 9000},An id that no index takes\n")
    write("docs/c.txt", "Hens")
    status, messages = cince("index", "idx", "docs", "--prune")
    assert (status, stored()) == (1, {"a": "Cats", "c.txt#1": "Hens"})
    assert "Can't read docs/a.jsonl: line 2: not JSON" in messages
    assert "Can't read docs/b.csv: Bad id" in messages


def test_only_records_of_gone_files_are_pruned_and_only_on_request(cince):
    write("docs/a.txt", "Cats")
    write("docs/b.txt", "Dogs")
    cince("index", "idx", "docs", *KEYWORDS)
    with Index.open("idx") as index:
        index.add(["Hens"], ["own"], [{"source": "/wiki/Hens", "page": 1}])
    Path("docs/a.txt").unlink()
    assert "--prune" in cince("index", "idx", "docs")[1]
    assert len(stored()) == 3
    cince("index", "idx", "docs", "--prune")
    assert stored() == {"b.txt#1": "Dogs", "own": "Hens"}


def test_rows_that_share_an_id_are_all_kept(cince):
    write("b.csv", "id,text\n007,Cats\n007,Dogs\n")
    write("a.csv", "id,text\n007,Hens\n,Cows\n")
    assert "'007', are already taken" in cince("index", "idx", "b.csv", *KEYWORDS)[1]
    expected = {"007": "Cats", "b.csv#2": "Dogs", "a.csv#1": "Hens", "a.csv#2": "Cows"}
    for sources in (["a.csv"], ["a.csv", "b.csv"], ["b.csv", "a.csv"]):
        assert cince("index", "idx", *sources)[0] == 0
        assert stored() == expected
    with Index.open("idx") as index:
        assert {record.text for record in index.page(filter={"id": "007"})} == {"Dogs", "Hens"}


def test_rows_can_vanish_and_move_between_files(cince):
    write("docs/a.csv", "id,text\n1,Cats\n2,Dogs\n")
    write("docs/b.csv", "id,text\n3,Hens\n")
    cince("index", "idx", "docs", *KEYWORDS)
    write("docs/a.csv", "id,text\n3,Brown hens\n")
    write("docs/b.csv", "id,text\n1,Cats\n")
    cince("index", "idx", "docs")
    assert stored() == {"1": "Cats", "3": "Brown hens"}
    Path("docs/b.csv").rename("docs/c.csv")
    cince("index", "idx", "docs")
    assert stored() == {"1": "Cats", "3": "Brown hens"}


def test_a_long_row_is_split_and_its_pieces_go_when_it_shrinks(cince):
    write("a.csv", f"id,text,year\nx,{'The cat sleeps. ' * 400},2020\n")
    cince("index", "idx", "a.csv", *KEYWORDS)
    with Index.open("idx") as index:
        assert len(index.page(filter={"document": "x", "year": 2020})) == len(index) > 2
        assert [record.metadata["passage"] for record in index.get(["x", "x#2"])] == [1, 2]
    write("a.csv", "id,text\nx,Short\n")
    cince("index", "idx", "a.csv")
    assert stored() == {"x": "Short"}


def test_an_interrupted_first_run_is_resumed_with_its_own_settings(cince, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    write("a.txt", "Cats\nDogs\nHens")
    with monkeypatch.context() as patch:
        patch.setattr(refit, "refit", interrupt)
        assert cince("index", "idx", "a.txt", "--lines", "--dim", "512", *KEYWORDS)[0] != 0
    assert Index.is_unfinished("idx")
    write("a.txt", "Cats\nCows")
    assert cince("index", "idx", "a.txt")[0] == 0
    assert not Index.is_unfinished("idx")
    with Index.open("idx") as index:
        assert ([one.text for one in index], index.model.dim) == (["Cats", "Cows"], 512)


def test_a_fitted_model_is_saved_and_an_index_keeps_it(cince):
    write("a.txt", "Cats\nDogs")
    write("b.txt", "Hens\nCows\nPigs\nGoats")
    assert cince("fit", "model", "a.txt", "--lines", *KEYWORDS)[0] == 0
    assert "--overwrite" in cince("fit", "model", "b.txt", *KEYWORDS)[1]
    for source in ("a.txt", "b.txt"):
        assert cince("index", "idx", source, "--lines", "--model", "model")[0] == 0
    with Index.open("idx") as index:
        assert (len(index), index.model.fingerprint) == (6, CinceModel.load("model").fingerprint)


@pytest.mark.parametrize("option", [["--dim", "512"], ["--encoders", "fast"], ["--model", "model"]])
def test_options_that_contradict_the_index_are_refused(cince, option):
    write("a.txt", "Cats")
    write("b.txt", "Dogs")
    cince("index", "idx", "a.txt", *KEYWORDS)
    cince("fit", "model", "b.txt", "--dim", "512", *KEYWORDS)
    status, messages = cince("index", "idx", "b.txt", *option)
    assert (status, messages.count("\n"), stored()) == (1, 1, {"a.txt#1": "Cats"})


@pytest.mark.parametrize("command", ["index", "fit"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.txt", "missing.txt"], "no file or folder missing.txt"),
        (["empty.txt"], "hold no text"),
        (["a.png"], ".png files can't be read"),
        (["a.txt", "--encoding", "klingon"], "no encoding"),
        (["a.txt", "--encoders", "./no-such-model"], "no-such-model"),
        (["a.txt", "--dim", "0", *KEYWORDS], "dim=0"),
    ],
)
def test_a_run_that_cannot_start_leaves_nothing_behind(cince, command, arguments, cause):
    for name, text in {"a.txt": "Cats", "empty.txt": " \n", "a.png": "Dogs"}.items():
        write(name, text)
    status, messages = cince(command, "out", *arguments)
    assert status == 1
    assert cause in messages
    assert not Path("out").exists()
