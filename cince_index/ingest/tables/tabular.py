"""Users' files as text, rows of cells or JSON values. An error gives the line; `naming` adds the file."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from cince_index.errors import InputError

Grid = list[tuple[int, list[str]]]  # The rows that aren't empty, each after its number.
IsHeader = Callable[[list[str]], bool]

_NO_SEPARATOR = "\x1f"  # For a single column, whose texts may hold bare commas.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
_ROWS_TO_JUDGE = 50
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_PROPERLY_QUOTED = re.compile(r'[^"]*|"(?:[^"]|"")*+"')


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from error
    except InputError as error:
        raise InputError(f"{path}, {error}") from error


def read_text(path: Path, encoding: str | None = None, note: Callable[[str], None] = lambda _: None) -> str:
    """The text, with "\\n" for every line end. `encoding` is for a file that isn't evidently Unicode."""
    import chardet

    data = path.read_bytes()
    # Given the DOS and Mac encodings too, it picks one of those for a short Windows file.
    among: Any = (
        {"include_encodings": [encoding, *_UNICODE]}
        if encoding
        else {"encoding_era": chardet.EncodingEra.MODERN_WEB}
    )
    if not (
        found := chardet.detect(data, max_bytes=len(data) + 1, no_match_encoding=encoding, **among)[
            "encoding"
        ]
    ):
        raise InputError("it holds binary data or control characters. If it is text, save it as plain UTF-8.")
    if not encoding and not found.lower().startswith(("utf", "ascii")):
        note(f"Read as {found}. If letters come out wrong, pass --encoding.")
    try:
        return _plain(data.decode(found))
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start:,} is not {found}. Save it as UTF-8.") from error


def json_values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value of JSON or JSON Lines, after the line that it starts on."""
    decoder, line, counted, end = json.JSONDecoder(strict=False), 1, 0, 0
    while start := _NOT_SPACE.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {line}: not JSON ({error}). Mend or remove what starts there.") from error
        yield line, value


def delimited(
    text: str, is_header: IsHeader, separators: Sequence[str] = (_NO_SEPARATOR, "\t", "|", ";", ",")
) -> tuple[Grid, str]:
    """The rows, with their cells stripped, and the separator. A tie goes to the earlier one."""
    csv.field_size_limit(2**31 - 1)

    def fit(separator: str) -> tuple[bool, float, int]:
        """Is there a header, and how many rows are as wide as it is?"""
        grid = list(islice(_rows(text[:1_000_000], separator, strict=False), _ROWS_TO_JUDGE))
        header = grid[header_at(grid, is_header)][1] if grid else []
        alike = sum(len(cells) == len(header) for _, cells in grid) / max(len(grid), 1)
        return is_header(header), alike if len(header) > 1 else 0.5, len(header)

    separator = max(separators, key=fit)
    return list(_rows(text, separator, strict=True)), separator


def header_at(grid: Grid, is_header: IsHeader) -> int:
    """Where the header is, or else the first full row. Titles above it fill fewer cells than it does."""
    filled = [sum(map(bool, cells)) for _, cells in grid[:_ROWS_TO_JUDGE]]
    widest, narrow = max(filled), []
    for at, (count, (number, cells)) in enumerate(zip(filled, grid, strict=False)):
        if is_header(cells):
            if 2 * (count + (not cells[0])) > widest:  # A header may lack one name: that of the row numbers.
                return at
            if count > 1 and 2 * filled[at:].count(count) > len(filled) - at:
                narrow.append(at)  # Most rows are as full, so the widest may be one with bare commas.
        if count == widest and at + 1 < len(grid) and grid[at + 1][0] == number + 1:
            break  # The table has begun, and below this row a cell such as "text" is a value.
    full = (at for at, count in enumerate(filled) if count + (count > 1 and "" in grid[at][1]) >= widest)
    return narrow[-1] if narrow else next(full)


def below(header: list[str], rows: Grid) -> Iterator[tuple[int, list[str]]]:
    """The rows under a header, each as wide as it is, without the repeats of it that joined exports have."""
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line}: {len(cells)} cells under a header of {len(header)}. "
                "Put quotes around a cell that holds the separator."
            )
        cells = (cells + [""] * len(header))[: len(header)]
        if cells != header or len(header) == 1:
            yield line, cells


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    bare = separator in ("\t", _NO_SEPARATOR) and _has_stray_quote(text, separator)
    reader, line = _reader(text, separator, strict=strict, bare=bare), 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'line {line}: the row has a stray quote ({error}). Inside quotes, write a quote as "".'
        ) from error


def _has_stray_quote(text: str, separator: str) -> bool:
    """Tab-separated files are often written with no quoting at all; then a quote is part of the text."""
    lines = [line for line in text.split("\n") if line]
    if separator in text and len({line.count(separator) for line in lines}) == 1:
        # Each line is a whole row, so a quote that one opens and a later one closes must not join them.
        return not all(_PROPERLY_QUOTED.fullmatch(cell) for line in lines for cell in line.split(separator))
    try:
        for _ in _reader(text, separator, strict=True, bare=False):
            pass
    except csv.Error:
        return True
    return False


def _reader(text: str, separator: str, *, strict: bool, bare: bool) -> Any:
    quoting: Any = csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
    lines = io.StringIO(text)
    return csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict)
