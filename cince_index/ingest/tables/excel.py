"""Reads the sheets of a workbook as text, so that a sheet gives what its CSV would."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from cince_index.ingest.decoding import Note
from cince_index.ingest.spool import Spool
from cince_index.ingest.tables.cells import format_datetime
from cince_index.ingest.tables.grid import GridRow

_FORMULA_WITHOUT_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_EMPTY_TEXT_RESULT = re.compile(rb't="str"[^>]*+><f[^<]*+</f><v(?: ?/|></v)>')
_BLOCK_BYTES = 1_000_000


def sheet_grids(path: Path, note: Note) -> Iterator[tuple[str, Spool[GridRow]]]:
    """Yield the name of each visible sheet, with its rows that aren't empty."""
    with path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles.
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, _grid(sheet)
            else:
                note(f"Left out the hidden sheet {sheet.title!r}.")
    if _has_formulas_without_results(path):
        note("Formulas without a stored result are read as empty. Open it in Excel, and save it.")


def _grid(sheet: Any) -> Spool[GridRow]:
    sheet.reset_dimensions()  # Some programs store a wrong size.
    grid: Spool[GridRow] = Spool()
    with warnings.catch_warnings(action="ignore"):
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = [_cell_text(cell) for cell in row]
            if any(cells):
                grid.append((number, cells))
    return grid


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n").strip()
    if isinstance(value, datetime):
        return format_datetime(value)
    if type(value) in (int, float) and value == int(value):
        digits = str(int(value))
        if re.fullmatch("0+", cell.number_format or ""):  # The format 000 shows 7 as 007.
            return digits.zfill(len(cell.number_format))
        return digits
    return str(value)


def _has_formulas_without_results(path: Path) -> bool:
    """Programs that can't calculate write those. openpyxl shows them just as it does empty cells."""
    with ZipFile(path) as archive:
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as sheet:
                for block in iter(partial(sheet.read, _BLOCK_BYTES), b""):
                    if _FORMULA_WITHOUT_RESULT.search(_EMPTY_TEXT_RESULT.sub(b"", block)):
                        return True
    return False
