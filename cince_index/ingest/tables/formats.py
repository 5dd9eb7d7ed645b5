"""Files of rows."""

import datetime
import json
import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from cince_index.errors import InputError
from cince_index.ingest.entry import Reading
from cince_index.ingest.tables import tabular
from cince_index.ingest.tables.columns import Table, names_text


def json_values(path: Path, reading: Reading) -> list[Table]:
    """JSON and JSON Lines alike, as each is often saved under the other's suffix."""
    values = list(tabular.json_values(reading.decode(path)))
    rows = [({"line": line}, value) for line, value in values]
    if len(values) == 1 and (listed := _json_rows(values[0][1], reading)) is not None:
        rows = [({"row": number}, value) for number, value in enumerate(listed, 1)]
    return [Table([(place, _json_cells(place, value)) for place, value in rows])]


def parquet(path: Path, reading: Reading) -> list[Table]:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as file:
        rows = ParquetFile(file).read().to_pylist()
    return [Table([({"row": number}, row) for number, row in enumerate(rows, 1)])]


def delimited(path: Path, reading: Reading) -> list[Table]:
    grid, separator = tabular.delimited(reading.decode(path), partial(names_text, reading=reading))
    return [_table(grid, "line", reading, separator=separator)]


def excel(path: Path, reading: Reading) -> list[Table]:
    from openpyxl import load_workbook

    tables = []
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # It warns of styles.
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                reading.note(f"Left out the hidden sheet {sheet.title!r}.")
                continue
            sheet.reset_dimensions()  # Some programs store a wrong size.
            rows = enumerate(([_shown(cell) for cell in row] for row in sheet.iter_rows()), 1)
            tables.append(_table([row for row in rows if any(row[1])], "row", reading, sheet=sheet.title))
    return tables


def _json_rows(value: Any, reading: Reading) -> list[Any] | None:
    """The rows in a file's only value, or None if that value is itself the row."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    kinds = (dict, str) if len(value) == 1 else (dict,)  # Beside other keys, strings are a row's tags.
    lists = [key for key, item in value.items() if isinstance(item, list) and item and type(item[0]) in kinds]
    if len(lists) == 1 and not names_text([key for key in value if key not in lists], reading):
        if len(value) > 1:
            reading.note(f"The rows are those in {lists[0]!r}; the keys beside it are left out.")
        return list(value[lists[0]])
    if all(isinstance(item, dict) for item in value.values()):
        return [{"id": key, **item} for key, item in value.items()]
    return None


def _json_cells(place: dict[str, int], value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        [(unit, number)] = place.items()
        raise InputError(f"Its {unit} {number} is {json.dumps(value):.40}, not an object or a string.")
    # BEIR and LangChain nest their fields, and a filter sees only the top level.
    if isinstance(nested := value.get("metadata"), dict) and nested.keys().isdisjoint(value):
        return {key: item for key, item in value.items() if key != "metadata"} | nested
    return value


def _shown(cell: Any) -> str:
    """A cell as text, so that a sheet is read as its CSV would be."""
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if type(value) in (int, float) and value == int(value):
        zeros = re.fullmatch("0+", cell.number_format or "")  # The format 000 shows 7 as 007.
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return "" if value is None else str(value).strip()


def _table(grid: tabular.Grid, unit: str, reading: Reading, *, separator: str = "", sheet: str = "") -> Table:
    if not grid:
        return Table([])
    at = tabular.header_at(grid, partial(names_text, reading=reading))
    first, header = grid[at]
    if at:
        reading.note(f"The header is on {unit} {first}; what stands above it is left out.")
    if sheet:  # A cell can't have slipped there, so a column needs no name.
        header = header + [""] * (max(len(cells) for _, cells in grid) - len(header))
    names: dict[str, None] = {}
    for column, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column {column}"
        names[f"{name} {column}" if name in names else name] = None
    rows = []
    for number, cells in tabular.below(header, grid[at + 1 :]):
        place = ({"sheet": sheet} if sheet else {}) | {unit: number}
        rows.append((place, {name: cell for name, cell in zip(names, cells, strict=False) if cell}))
    return Table(rows, list(names), sheet=sheet, separator=separator)
