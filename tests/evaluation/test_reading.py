import pytest

from cince_index import InputError
from cince_index.evaluation import read_datasets, read_labelled_pairs, read_unlabelled, rows
from cince_index.evaluation.data import Classification, Paraphrases, Similarity

PAIRS = [('"Stop," she said.', "Café closed; sorry", 2.5), ("One", "Two", 4.0)]
SCORED = "sentence1\tsentence2\tscore\na\tb\t1\nc\td\t2\n"
LABELLED = "sentence1\tsentence2\tlabel\na\tb\t1\nc\td\t0\n"
TEXTS = "label\ttext\n" + "".join(f"{number % 2}\ttext {number}\n" for number in range(8))


def write(folder, files):
    """Write each file's content under its name, and return the path of the first."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / next(iter(files))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.tsv", 'sentence1\tsentence2\tscore\n"Stop," she said.\tCafé closed; sorry\t2.5\nOne\tTwo\t4'),
        (
            "p.txt",
            'Score\tText A\tText B\r\n2.5\t"""Stop,"" she said."\tCafé closed; sorry\r\n4\tOne\tTwo'.encode(
                "utf-16"
            ),
        ),
        (
            "p.csv",
            '\ufeffid,sentence1,sentence2,score\n7,"""Stop,"" she said.",Café closed; sorry,2.5\n'
            "8,One,Two,4\n",
        ),
        (
            "p.csv",
            "Ratings;;\n\nSENTENCE1;SENTENCE2;SCORE;\n"
            '"""Stop,"" she said.";"Café closed; sorry";2,5\n;;\nOne;Two;4;'.encode("cp1252"),
        ),
        (
            "p.jsonl",
            '{"sentence1": "\\"Stop,\\" she said.", "sentence2": "Café closed; sorry", "score": 2.5}\n\n'
            '{"sentence1": "One", "sentence2": "Two", "score": "4"}',
        ),
    ],
)
def test_pairs_read_the_same_however_they_were_saved(tmp_path, name, content):
    assert read_datasets(write(tmp_path, {name: content})) == [Similarity("p", [PAIRS])]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("a\tb\t1\n", 1, "no header"),
        ("", 1, "no header"),
        ("sentence1\tsentence2\tscore\n", 1, "without a row"),
        ("text1\tsentence1\tscore\n", 1, "a column twice"),
        ("title\ttext\nA\tB\n", 2, "make no data set"),
        (SCORED + "\ne\tf\thigh\n", 5, "'high' is not a number"),
        (SCORED + "e\tf\tnan\n", 4, "'nan' is not a number"),
        (SCORED + "e\tf\t1,234\n", 4, "'1,234' is not a number"),
        (SCORED + "e\tf\t+1,234\n", 4, "is not a number"),
        (SCORED + "e\tf\n", 4, "`score` is missing"),
        (SCORED + "e\t\t3\n", 4, "`sentence2` is missing"),
        (SCORED + "e\tf\tg\t3\n", 4, "4 cells under a header of 3"),
        (SCORED.replace("\t2", "\t1"), 3, "all scores equal"),
        ('sentence1,sentence2,score\n"a\nb",c,1\n"d,e,2\nf,g,3\n', 4, "stray quote"),
        (LABELLED + "e\tf\t2\n", 4, "not 1 or 0"),
        (LABELLED.replace("\t0", "\t1"), 3, "all labels equal"),
        (TEXTS + "l\ttypo\n", 10, "only 1 row"),
    ],
)
def test_a_malformed_table_gives_its_name_the_line_and_the_cause(tmp_path, content, line, cause):
    with pytest.raises(InputError, match=f"bad.tsv, line {line}: .*{cause}"):
        read_datasets(write(tmp_path, {"bad.tsv": content}))


