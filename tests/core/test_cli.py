import contextlib
import io
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import faiss
import numpy as np
import pyarrow.parquet as pq
import pytest
import typer
from rich.console import Console

from cince_index import CinceModel, Hit, Index
from cince_index.cli import app, console, display

ROOT = Path(__file__).parents[2]
CINCE = Path(sys.executable).with_name("cince")


@pytest.fixture
def cince(monkeypatch, capsys):
    """Runs a command in this process: (exit status, standard output, standard error)."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cince", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            app.main()
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def results(cince):
    def run(*arguments):
        status, out, errors = cince(*arguments, "--json")
        assert status == 0, errors
        return [json.loads(line) for line in out.splitlines()]

    return run


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli") / "help"
    subprocess.run([CINCE, "index", folder, ROOT / "examples/help-centre.jsonl"], check=True)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    with Index.open(original) as index:
        index.save(tmp_path / "索引 é")
    return tmp_path / "索引 é"


def test_search_prints_hits_as_json_lines(results, folder):
    hits = results("search", folder, "someone took my bike", "-k", 3)
    assert [set(hit) for hit in hits] == [{"id", "text", "metadata", "score", "highlights"}] * 3
    assert hits[0]["id"] == "theft"
    filtered = results("search", folder, "someone took my bike", "--filter", '{"section": "errors"}')
    assert sorted(hit["id"] for hit in filtered) == ["error-e07", "error-e21", "error-e30"]
    assert results("search", folder, "someone took my bike", "--threshold", hits[0]["score"]) == hits[:1]


def test_a_cold_search_imports_no_heavy_library_and_makes_no_request(original):
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1", "HF_HUB_OFFLINE": "1"}
    done = subprocess.run([CINCE, "search", original, "E21"], env=environment, capture_output=True, text=True)
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))

    assert "error-e21" in done.stdout.splitlines()[0]
    assert "onnxruntime" in imported
    assert not imported & {"torch", "transformers", "sklearn", "scipy", "sentence_transformers", "pyarrow"}


def test_grouping_keeps_one_passage_of_each_document(results, folder):
    with Index.open(folder) as index:
        metadatas = [{"source": "/docs/bells.md", "passage": n, "line": n} for n in range(40)]
        index.add([f"Bicycle bell number {n} rings." for n in range(40)], None, metadatas)

    def sources(*options):
        return [
            hit["metadata"]["source"] for hit in results("search", folder, "bicycle bell", "-k", 3, *options)
        ]

    assert sources() == ["/docs/bells.md"] * 3
    assert [source == "/docs/bells.md" for source in sources("--group")] == [True, False, False]


def test_search_pages_groups_and_diversifies(results, folder):
    hits = results("search", folder, "battery", "-k", 6)
    assert results("search", folder, "battery", "-k", 2, "--offset", 4) == hits[4:]
    start, stop = hits[0]["highlights"][0]
    assert hits[0]["text"][start:stop].lower() == "battery"

    sections = [
        hit["metadata"]["section"] for hit in results("search", folder, "battery", "--group-by", "section")
    ]
    assert 1 < len(sections) == len(set(sections))
    varied = results("search", folder, "battery", "-k", 6, "--diversity", 0.9)
    assert varied[0] == hits[0]
    assert varied != hits


def test_stored_text_is_never_markup_or_control_codes(cince, folder, monkeypatch):
    text = "zebra [bold red]stripes[/] :smile: \x1b]0;title\x07 \x9b2J \u202e \ud800"
    with Index.open(folder) as index:
        index.add([text, text], ["[link=x]\x1b[2J", "b"], [{"source": "\x1b[1m", "page": "\x1b[5m"}] * 2)

    for command in (["search", folder, "zebra"], ["explain", folder, "zebra"], ["duplicates", folder]):
        status, out, _ = cince(*command)
        assert status == 0
        assert "zebra [bold red]stripes[/] :smile:" in out
        assert not set(out + cince(*command, "--json")[1]) & set("\x1b\x07\x9b\u202e")


def test_text_that_the_output_s_encoding_lacks_is_spelled_out(cince, folder):
    with Index.open(folder) as index:
        index.add(["東京 tower café"])
    redirected = io.TextIOWrapper(io.BytesIO(), "cp1252")  # As on Windows.
    with contextlib.redirect_stdout(redirected):
        assert cince("search", folder, "tower", "-k", 1)[0] == 0
    assert "\\u6771\\u4eac tower café" in redirected.buffer.getvalue().decode("cp1252")


def test_an_export_fills_an_empty_folder_where_no_rename_can_replace_one(
    cince, folder, tmp_path, monkeypatch
):
    def replace_as_on_windows(source, target):
        if target.is_dir():
            raise PermissionError("Access is denied")
        os.replace(source, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    (tmp_path / "empty").mkdir()
    assert cince("export", folder, tmp_path / "empty")[0] == 0
    assert (tmp_path / "empty/index.faiss").exists()


def test_a_snippet_shows_and_marks_the_matching_words():
    text = "Nothing here. " * 100 + "The \x07 brakes squealed. " + "More. " * 100
    snippet = display.marked(Hit("a", text, {}, 0.6, query="the squealing brake").snippet())
    assert [snippet.plain[span.start : span.end] for span in snippet.spans] == ["brakes", "squealed"]
    assert len(snippet.plain) < 300


def test_progress_shows_on_a_terminal_only(cince, folder, monkeypatch):
    assert "Fitting" not in cince("refit", folder)[2]
    terminal = Console(file=io.StringIO(), force_terminal=True, force_interactive=True)
    monkeypatch.setattr(console, "console", lambda **_: terminal)
    cince("refit", folder)
    assert "Fitting" in terminal.file.getvalue()


def test_count_facets_and_update(cince, results, folder):
    errors = ["--filter", '{"section": "errors"}']
    assert cince("count", folder)[1] == "24\n"
    assert cince("count", folder, *errors)[1] == "3\n"
    changes = ["--metadata", '{"state": "\\u001b[2Jold"}', "--remove", "section"]
    assert cince("update", folder, "error-e21", "theft", *errors, *changes)[2] == "Updated 1 of 24 records.\n"
    assert results("facets", folder, "section", *errors) == [{"value": "errors", "count": 2}]
    assert cince("facets", folder, "state", "--filter", '{"$id": "error-e21"}')[1] == "1  \\x1b[2Jold\n"
    assert results("info", folder, "--topics", *errors) != results("info", folder, "--topics")
    assert results("info", folder)[0]["refits_itself"]

    assert "--metadata is not JSON" in cince("update", folder, "theft", "--metadata", "state=old")[2]
    assert "Say what to update" in cince("update", folder, *changes)[2]
    assert "cince count" in cince("info", folder, *errors)[2]


def test_info_delete_and_refit(cince, results, folder):
    [before] = results("info", folder)
    assert (before["records"], before["dim"]) == (24, 1024)
    assert [(one["width"], one["name"].split("/")[-1]) for one in before["encoders"]] == [
        (384, "all-MiniLM-L6-v2"),
        (384, "granite-embedding-30m-english"),
        (768, "keywords"),
    ]
    assert "onnx int8" in cince("info", folder)[1]
    assert all(topic["words"] for topic in results("info", folder, "--topics"))

    assert cince("delete", folder, "theft", "unknown")[2] == "Deleted 1 of 24 records.\n"
    assert cince("delete", folder, "--filter", '{"section": "errors"}')[2] == "Deleted 3 of 23 records.\n"
    assert cince("refit", folder)[0] == 0

    [after] = results("info", folder)
    assert after["records"] == 20
    assert after["fingerprint"] != before["fingerprint"]


def test_explain_gives_the_parts_of_the_best_hit(results, folder):
    [hit], [parts] = results("search", folder, "error E21", "-k", 1), results("explain", folder, "error E21")
    assert (parts["id"], parts["score"]) == ("error-e21", pytest.approx(hit["score"], abs=1e-5))
    assert list(parts["keywords"]) == ["e21", "21", "error", "e"]


def test_paraphrases_duplicates_and_calibration(cince, results, folder, tmp_path):
    with Index.open(folder) as index:
        index.add(["How do I oil the chain?", "How should I oil the chain?"], ["a", "b"])
    assert [group["ids"] for group in results("duplicates", folder)] == [["a", "b"]]
    assert {hit["id"] for hit in results("search", folder, "How can I oil my chain?", "--paraphrases")} == {
        "a",
        "b",
    }

    pairs = tmp_path / "pairs.tsv"
    rows = [f"A bell {n}.\tA bell {n}.\t1\nA bell {n}.\tThe bell {n}.\t0\n" for n in range(10)]
    pairs.write_text("sentence1\tsentence2\tlabel\n" + "".join(rows))
    status, out, errors = cince("duplicates", folder, "--calibrate", pairs)
    assert (status, out) == (0, "")
    assert "precision is 1.00 and recall 1.00" in errors
    assert results("info", folder)[0]["paraphrase_threshold"] > 0.99


def test_no_verify_goes_by_similarity_alone(cince, results, folder):
    with Index.open(folder) as index:
        index.add(["Pump the tyre to 4 bar", "Pump the tyre to 6 bar"], ["four", "six"])
    lookup = ["search", folder, "Pump the tyre to 4 bar", "--paraphrases"]

    assert [hit["id"] for hit in results(*lookup)] == ["four"]
    assert [hit["id"] for hit in results(*lookup, "--no-verify")] == ["four", "six"]
    assert results("duplicates", folder) == []
    assert [group["ids"] for group in results("duplicates", folder, "--no-verify")] == [["four", "six"]]
    assert "needs --paraphrases" in cince("search", folder, "tyre", "--no-verify")[2]


def test_pairs_are_checked_with_a_reason(cince, results, folder, tmp_path):
    pairs = tmp_path / "pairs.csv"
    pairs.write_text("sentence1,sentence2\nThe bell is broken,The bell doesn't work\n2 bells,3 bells\n")
    verdicts = results("check-pairs", "--pairs", pairs, "--index", folder)
    assert [(one["same"], one["reason"]) for one in verdicts] == [(True, None), (False, "a different number")]

    status, out, _ = cince("check-pairs", "From Bath to Hull \x1b[2J", "From Hull to Bath \x1b[2J")
    assert (status, out.splitlines()[0][:17]) == (0, "no: swapped roles")
    assert "\x1b" not in out
    assert "two texts" in cince("check-pairs", "only one")[2]


def test_deduplicate_lists_writes_a_table_and_deletes_on_request(cince, results, folder, tmp_path):
    with Index.open(folder) as index:
        index.add(["How do I oil the chain?", "How should I oil the chain?"], ["a", "b"])
        size = len(index)
    new = tmp_path / "new.csv"
    new.write_text("id,text\nx,How can I oil the chain?\ny,Do you sell socks?\n")
    table = tmp_path / "table.csv"

    assert "How should I oil" in cince("deduplicate", folder)[1]
    assert [one["id"] for one in results("deduplicate", folder, new)] == ["x"]
    assert "own duplicates" in cince("deduplicate", folder, new, "--delete")[2]
    assert "already exists" in cince("deduplicate", folder, "--delete", "--table", new)[2]
    assert results("info", folder)[0]["records"] == size

    _, _, errors = cince("deduplicate", folder, "--keep", "last", "--delete", "--table", table)
    assert "1 deleted" in errors
    assert table.read_text("utf-8-sig").splitlines()[1].startswith('"a","How do I oil the chain?","b"')
    assert results("info", folder)[0]["records"] == size - 1


def test_an_export_searches_like_the_index_in_plain_faiss_and_from_parquet(cince, results, folder, tmp_path):
    assert cince("export", folder, tmp_path / "plain")[0] == 0
    assert cince("export", folder, tmp_path / "table", "--format", "parquet")[0] == 0
    model = CinceModel.load(tmp_path / "plain/model")
    query = model.encode_queries(["wet connector"])
    expected = [hit["id"] for hit in results("search", folder, "wet connector", "--vector-only")]

    ids = json.loads((tmp_path / "plain/ids.json").read_text())
    assert [
        ids[at] for at in faiss.read_index(str(tmp_path / "plain/index.faiss")).search(query, 10)[1][0]
    ] == expected

    table = pq.read_table(tmp_path / "table/records.parquet")
    rows = table.to_pylist()
    best = np.argsort(-np.array([row["embedding"] for row in rows]) @ query[0])[:10]
    assert [rows[at]["id"] for at in best] == expected
    assert "green connector" in rows[best[0]]["text"]
    assert json.loads(rows[best[0]]["metadata"])["section"] == "errors"
    assert table.schema.metadata[b"cince_fingerprint"].decode() == model.fingerprint


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search", "NEW", "a"], "holds no index"),
        (["info", "NEW"], "holds no index"),
        (["export", "NEW", "NEW"], "holds no index"),
        (["index", "NEW", "nowhere.txt"], "nowhere.txt"),
        (["index", "NEW", ROOT / "README.md", "--encoders", "./no-model"], "no-model"),
        (["search", "INDEX", "a", "--filter", "{year: 1}"], "not JSON"),
        (["search", "INDEX", "a", "--filter", '{"t": "a", "t": "b"}'], "twice"),
        (["search", "INDEX", "a", "--filter", '{"year": {"$near": 1}}'], "$near"),
        (["search", "INDEX", "a", "--threshold", "58"], "from 0 to 1"),
        (["delete", "INDEX"], "Say what to delete"),
        (["delete", "INDEX", "--filter", "null"], "JSON object"),
        (["export", "INDEX", "INDEX"], "already exists"),
    ],
)
def test_a_failure_is_one_line_and_leaves_nothing(cince, original, tmp_path, arguments, cause):
    status, out, errors = cince(*({"NEW": tmp_path / "new", "INDEX": original}.get(a, a) for a in arguments))
    assert (status, out, len(errors.splitlines())) == (1, "", 1)
    assert cause in errors
    assert not list(tmp_path.iterdir())


def test_a_model_that_the_hub_lacks_is_one_line(tmp_path):
    class EmptyHub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        command = [
            CINCE,
            "index",
            tmp_path / "new",
            ROOT / "examples/help-centre.jsonl",
            "--encoders",
            "no/model",
        ]
        environment = {**os.environ, "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        hub.shutdown()

    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: Can't get the model 'no/model'")
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_every_command_is_documented():
    manual = (ROOT / "docs/cli.md").read_text("utf-8")
    assert [name for name in typer.main.get_command(app.app).commands if f"`cince {name}" not in manual] == []
