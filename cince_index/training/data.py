"""Reads pairs and texts to train on from plain text, delimited and JSON Lines files."""

from pathlib import Path
from typing import Any

from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest.decoding import errors_naming, read_text
from cince_index.ingest.tables.names import is_training_text
from cince_index.ingest.tables.reader import DELIMITED_SUFFIXES, JSON_SUFFIXES, Row, read_table
from cince_index.training.checks import checked_pair


def read_pairs(*paths: PathLike) -> list[tuple[str, str]]:
    """Read pairs of texts that mean the same, from files with two texts on each row.

    Args:
        *paths: The files. A `.jsonl`, `.ndjson` or `.json` file has an array or an object of two strings on
            each line. A `.csv` file has two columns, and any other file has a tab between the two texts.
            A header, such as `sentence1` and `sentence2`, is optional.

    Returns:
        The pairs of all the files, in order.

    Raises:
        InputError: If a file can't be read, holds no pairs, or has a row that isn't just two texts.
    """
    pairs = []
    for path in map(Path, paths):
        with errors_naming(path):
            pairs += _file_pairs(path)
    return pairs


def read_texts(*paths: PathLike) -> list[str]:
    """Read texts to train on.

    Args:
        *paths: The files. A `.csv` or `.tsv` file gives its columns that are named like `text`, `title`,
            `sentence` or `question`. A `.jsonl`, `.ndjson` or `.json` file gives its strings, or its
            objects' fields with such names. Any other file gives its lines.

    Returns:
        The texts of all the files, in order. They are stripped, and blank ones are left out.

    Raises:
        InputError: If a file can't be read, holds no text, is malformed, or has no column with such a name.
    """
    texts = []
    for path in map(Path, paths):
        with errors_naming(path):
            texts += _file_texts(path)
    return texts


def _file_pairs(path: Path) -> list[tuple[str, str]]:
    # Without a header, only the suffix tells a comma between two texts from one inside a text.
    separators = ("\t", "|", ";", ",") if path.suffix.lower() == ".csv" else ("\t",)
    table = read_table(path, _is_pair_header, separators=separators)
    rows = [(row.number, _pair_cells(row, is_delimited=table.is_delimited)) for row in table.rows]
    if not rows:
        raise InputError("it holds no pairs. Put two texts that mean the same on each line.")
    if all(isinstance(cells, list) and len(cells) == 1 for _, cells in rows):
        raise InputError("it has one column. Separate each pair with a tab, or name a CSV file .csv.")
    return [checked_pair(cells, f"line {line}") for line, cells in rows]


def _is_pair_header(cells: list[str]) -> bool:
    names = [cell for cell in cells if cell]
    return len(names) > 1 and all(is_training_text(name) for name in names)


def _pair_cells(row: Row, *, is_delimited: bool) -> Any:
    """Return what should be a row's two texts, without the empty cells that spreadsheets add after them."""
    if isinstance(row.value, dict):
        return list(row.value.values())
    if is_delimited and not any(row.value[2:]):
        return row.value[:2]
    return row.value


def _file_texts(path: Path) -> list[str]:
    if path.suffix.lower() in DELIMITED_SUFFIXES + JSON_SUFFIXES:
        cells = _table_texts(path)
    else:
        cells = read_text(path).split("\n")
    texts = [cell.strip() for cell in cells if cell.strip()]
    if not texts:
        raise InputError("it holds no text. Put a sentence or paragraph on each line.")
    return texts


def _table_texts(path: Path) -> list[str]:
    table = read_table(path, _has_text_column)
    texts = []
    for row in table.rows:
        if table.is_delimited and table.header is None:
            raise InputError(f"line {row.number} is no header with a `text` column. Start the file with one.")
        texts += _row_texts(row)
    return texts


def _has_text_column(cells: list[str]) -> bool:
    return any(is_training_text(cell) for cell in cells)


def _row_texts(row: Row) -> list[str]:
    """Return the cells that are named like a text, or the row itself if it is a JSON string."""
    named_cells = row.named_cells()
    if named_cells is None:
        cells = [row.value]
    else:
        cells = [cell for name, cell in named_cells if is_training_text(name)]
    texts = [cell for cell in cells if cell is not None]
    if not cells or not all(isinstance(text, str) for text in texts):
        raise InputError(f"line {row.number} has no text under a name like `text`. Add or rename it.")
    return texts
