import datetime
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from cince_index import InputError
from cince_index.ingest.tables.reader import read_table

PLACE_KEYS = ("line", "row", "sheet")
CLEAN = """id,question,answer,price,updated,public
007,Where is the café?,"Downstairs, behind the door marked ""Küche"".",1250.5,2024-03-14,true
8,Who mends printers?,Ask Renée; she knows.,0.25,2023-11-02,false
"""
GERMAN = """id;question;answer;price;updated;public
007;Where is the café?;"Downstairs, behind the door marked ""Küche"".";1.250,50 €;14.03.2024;TRUE
8;Who mends printers?;"Ask Renée; she knows.";0,25 €;02.11.2023;FALSE
"""
EXPECTED = [
    (
        "007",
        ['Where is the café?\nDownstairs, behind the door marked "Küche".'],
        {"price": 1250.5, "updated": "2024-03-14", "public": True},
    ),
    (
        "8",
        ["Who mends printers?\nAsk Renée; she knows."],
        {"price": 0.25, "updated": "2023-11-02", "public": False},
    ),
]


def without_places(entries):
    rows = []
    for entry in entries:
        metadata = {key: value for key, value in entry.metadata.items() if key not in PLACE_KEYS}
        rows.append((entry.id, entry.texts, metadata))
    return rows


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN,
        "sep=;\n" + GERMAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        GERMAN.encode("cp1252"),
        CLEAN.replace("\n007", "\n,,,(€),-,?\n007"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n,,,,,\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("id,question,answer", "ID, Question ,ANSWER"),
        "Questions,,,,,\nExported by,Anna\n\n" + CLEAN,
        CLEAN.replace("\n8,", "\n" + CLEAN.split("\n")[0] + "\n8,"),
    ],
    ids=range(14),
)
def test_a_csv_as_people_save_it_reads_like_a_clean_one(read_file, content):
    assert without_places(read_file("faq.csv", content)) == EXPECTED


def test_a_named_encoding_is_used_and_a_guessed_one_is_told(read_file, notes):
    assert without_places(read_file("faq.csv", GERMAN.encode("cp1252"), encoding="cp1252")) == EXPECTED
    assert not any("--encoding" in note for note in notes)
    read_file("faq.csv")
    assert any("--encoding" in note for note in notes)


def test_a_workbook_reads_like_its_csv(read_file, notes, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported from our help desk"])
    book.active.append(["Ask us before you pass it on"])
    sheet = book.create_sheet("FAQ")
    for row in [["Help desk"], [], CLEAN.split("\n")[0].split(",")]:
        sheet.append(row)
    for row_id, [text], cells in EXPECTED:
        day = datetime.date.fromisoformat(cells["updated"])
        sheet.append([int(row_id), *text.split("\n"), cells["price"], day, cells["public"]])
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "faq.xlsx")
    entries = read_file("faq.xlsx")
    assert without_places(entries) == EXPECTED
    assert (entries[1].metadata["sheet"], entries[1].metadata["row"]) == ("FAQ", 5)
    assert any(note.startswith("Left out: Sheet 'Sheet'") for note in notes)


def test_parquet_keeps_types_and_names_what_it_cannot_store(read_file, notes, tmp_path):
    columns = {"id": [7.0], "text": ["Hello"], "day": [datetime.date(2024, 1, 2)], "tags": [["a"]]}
    table = pyarrow.table(columns | {"score": [float("nan")], "image": [b"\xff"]})
    pyarrow.parquet.write_table(table, tmp_path / "rows.parquet")
    assert without_places(read_file("rows.parquet")) == [
        ("7", ["Hello"], {"day": "2024-01-02", "tags": ["a"]})
    ]
    assert any("'image'" in note for note in notes)


def test_parquet_times_in_nanoseconds_become_python_s_own(read_file, notes, tmp_path):
    moment = pyarrow.timestamp("ns")
    nested = pyarrow.struct({"at": pyarrow.list_(moment), "by": pyarrow.map_(pyarrow.string(), moment)})
    columns = {
        "text": ["Hello"],
        "whole": pyarrow.array([10**9], pyarrow.timestamp("ns", "+01:00")),
        "fine": pyarrow.array([1001], moment),
        "clock": pyarrow.array([1001], pyarrow.time64("ns")),
        "took": pyarrow.array([1001], pyarrow.duration("ns")),
        "edits": pyarrow.array([{"at": [1001], "by": [("Ann", 1001)]}], nested),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "rows.parquet")
    [(_, _, metadata)] = without_places(read_file("rows.parquet"))
    first_microsecond = "1970-01-01T00:00:00.000001"  # pandas, which pyarrow would need, gives nine digits.
    assert metadata == {
        "whole": "1970-01-01T00:00:01+00:00",
        "fine": first_microsecond,
        "clock": "00:00:00.000001",
        "took": "0:00:00.000001",
        "edits": {"at": [first_microsecond], "by": [["Ann", first_microsecond]]},
    }
    assert [note.split("'")[1] for note in notes if "microseconds" in note] == list(columns)[2:]


