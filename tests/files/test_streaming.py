"""Large files are read in pieces, and give what they would give whole."""

import io
import json
import sys
import tracemalloc

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cince_index import InputError
from cince_index.cli.app import main
from cince_index.evaluation.rows import read_lines
from cince_index.ingest import readers, spool
from cince_index.ingest.entry import Reading
from cince_index.ingest.tables import json_stream
from cince_index.training.data import read_texts as read_training_texts

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(JSON_VALUES, max_size=5), st.integers(1, 40), st.sampled_from([None, 1]))
def test_json_is_the_same_wherever_its_blocks_end(values, block, indent):
    spelled = [json.dumps(value, indent=indent) for value in values]
    lines = [1 + sum(text.count("\n") + 1 for text in spelled[:count]) for count in range(len(values))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_BLOCK_CHARACTERS", block)
        one_by_one = list(json_stream.JsonStream(io.StringIO("\n".join(spelled))).values())
        items = list(json_stream.JsonStream(io.StringIO(json.dumps(values, indent=indent))).items())
    assert one_by_one == list(zip(lines, values, strict=True))
    assert items == values


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".json", ".parquet"])
def test_a_table_s_memory_does_not_grow_with_its_rows(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(spool, "_MOST_BYTES_IN_MEMORY", 1000)

    def peak_bytes(count):
        path = tmp_path / f"a{suffix}"
        rows = [{"text": f"Row {number} " + "word " * 100, "price": number} for number in range(count)]
        if suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
        elif suffix.startswith(".json"):
            path.write_text(json.dumps(rows) if suffix == ".json" else "\n".join(map(json.dumps, rows)))
        else:
            lines = ["text,price", *(f"{row['text']},{row['price']}" for row in rows)]
            path.write_text("\n".join(lines).replace(",", "\t" if suffix == ".tsv" else ","))
        tracemalloc.start()
        total = sum(entry.metadata["price"] for entry in readers.read(path, Reading()).entries)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert total == sum(range(count))
        return peak

    assert peak_bytes(15_000) < 1.5 * peak_bytes(5_000)


def test_a_late_cell_decides_how_its_whole_column_is_read(read_file):
    rows = "".join(f"Row,{day:02}/02/{year}\n" for year in range(1500, 2000) for day in range(1, 13))
    assert read_file("a.csv", f"text,day\n{rows}Row,28/02/2000\n")[0].metadata["day"] == "1500-02-01"
    assert read_file("a.csv", f"text,day\n{rows}Row,02/28/2000\n")[0].metadata["day"] == "1500-01-02"


def test_the_encoding_is_told_by_the_first_letters_that_show_it(read_texts):
    start = "text\n" + "Plain words here\n" * 70_000
    for encoding in ("utf-8", "cp1252"):
        assert read_texts("a.csv", f"{start}Größe für Türen\n".encode(encoding))[-1] == "Größe für Türen"


def test_a_stray_byte_long_after_the_sample_is_named(read_file):
    start = ("text\n" + "Größe für Türen\n" * 70_000).encode()
    with pytest.raises(InputError, match=f"byte {len(start):,} is not utf-8"):
        read_file("a.csv", start + b"\xff\n")


def test_a_lack_of_memory_is_not_called_damage(read_file, monkeypatch):
    def run_out(*_):
        raise MemoryError

    monkeypatch.setattr(readers, "table_contents", run_out)
    with pytest.raises(InputError, match="isn't enough memory"):
        read_file("a.csv", "text\nCats\n")


@pytest.mark.parametrize("read", [read_lines, read_training_texts])
@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_evaluation_and_training_tell_of_a_guessed_encoding(tmp_path, read, name):
    (tmp_path / name).write_bytes("text\nGröße für Türen".encode("cp1252"))
    with pytest.warns(UnicodeWarning, match=f"{name} is read as"):
        assert "Größe für Türen" in read(tmp_path / name)


def test_a_command_shows_that_as_one_line(tmp_path, monkeypatch, capsys):
    (tmp_path / "a.csv").write_bytes("text,label\nGröße für Türen,\n".encode("cp1252"))
    monkeypatch.setattr(sys, "argv", ["cince", "eval", str(tmp_path / "a.csv")])
    with pytest.raises(SystemExit):
        main()
    assert capsys.readouterr().err.startswith(f"{tmp_path / 'a.csv'} is read as")