@pytest.mark.parametrize(
    ("name", "added", "cause"),
    [
        ("corpus.jsonl", '{"_id": "x", "text": ', "line 145: not JSON"),
        ("corpus.jsonl", '{"_id": "x", "body": "?"}', "line 145: `text` is missing"),
        ("corpus.jsonl", '{"_id": "0-0", "text": "again"}', "line 145: the id '0-0' is there twice"),
        ("queries.jsonl", '["x", "y"]', "line 61: not a JSON object"),
        ("qrels/test.tsv", "q0\tgone\t1", "line 62: there is no document 'gone'"),
        ("qrels/test.tsv", "q99\t0-0\t1", "line 62: queries.jsonl has no query 'q99'"),
        ("qrels/test.tsv", "q0\t0-0\t0.5", "line 62: the score 0.5 is no grade"),
        ("qrels/test.tsv", "q0\t0-0\t2\nq0\t0-0\t3", "line 63: an earlier row"),
    ],
)
def test_a_malformed_retrieval_set_gives_the_file_the_line_and_the_cause(
    write_beir, grid, name, added, cause
):
    folder = write_beir(grid)
    assert read_datasets(folder) == [grid]
    with (folder / name).open("a") as file:
        file.write(added)
    with pytest.raises(InputError, match=f"{name.rpartition('/')[2]}, {cause}"):
        read_datasets(folder)


def test_folders_are_subsets_splits_or_collections(tmp_path):
    files = {
        "year/a.tsv": SCORED,
        "year/b.tsv": SCORED,
        "one/all.tsv": TEXTS,
        "p.tsv": LABELLED,
        "notes.md": "?",
    }
    write(tmp_path, files | {"split/train.tsv": TEXTS, "split/test.tsv": "label\ttext\n1\tnew"})
    texts = [(f"text {number}", str(number % 2)) for number in range(8)]
    scored = [("a", "b", 1), ("c", "d", 2)]
    assert read_datasets(tmp_path) == [
        Classification("one", texts),
        Classification("split", texts, test=[("new", "1")]),
        Similarity("year", [scored, scored]),
        Paraphrases("p", [("a", "b", True), ("c", "d", False)]),
    ]


def test_labels_may_be_words_and_fit_texts_come_without_them(tmp_path):
    path = write(tmp_path, {"p.csv": "question1,question2,is_duplicate\na,b,TRUE\nc,d,no\n"})
    assert read_labelled_pairs(path) == [("a", "b", True), ("c", "d", False)]
    assert read_unlabelled(path) == ["a", "b", "c", "d"]


def test_missing_empty_and_oversized_input_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"Can't read .*gone\.tsv"):
        read_datasets(tmp_path / "gone.tsv")
    with pytest.raises(InputError, match="holds no data set"):
        read_datasets(tmp_path)
    monkeypatch.setattr(rows, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read_datasets(write(tmp_path, {"big.tsv": SCORED}))


def test_public_sets_have_their_published_sizes(data):
    [sts12] = read_datasets(data / "sts/sts12")
    [sst5] = read_datasets(data / "classification/sst5")
    [cranfield] = read_datasets(data / "retrieval/cranfield")
    assert sum(map(len, sts12.subsets)) == 3108
    assert (len(sst5.train), len(sst5.dev), len(sst5.test)) == (8544, 1101, 2210)
    assert (len(cranfield.documents), len(cranfield.queries)) == (1400, 225)


def test_a_test_label_must_be_one_of_the_training_labels_in_any_spelling(tmp_path):
    write(
        tmp_path,
        {"train.tsv": TEXTS.replace("1\t", "Café\t"), "test.tsv": "label\ttext\nCAFE\u0301\ta\n2\tb"},
    )
    with pytest.raises(InputError, match=r"test\.tsv, line 3: only 0 row"):
        read_datasets(tmp_path)


@pytest.mark.parametrize(
    ("cells", "scores"),
    [(["1,234", "2,5"], [1.234, 2.5]), (["1.234", "+2,5"], [1.234, 2.5]), ([".5", "1e1"], [0.5, 10])],
)
def test_a_score_has_no_thousands_marks(tmp_path, cells, scores):
    content = "sentence1;sentence2;score\n" + "".join(f"a;b;{cell}\n" for cell in cells)
    [dataset] = read_datasets(write(tmp_path, {"p.csv": content}))
    assert [score for _, _, score in dataset.subsets[0]] == scores