ROWS = [{"id": "a", "text": "One\u2028two", "year": 2020}, {"id": "b", "text": "Three", "year": 2021}]


@pytest.mark.parametrize("name", ["rows.json", "rows.JSONL"])
@pytest.mark.parametrize(
    "content",
    [
        "\n\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps({"count": 2, "data": ROWS}),
        json.dumps({row["id"]: {"text": row["text"], "year": row["year"]} for row in ROWS}),
        json.dumps(
            [
                {"id": row["id"], "page_content": row["text"], "metadata": {"year": row["year"]}}
                for row in ROWS
            ]
        ),
    ],
    ids=["lines", "array", "wrapped", "by id", "nested metadata"],
)
def test_json_in_its_usual_shapes_gives_the_same_rows(read_file, name, content):
    assert without_places(read_file(name, content)) == [
        (row["id"], [row["text"]], {"year": row["year"]}) for row in ROWS
    ]


def test_a_beir_corpus_needs_no_option(read_file):
    lines = '{"_id": "1", "title": "Cats", "text": "They purr."}\n\n{"_id": "2", "title": "", "text": "Dogs"}'
    entries = [(entry.id, entry.texts, entry.metadata) for entry in read_file("corpus.jsonl", lines)]
    assert entries == [("1", ["Cats\nThey purr."], {"line": 1}), ("2", ["Dogs"], {"line": 3})]


@pytest.mark.parametrize(
    ("name", "content", "choices", "texts"),
    [
        ("a.csv", "sku,blurb\nx1,A lamp for small desks\n", {}, ["A lamp for small desks"]),
        ("a.csv", "title,plot\nUp,A house flies far away\n", {}, ["Up\nA house flies far away"]),
        ("a.csv", 'question\nWell, why?\n"So, how?"\n', {}, ["Well, why?", "So, how?"]),
        ("a.csv", "kind,blurb,n\ntext,Short,1\n", {"text": ["blurb"]}, ["Short"]),
        ("a.csv", "a,b,c\nx,y,z\n", {"text": ["C", "a"]}, ["z\nx"]),
        ("a.csv", "a,b,c\nx,y,z\n", {"text": ["a,b"]}, ["x\ny"]),
        ("a.csv", "kind,blurb\nquestion,Who is in charge here\n", {}, ["Who is in charge here"]),
        ("a.jsonl", '{"blurb": "A lamp for small desks", "tags": ["x"]}', {}, ["A lamp for small desks"]),
        ("a.csv", "Title,Stock\na,b,c,blurb\n1,2,3,A lamp for desks\n", {}, ["A lamp for desks"]),
        ("a.csv", ",text\n0,Hello\n", {}, ["Hello"]),
        ("a.tsv", 'id\ttext\n1\t"Go," she said\n2\t"Open\n', {}, ['"Go," she said', '"Open']),
        ("a.tsv", 'id\ttext\n1\t"Open\n2\tand shut"\n', {}, ['"Open', 'and shut"']),
        ("a.tsv", 'id\ttext\n1\t"Two\nlines"\n2\t"A ""b"""\n', {}, ["Two\nlines", 'A "b"']),
        ("a.csv", "id,text\n1,Größe\n".encode("cp1252"), {}, ["Größe"]),
        ("a.json", '["One", "Two"]', {}, ["One", "Two"]),
    ],
)
def test_the_text_is_found_or_taken_as_told(read_file, name, content, choices, texts):
    entries = read_file(name, content, **choices)
    assert [entry.texts for entry in entries] == [[text] for text in texts]


