"""Checks the rows of a data set, and turns them into texts, pairs and relevance grades."""

import math
from collections import Counter
from collections.abc import Callable, Container

from cince_index.evaluation.rows import DatasetRow
from cince_index.ingest.tables.numerals import find_decimal_mark, parse_number

_MIN_TEXTS_PER_LABEL = 4
_MAX_GRADE = 100
_TRUE_LABELS = ("1", "1.0", "true", "yes")
_FALSE_LABELS = ("0", "0.0", "false", "no")


def scored_pairs(rows: list[DatasetRow]) -> list[tuple[str, str, float]]:
    """Return (text, text, score) for each row. The scores must not all be equal."""
    scores = _scores(rows)
    pairs = [(*_pair(row), score) for row, score in zip(rows, scores, strict=True)]
    if len(set(scores)) < 2:
        raise rows[-1].error("the file ends with all scores equal. A correlation needs different ones.")
    return pairs


def labelled_pairs(rows: list[DatasetRow]) -> list[tuple[str, str, bool]]:
    """Return (text, text, whether they mean the same) for each row. Both labels must occur."""
    pairs = [(*_pair(row), _binary_label(row)) for row in rows]
    if len({label for _, _, label in pairs}) < 2:
        raise rows[-1].error("the file ends with all labels equal. Add pairs of both kinds, 1 and 0.")
    return pairs


def labelled_texts(rows: list[DatasetRow]) -> list[tuple[str, str]]:
    """Return (text, label) for each row."""
    return [(row.text("text"), row.normalised("label")) for row in rows]


def check_class_sizes(train: list[DatasetRow], held_out: list[DatasetRow]) -> None:
    """Raise an InputError unless there are two classes or more, each with enough rows in `train`."""
    counts = Counter(row.normalised("label") for row in train)
    for row in train + held_out:
        count = counts[row.normalised("label")]
        if count < _MIN_TEXTS_PER_LABEL:
            raise row.error(
                f"only {count} row(s) to train on have the label {row.text('label')!r:.40}, and it takes "
                f"{_MIN_TEXTS_PER_LABEL}. Add some, or merge the label with another."
            )
    if len(counts) < 2:
        raise train[-1].error("the file ends with all labels equal. Add texts with another label.")


def unlabelled_texts(rows: list[DatasetRow]) -> list[str]:
    """Return each row's text, or both texts of its pair."""
    texts = []
    for row in rows:
        if "text" in row.cells:
            texts.append(_titled_text(row))
        else:
            texts.extend(_pair(row))
    return texts


def texts_by_id(rows: list[DatasetRow]) -> dict[str, str]:
    """Return the text of each document or query of a BEIR file, by its id."""
    texts: dict[str, str] = {}
    for row in rows:
        row_id = row.text("_id")
        if row_id in texts:
            raise row.error(f"the id {row_id!r:.80} is there twice. Give each line its own.")
        if "text" not in row.cells:
            raise row.error("`text` is missing. Give each line `_id` and `text`.")
        texts[row_id] = _titled_text(row)
    return texts


def grades_by_query(
    rows: list[DatasetRow], query_ids: Container[str], is_document: Callable[[str], object]
) -> dict[str, dict[str, int]]:
    """Return the grades in the rows of a BEIR qrels file, by query id and then by document id."""
    grades: dict[str, dict[str, int]] = {}
    for row, score in zip(rows, _scores(rows), strict=True):
        query = row.text("query-id")
        document = row.text("corpus-id")
        if query not in query_ids:
            raise row.error(f"queries.jsonl has no query {query!r:.80}. Correct the id, or remove the row.")
        if not is_document(document):
            raise row.error(f"there is no document {document!r:.80}. Correct the id, or remove the row.")
        if not score.is_integer() or abs(score) > _MAX_GRADE:
            raise row.error(
                f"the score {score:g} is no grade. "
                f"Use whole numbers up to {_MAX_GRADE}, and 0 for irrelevant."
            )
        query_grades = grades.setdefault(query, {})
        if document in query_grades and query_grades[document] != score:
            raise row.error("an earlier row gives this query and document another score. Remove one.")
        query_grades[document] = int(score)
    return grades


def _titled_text(row: DatasetRow) -> str:
    title = row.text("title", may_be_empty=True)
    text = row.text("text", may_be_empty=True)
    return f"{title} {text}".strip()


def _pair(row: DatasetRow) -> tuple[str, str]:
    return row.text("sentence1"), row.text("sentence2")


def _binary_label(row: DatasetRow) -> bool:
    label = row.normalised("label")
    if label in _TRUE_LABELS:
        return True
    if label in _FALSE_LABELS:
        return False
    raise row.error(f"the label {label!r:.40} is not 1 or 0. For ratings, name the column `score`.")


def _scores(rows: list[DatasetRow]) -> list[float]:
    cells = [row.normalised("score") for row in rows]
    decimal_mark = find_decimal_mark(cells)
    scores = []
    for row, cell in zip(rows, cells, strict=True):
        try:
            score = parse_number(cell, decimal_mark)
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise row.error(f"the score {cell!r:.40} is not a number. Write it like 3 or 2.5.")
        scores.append(score)
    return scores
