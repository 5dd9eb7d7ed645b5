"""Reads a user's file as entries to index, in the format that its suffix names.

docs/files.md describes each format.
"""

from pathlib import Path
from zipfile import ZipFile

from cince_index.errors import InputError
from cince_index.extras import install_hint
from cince_index.ingest.documents.formats import DOCUMENT_SUFFIXES, TEXT_SUFFIXES, read_document
from cince_index.ingest.entry import Entry, Reading
from cince_index.ingest.tables.entries import table_entries
from cince_index.ingest.tables.formats import read_delimited, read_excel, read_json, read_parquet
from cince_index.ingest.tables.reader import DELIMITED_SUFFIXES, JSON_SUFFIXES

__all__ = ["SUFFIXES", "Entry", "Reading", "options_for", "read"]

MAX_FILE_BYTES = 4 * 10**9

_ZIPPED_SUFFIXES = (".docx", ".xlsx", ".xlsm")
_TABLE_READERS = {
    **dict.fromkeys(JSON_SUFFIXES, read_json),
    **dict.fromkeys(DELIMITED_SUFFIXES, read_delimited),
    ".xlsx": read_excel,
    ".xlsm": read_excel,
    ".parquet": read_parquet,
}
SUFFIXES = [*DOCUMENT_SUFFIXES, *_TABLE_READERS]


def read(path: Path, reading: Reading) -> list[Entry]:
    """Return all the entries of a file, or raise an InputError that gives the cause but not the path."""
    suffix = _suffix(path)
    if suffix not in SUFFIXES:
        raise InputError(f"{suffix} files can't be read. Save it as one of {' '.join(SUFFIXES)}.")
    try:
        if _unpacked_size(path) > MAX_FILE_BYTES:
            raise InputError(f"It is over the limit of {MAX_FILE_BYTES:,} bytes. Split it into several.")
        if suffix in DOCUMENT_SUFFIXES:
            return read_document(path, suffix, reading)
        tables = _TABLE_READERS[suffix](path, reading)
        return table_entries(tables, reading)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        extra = "parquet" if suffix == ".parquet" else "documents"
        cure = install_hint(extra)
        raise InputError(f"Reading {suffix} files needs the `{extra}` extra. Run: {cure}") from error
    except Exception as error:  # Parsers raise all sorts of things for a damaged file.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{error.strerror}.") from error
        raise InputError(f"It is damaged, locked with a password, or no {suffix} file ({error}).") from error


def options_for(path: Path) -> list[str]:
    """Return the names of the fields of `Reading` that apply to this type of file."""
    suffix = _suffix(path)
    if suffix in _TABLE_READERS:
        return ["text", "id", "encoding"]
    if suffix in TEXT_SUFFIXES:
        return ["lines", "encoding"]
    return ["encoding"]


def _suffix(path: Path) -> str:
    """Return the suffix in lower case. A file without one counts as plain text."""
    return path.suffix.lower() or ".txt"


def _unpacked_size(path: Path) -> int:
    if _suffix(path) not in _ZIPPED_SUFFIXES:
        return path.stat().st_size
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