@pytest.mark.parametrize(
    ("name", "content", "choices", "message"),
    [
        ("a.csv", "How do I log in?\nWhere is my invoice?\n", {}, "first row must name the columns"),
        ("a.csv", "1,How do I log in?\n2,Where is my old invoice?\n", {}, "first row must name the columns"),
        ("a.csv", "id,text\n1,a\n", {"id": "key"}, "no column 'key'.*'id', 'text'"),
        ("a.csv", "id,text\n1,a\n2,b, c\n", {}, "line 3: 3 cells under a header of 2"),
        ("a.csv", "id,text\n1,So, if so, then, we go on\n2,b\n", {}, "line 2: 5 cells"),
        ("a.csv", 'id,text\n1,"never closed\n2,b\n', {}, "line 2: the row has a stray quote"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', {}, "line 2: not JSON"),
        ("a.jsonl", '{"text": "a"}\n5\n', {}, "line 2 is 5"),
        ("a.json", '["a",\n"b" "c"]', {}, "line 2: not JSON"),
        ("a.json", '["a", "b"', {}, "not JSON"),
        ("a.json", '["a"]\n["b"]', {}, "line 2: more follows"),
        ("a.xlsx", "id,text\n", {}, "no .xlsx file"),
        ("a.parquet", "id,text\n", {}, "no .parquet file"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(read_file, name, content, choices, message):
    with pytest.raises(InputError, match=message):
        read_file(name, content, **choices)


@pytest.mark.parametrize(
    ("separator", "cells", "values", "is_told"),
    [
        (",", ["01234", "12345", "54321"], ["01234", "12345", "54321"], False),
        (",", ["12345678901234567890", "1"], ["12345678901234567890", "1"], False),
        (",", ["1.234", "2.500"], [1.234, 2.5], False),
        (";", ["1.234", "2.500"], ["1.234", "2.500"], True),
        (";", ["1.234", "2,5"], [1234, 2.5], False),
        (",", ["1", "n/a", "3"], [1, None, 3], False),
        (",", ["1", "unknown", "3"], [1, "unknown", 3], True),
        (",", ["$1", "€2"], ["$1", "€2"], False),
        (",", ["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"], True),
        (",", ["01/02/2024", "03/14/2024"], ["2024-01-02", "2024-03-14"], False),
    ],
)
def test_a_column_is_converted_only_if_it_has_one_reading(
    read_file, notes, separator, cells, values, is_told
):
    content = f"text{separator}value\n" + "".join(f"Hello{separator}{cell}\n" for cell in cells)
    assert [entry.metadata.get("value") for entry in read_file("a.csv", content)] == values
    assert any("'value'" in note for note in notes) == is_told


def test_columns_named_like_our_keys_or_each_other_are_kept(read_file):
    [row] = read_file("a.csv", "text,source,column_source,line,tag,tag\nHello,web,b,U2,x,y\n")
    own = {"column_column_source": "web", "column_source": "b", "column_line": "U2", "tag": "x", "tag 6": "y"}
    assert row.metadata == own | {"line": 2}


def test_rows_without_text_are_counted(read_file, notes):
    assert len(read_file("a.csv", 'id,text\n1,"a\nb"\n2,\n3, \n')) == 1
    assert "Left out 2 row(s) without text, the first at line 4." in notes


def test_a_name_with_other_punctuation_stays_metadata(read_file):
    [entry] = read_file("a.jsonl", '{"_text": "raw", "documentId": "d1", "Page-Content": "Hello"}')
    assert entry.texts == ["Hello"]
    assert entry.id is None
    assert entry.metadata == {"_text": "raw", "documentId": "d1", "line": 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id;text\n1;One\n\n2;Two\n"),
        ("a.tsv", "id\ttext\t\n1\tOne\n\t\n2\tTwo\t\t\n"),
        ("a.jsonl", '\n{"id": "1", "text": "One"}\n\n{"id": "2",\n "text": "Two"}'),
    ],
)
def test_delimited_and_json_rows_give_their_line_and_named_cells_alike(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    table = read_table(tmp_path / name, lambda cells: "text" in cells)
    texts_by_line = {row.number: dict(row.named_cells())["text"] for row in table.rows}
    assert texts_by_line == {2: "One", 4: "Two"}


@pytest.mark.parametrize(
    ("guess_header", "header", "rows"),
    [(False, None, [["a", "b"], ["c", "d"]]), (True, ["a", "b"], [["c", "d"]])],
)
def test_an_unrecognised_first_row_is_the_header_only_on_request(tmp_path, guess_header, header, rows):
    (tmp_path / "a.csv").write_text("a,b\nc,d\n")
    table = read_table(tmp_path / "a.csv", lambda cells: "text" in cells, guess_header=guess_header)
    assert table.header == header
    assert [row.value for row in table.rows] == rows


def test_a_name_made_up_for_a_repeated_column_takes_no_other_column_s(read_file):
    [entry] = read_file("a.csv", "a 3,a,a,text\nx,y,z,Cats purr\n")
    assert entry.texts == ["Cats purr"]
    assert list(entry.metadata.values()) == ["x", "y", "z", 2]


def test_a_json_key_without_a_name_is_kept(read_file):
    [entry] = read_file("a.jsonl", '{"": "kept", "text": "Cats purr"}')
    assert entry.metadata == {"": "kept", "line": 1}
