"""Training files: plain text, tables (.tsv, .csv) and JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest.tables import tabular
from cince_index.training.checks import checked_pair

_JSON_LINES = {".jsonl", ".ndjson", ".json"}
_TEXT_COLUMN = re.compile(
    r"(text|sentence|question|paraphrase)[ _-]?[12ab]?"
    r"|s[12]|title|anchor|positive|query|document|passage|answer|source|target",
    re.IGNORECASE,
)


def read_pairs(*paths: PathLike) -> list[tuple[str, str]]:
    """Pairs from files with two texts on each row. A header, such as `sentence1` `sentence2`, is optional."""
    pairs = []
    for path in map(Path, paths):
        with tabular.naming(path):
            if not (rows := _pair_rows(tabular.read_text(path), path.suffix.lower())):
                raise InputError("it holds no pairs. Put two texts that mean the same on each line.")
            if all(isinstance(cells, list) and len(cells) == 1 for _, cells in rows):
                raise InputError("it has one column. Separate each pair with a tab, or name a CSV file .csv.")
            pairs += [checked_pair(cells, f"line {line}") for line, cells in rows]
    return pairs


def read_texts(*paths: PathLike) -> list[str]:
    """Each line of a plain file; from a table or JSON Lines, the fields named like `text` or `title`."""
    texts = []
    for path in map(Path, paths):
        with tabular.naming(path):
            cells = _text_cells(tabular.read_text(path), path.suffix.lower())
            if not (found := [cell.strip() for cell in cells if cell and cell.strip()]):
                raise InputError("it holds no text. Put a sentence or paragraph on each line.")
        texts += found
    return texts


def _pair_rows(text: str, suffix: str) -> list[tuple[int, Any]]:
    if suffix in _JSON_LINES:
        values = tabular.json_values(text)
        return [(line, [*row.values()] if isinstance(row, dict) else row) for line, row in values]

    def is_header(cells: list[str]) -> bool:
        return sum(map(_names_text, cells)) == sum(map(bool, cells)) > 1

    # Without a header, only the suffix tells a comma between two texts from one inside a text.
    grid, _ = tabular.delimited(text, is_header, "\t|;," if suffix == ".csv" else "\t")
    if grid and is_header(header := grid[at := tabular.header_at(grid, is_header)][1]):
        grid = list(tabular.below(header, grid[at + 1 :]))
    return [(line, cells if any(cells[2:]) else cells[:2]) for line, cells in grid]


def _text_cells(text: str, suffix: str) -> Iterator[str | None]:
    if suffix in _JSON_LINES:
        for line, row in tabular.json_values(text):
            cells = [row[name] for name in row if _names_text(name)] if isinstance(row, dict) else [row]
            if not cells or not all(isinstance(cell, str | None) for cell in cells):
                raise InputError(f"line {line} has no text under a name like `text`. Add or rename it.")
            yield from cells
    elif suffix not in (".csv", ".tsv"):
        yield from text.split("\n")
    elif grid := tabular.delimited(text, _has_text_column)[0]:
        line, header = grid[at := tabular.header_at(grid, _has_text_column)]
        if not _has_text_column(header):
            raise InputError(f"line {line} is no header with a `text` column. Start the file with one.")
        for _, cells in tabular.below(header, grid[at + 1 :]):
            yield from (cell for name, cell in zip(header, cells, strict=True) if _names_text(name))


def _has_text_column(cells: list[str]) -> bool:
    return any(map(_names_text, cells))


def _names_text(name: str) -> bool:
    return bool(_TEXT_COLUMN.fullmatch(name))
