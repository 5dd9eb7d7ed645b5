"""Files from Python. test_ingest.py covers the same logic through the commands."""

import subprocess
import sys
from pathlib import Path

import pytest

from cince_index import CinceModel, EncoderError, Index, InputError, SyncReport, document_of


@pytest.fixture
def docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "pets.md").write_text("# Cats\n\nCats purr.\n\n# More cats\n\nCats nap.")
    (folder / "faq.csv").write_text("id,text\nfood,Cats eat fish\nsleep,Cats sleep by day\n")
    return folder


def test_a_sync_returns_a_report_and_prints_nothing(docs, capfd):
    index = Index.from_files("docs", encoders="keywords")
    note = "docs/faq.csv: Text from 'text'; ids from 'id'."
    assert index.last_sync == SyncReport(files=2, written=4, notes=[note])

    (docs / "pets.md").unlink()
    (docs / "faq.csv").write_text("id,text\nfood,Cats eat fish\nplay,Cats chase string\n")
    (docs / "bad.jsonl").write_text("{")
    heard = []
    report = index.sync([docs], on_note=heard.append)

    assert (report.files, report.written, report.unchanged, report.removed) == (1, 1, 1, 1)
    assert report.missing == [docs / "pets.md"]
    assert "not JSON" in report.failed[docs / "bad.jsonl"]
    assert heard == [note, f"Can't read docs/bad.jsonl: {report.failed[docs / 'bad.jsonl']}"]
    assert index.sync(docs, prune=True).removed == 2
    assert capfd.readouterr() == ("", "")


def test_from_files_brings_an_existing_index_up_to_date(docs):
    Index.from_files(docs, "index", "keywords").close()
    (docs / "new.txt").write_text("Dogs bark.")
    with Index.from_files(docs, "index") as index:
        assert (index.last_sync.written, index.last_sync.unchanged) == (1, 4)
        assert index.search("barking")[0].text == "Dogs bark."


def test_from_files_takes_a_model_and_the_reading_options(docs):
    model = CinceModel.fit(["Cats"], "keywords")
    index = Index.from_files(docs / "faq.csv", model=model, text="id", id="text")
    assert index.model.fingerprint == model.fingerprint
    assert {record.id: record.text for record in index} == {
        "Cats eat fish": "food",
        "Cats sleep by day": "sleep",
    }


def test_a_model_that_contradicts_the_encoders_is_refused(docs):
    with pytest.raises(EncoderError, match="Pass the same list"):
        Index.from_files(docs, encoders="fast", model=CinceModel.fit(["Cats"], "keywords"))


def test_passages_group_by_their_document_and_rows_stay_apart(docs):
    index = Index.from_files(docs, encoders="keywords")
    sources = [Path(hit.metadata["source"]).name for hit in index.search("cats", group_by=document_of)]
    assert sorted(sources) == ["faq.csv", "faq.csv", "pets.md"]


def test_a_passage_comes_with_its_neighbours_in_its_own_document(docs):
    (docs / "long.md").write_text("".join(f"# Part {number}\n\nText.\n\n" for number in range(12)))
    (docs / "rows.csv").write_text("id,text\n" + "".join(f"{id},{'A long row. ' * 500}\n" for id in "xy"))
    index = Index.from_files(docs, encoders="keywords")

    def around(*arguments):
        return [record.id for record in index.passages_around(*arguments)]

    assert around("long.md#10", 2) == [f"long.md#{number}" for number in range(8, 13)]
    assert around("long.md#2", 1, {"passage": {"$gte": 2}}) == ["long.md#2", "long.md#3"]
    assert (around("y"), around("food")) == (["y", "y#2"], ["food"])
    with pytest.raises(InputError, match="that passes the filter"):
        around("food", 1, {"source": "long.md"})


def test_a_first_run_that_reads_nothing_names_the_causes_and_leaves_nothing(docs):
    (docs / "bad.jsonl").write_text("{")
    with pytest.raises(InputError, match=r"No text could be read.*bad\.jsonl.*not JSON"):
        Index.from_files(docs / "bad.jsonl", "index", "keywords")
    assert not Path("index").exists()


def test_info_describes_an_index_on_disk_and_in_memory(docs):
    with Index.from_files(docs, "index", "keywords", dim=64) as index:
        info = index.info()
        assert (info.records, info.dim, info.fingerprint) == (4, 64, index.model.fingerprint)
    assert [(encoder.name, encoder.width) for encoder in info.encoders] == [("keywords", 64)]
    assert (info.unfinished, info.paraphrase_threshold) == (False, 0.77)
    assert info.records_bytes > Index.from_files(docs, encoders="keywords").info().records_bytes == 0


def test_a_flawed_pdf_makes_no_parser_print(docs):
    (docs / "cut.pdf").write_bytes(b"Not quite a PDF")
    program = "import cince_index; cince_index.Index.from_files('docs', encoders='keywords')"
    # In a process of its own, because pytest gives every logger a handler.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout + done.stderr == ""
