"""Defines the kinds of labelled data set, and finds them in files and folders."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cince_index.errors import InputError
from cince_index.evaluation import examples
from cince_index.evaluation.rows import TABLE_SUFFIXES, DatasetRow, read_lines, read_rows
from cince_index.files import PathLike

_DATASET_COLUMNS = "sentence1, sentence2 and score or label; or text and label"
_BEIR_PARTS = ("corpus.jsonl", "queries.jsonl", "qrels")
_SPLITS = {"train", "dev", "test"}


@dataclass(frozen=True)
class JudgedQuery:
    """Holds a query, and how relevant some documents are to it.

    Attributes:
        text: The query.
        grades: The grade of each judged document, by its id. A document is relevant if its grade is above
            0, and the grade is its gain in nDCG.
    """

    text: str
    grades: dict[str, int]


@dataclass(frozen=True)
class Retrieval:
    """Holds a corpus, and the queries to search it with.

    Attributes:
        name: The name of the data set in reports.
        documents: The text of each document, by its id.
        queries: The queries, each with at least one relevant document.
    """

    name: str
    documents: dict[str, str]
    queries: list[JudgedQuery]


@dataclass(frozen=True)
class Similarity:
    """Holds pairs of texts with ratings of how alike they are.

    Attributes:
        name: The name of the data set in reports.
        subsets: Lists of (text, text, rating). The data set's score is the mean of the subsets' scores.
        train: The texts to fit on. If there are none, the pairs' own texts are used.
    """

    name: str
    subsets: list[list[tuple[str, str, float]]]
    train: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Paraphrases:
    """Holds pairs of texts that either mean the same or don't.

    Attributes:
        name: The name of the data set in reports.
        pairs: (text, text, whether they mean the same) for each pair.
        train: The texts to fit on. If there are none, the pairs' own texts are used.
    """

    name: str
    pairs: list[tuple[str, str, bool]]
    train: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Classification:
    """Holds texts with the labels of their classes. Each split is a list of (text, label).

    Attributes:
        name: The name of the data set in reports.
        train: The split to train the classifier on.
        dev: The split to choose the classifier's penalty on. If it is empty, a part of `train` is used.
        test: The split to score. If it is empty, `train` is cross-validated.
    """

    name: str
    train: list[tuple[str, str]]
    dev: list[tuple[str, str]] = field(default_factory=list)
    test: list[tuple[str, str]] = field(default_factory=list)


Dataset = Retrieval | Similarity | Paraphrases | Classification


def read_datasets(path: PathLike) -> list[Dataset]:
    """Read the data set in a file or folder, or all those in a folder of them.

    Args:
        path: A `.tsv`, `.csv` or `.jsonl` table, whose columns tell the kind of data set, or a folder. A
            folder is one data set if it has BEIR's layout, the tables `test` and optionally `train` and
            `dev`, or only tables of scored pairs. Any other folder stands for all the data sets in it.

    Returns:
        The data sets, each named after its file or folder.

    Raises:
        InputError: If there is no data set, or a file is unreadable or malformed. The message gives the
            file, the line and the cause.
    """
    path = Path(path)
    if not path.is_dir():
        return [_from_table(path.stem, read_rows(path, _DATASET_COLUMNS))]
    if any((path / part).exists() for part in _BEIR_PARTS):
        documents = _read_texts_by_id(path / "corpus.jsonl")
        queries = read_judged_queries(path, lambda document_id: document_id in documents)
        return [Retrieval(path.resolve().name, documents, queries)]
    return _read_folder(path)


def read_labelled_pairs(path: PathLike) -> list[tuple[str, str, bool]]:
    """Read pairs of texts that are labelled as paraphrases or not.

    Args:
        path: A table with the columns `sentence1`, `sentence2` and `label`. A label is 1 or 0, true or
            false, or yes or no.

    Returns:
        (text, text, whether they mean the same) for each row.

    Raises:
        InputError: If the file is unreadable or malformed, or all its labels are equal.
    """
    rows = read_rows(Path(path), "sentence1, sentence2 and label")
    return examples.labelled_pairs(rows)


def read_pairs(path: PathLike) -> list[tuple[str, str]]:
    """Read the columns `sentence1` and `sentence2` of a table."""
    rows = read_rows(Path(path), "sentence1 and sentence2")
    return [(row.text("sentence1"), row.text("sentence2")) for row in rows]


def read_judged_queries(folder: PathLike, is_document: Callable[[str], object] = bool) -> list[JudgedQuery]:
    """Read the queries of a BEIR folder, with their judgements.

    Args:
        folder: A folder with `queries.jsonl` and `qrels/test.tsv`. If `qrels` holds just one `.tsv` file,
            that may have any name. No corpus is needed.
        is_document: Tells whether a judged document id exists. By default every id is accepted.

    Returns:
        The queries that have a relevant document.

    Raises:
        InputError: If a file is unreadable or malformed, a judgement names an unknown query or document,
            or no document is relevant.
    """
    texts = _read_texts_by_id(Path(folder) / "queries.jsonl")
    rows = read_rows(_qrels_file(Path(folder)), "query-id, corpus-id and score")
    queries = []
    for query_id, grades in examples.grades_by_query(rows, texts, is_document).items():
        if max(grades.values()) > 0:
            queries.append(JudgedQuery(texts[query_id], grades))
    if not queries:
        raise rows[-1].error("the file ends without a score above 0. Give relevant documents 1 or more.")
    return queries


def read_unlabelled(path: PathLike) -> list[str]:
    """Read texts to fit on.

    Args:
        path: A `.tsv`, `.csv` or `.jsonl` table of texts or pairs. Any other file has one text a line.

    Returns:
        The table's texts without their labels or scores, or the lines that aren't blank.

    Raises:
        InputError: If the file is unreadable or malformed.
    """
    path = Path(path)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return [line.strip() for line in read_lines(path) if line.strip()]
    return examples.unlabelled_texts(read_rows(path, _DATASET_COLUMNS))


def _read_texts_by_id(path: Path) -> dict[str, str]:
    return examples.texts_by_id(read_rows(path, "_id and text"))


def _qrels_file(folder: Path) -> Path:
    files = list((folder / "qrels").glob("*.tsv"))
    return files[0] if len(files) == 1 else folder / "qrels" / "test.tsv"


def _read_folder(folder: Path) -> list[Dataset]:
    """Return the one data set that a folder's tables make, or else those of each subfolder and table."""
    children = sorted(child for child in folder.glob("*") if not child.name.startswith("."))
    files = [child for child in children if child.suffix.lower() in TABLE_SUFFIXES]
    subfolders = [child for child in children if child.is_dir()]
    if not files and not subfolders:
        raise InputError(f"{folder} holds no data set. Pass a folder with .tsv, .csv or .jsonl files.")
    tables = {file: read_rows(file, _DATASET_COLUMNS) for file in files}
    if not subfolders:
        dataset = _from_related_tables(folder.resolve().name, tables)
        if dataset is not None:
            return [dataset]
    datasets = []
    for subfolder in subfolders:
        datasets += read_datasets(subfolder)
    for file, rows in tables.items():
        datasets.append(_from_table(file.stem, rows))
    return datasets


