import pytest

from cince_index.errors import InputError
from cince_index.training import read_pairs, read_texts

PAIRS = [("Yes, the café is open", "It's open; come in"), ("A big dog", "A large dog")]
TSV = "".join(f"{first}\t{second}\n" for first, second in PAIRS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bare.txt", TSV.encode()),
        ("header.TSV", f"\nSentence1\tSentence2\t\n\t\n{TSV}".replace("\n", "\r\n").encode("utf-8-sig")),
        ("titled.tsv", f'Export of May\n\n"sentence1"\t"sentence2"\n{TSV}'.encode()),
        ("excel.txt", TSV.encode("utf-16")),
        ("windows.tsv", TSV.encode("cp1252")),
        ("comma.csv", '"Yes, the café is open",It\'s open; come in\nA big dog,A large dog'.encode()),
        (
            "semi.csv",
            'text_a;text_b\nYes, the café is open;"It\'s open; come in"\nA big dog;A large dog'.encode(),
        ),
        (
            "mixed.jsonl",
            b'["Yes, the caf\\u00e9 is open", "It\'s open; come in"]\n\n{"a":"A big dog","b":"A large dog"}',
        ),
    ],
)
def test_pairs_are_the_same_however_they_were_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_pairs(tmp_path / name) == PAIRS


def test_quotation_marks_in_tab_separated_text_stay_text(tmp_path):
    (tmp_path / "p.tsv").write_text('"Stop\tHe said "stop"\n"Go," I said\tGo\n')
    assert read_pairs(tmp_path / "p.tsv") == [('"Stop', 'He said "stop"'), ('"Go," I said', "Go")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", "A, b\n\n c d \n"),
        ("table.csv", 'My notes\nid,Text,label\n1,"A, b",0\n2,,1\n3,c d,1\n'),
        ("column.csv", "text\nA, b\nc d\n"),
        ("pairs.tsv", "sentence1\tsentence2\nA, b\tc d\n"),
        ("twice.tsv", "text\ttext\nA, b\tc d\n"),
        ("export.jsonl", '{"_source": "web", "text": "A, b"}\n{"Question-2": "c d"}\n'),
        ("corpus.jsonl", '{"_id": "1", "title": "A, b", "text": null}\n"c d"\n'),
    ],
)
def test_texts_come_from_lines_or_from_text_fields(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_texts(tmp_path / name) == ["A, b", "c d"]


@pytest.mark.parametrize(
    ("read", "name", "content", "cause"),
    [
        (read_pairs, "missing.tsv", None, "Can't read"),
        (read_pairs, "p.tsv", b"sentence1\tsentence2\n", "no pairs"),
        (read_pairs, "p.tsv", b"a\tb\nc\n", "line 2"),
        (read_pairs, "p.tsv", b"a,b\nc,d\n", "one column"),
        (read_pairs, "p.tsv", b"a\tb\t0\n", "label or score"),
        (read_pairs, "p.csv", b'a,b\n"c,d\ne,f\n', "line 2.*stray quote"),
        (read_pairs, "p.jsonl", b'["a", "b"]\n{"a"\n', "line 2.*not JSON"),
        (read_texts, "t.txt", b" \n", "no text"),
        (read_texts, "t.txt", b"PK\x03\x04\x00\x00\x81\x8d\x00", "UTF-8"),
        (read_texts, "t.csv", b"id,body\n1,a\n", "`text` column"),
        (read_texts, "t.csv", b"id,text\n1,a, b\n", "line 2: 3 cells"),
        (read_texts, "t.jsonl", b'{"text": "a"}\n{"body": "b"}\n', "line 2"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, read, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as refusal:
        read(tmp_path / name)
    assert name in str(refusal.value)