def _from_related_tables(name: str, tables: dict[Path, list[DatasetRow]]) -> Dataset | None:
    """Return the data set whose splits or subsets the tables are, or None if they are unrelated."""
    splits = {file.stem.lower(): rows for file, rows in tables.items()}
    if len(splits) == len(tables):
        if splits.keys() == {"all"}:
            return _from_table(name, splits["all"])
        if "test" in splits and splits.keys() <= _SPLITS:
            return _from_splits(name, splits["test"], splits.get("train", []), splits.get("dev", []))
    if all("score" in rows[0].cells for rows in tables.values()):
        return Similarity(name, [examples.scored_pairs(rows) for rows in tables.values()])
    return None


def _from_table(name: str, rows: list[DatasetRow]) -> Dataset:
    return _from_splits(name, rows, train=[], dev=[])


def _from_splits(
    name: str, test: list[DatasetRow], train: list[DatasetRow], dev: list[DatasetRow]
) -> Dataset:
    """Return the kind of data set that the columns of `test` call for. The other splits may be empty."""
    columns = test[0].cells.keys()
    if "sentence1" in columns:
        train_texts = examples.unlabelled_texts(train)
        if "score" in columns:
            return Similarity(name, [examples.scored_pairs(test)], train_texts)
        return Paraphrases(name, examples.labelled_pairs(test), train_texts)
    if "text" not in columns or "label" not in columns:
        raise test[0].error(f"these columns make no data set. Name them {_DATASET_COLUMNS}.")
    if not train:
        examples.check_class_sizes(test, held_out=[])
        return Classification(name, train=examples.labelled_texts(test))
    examples.check_class_sizes(train, held_out=dev + test)
    return Classification(
        name,
        train=examples.labelled_texts(train),
        dev=examples.labelled_texts(dev),
        test=examples.labelled_texts(test),
    )
