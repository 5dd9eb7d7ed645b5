"""Reads a user's file as entries to index, in the format that its suffix names.

docs/files.md describes each format.
"""

import os
import stat
from pathlib import Path
from zipfile import ZipFile

from cince_index.errors import InputError
from cince_index.extras import install_hint
from cince_index.ingest.documents.formats import DOCUMENT_SUFFIXES, TEXT_SUFFIXES, read_document
from cince_index.ingest.entry import Contents, Reading
from cince_index.ingest.options import ReadingOptions
from cince_index.ingest.tables.entries import table_contents
from cince_index.ingest.tables.formats import read_delimited, read_excel, read_json, read_parquet
from cince_index.ingest.tables.reader import DELIMITED_SUFFIXES, JSON_SUFFIXES

# Raise this whenever a reader gives other entries for the same file. Each sync then reads that file again.
READERS_VERSION = 1
MAX_FILE_BYTES = 4 * 10**9

EXCEL_SUFFIXES = (".xlsx", ".xlsm")
_ZIPPED_SUFFIXES = (".docx", *EXCEL_SUFFIXES)
_TABLE_READERS = {
    **dict.fromkeys(JSON_SUFFIXES, read_json),
    **dict.fromkeys(DELIMITED_SUFFIXES, read_delimited),
    **dict.fromkeys(EXCEL_SUFFIXES, read_excel),
    ".parquet": read_parquet,
}
SUFFIXES = [*DOCUMENT_SUFFIXES, *_TABLE_READERS]


def read(path: Path, reading: Reading) -> Contents:
    """Read the whole of a file, or raise an InputError that gives the cause but not the path."""
    suffix = _format_of(str(path))
    if suffix not in SUFFIXES:
        raise InputError(f"{suffix} files can't be read. Save it as one of {' '.join(SUFFIXES)}.")
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError("It is a pipe or a device. Save what it gives as a file.")
        if _unpacked_size(path, suffix) > MAX_FILE_BYTES:
            raise InputError(f"It is over the limit of {MAX_FILE_BYTES:,} bytes. Split it into several.")
        if suffix in DOCUMENT_SUFFIXES:
            return Contents(read_document(path, suffix, reading))
        return table_contents(_TABLE_READERS[suffix](path, reading), reading)
    except InputError:
        raise
    except Exception as error:  # Parsers raise all sorts of things for a damaged file.
        raise InputError(_cause(error, suffix)) from error


def applicable(options: ReadingOptions, path: str) -> ReadingOptions:
    """Return those of the options that have a value, and that apply to this type of file."""
    names = ["encoding", "passage_size"]
    if is_table(path):
        names = ["text", "id", *names]
    elif _format_of(path) in TEXT_SUFFIXES:
        names = ["lines", *names]
    return {name: options[name] for name in names if options.get(name)}


def is_table(path: str) -> bool:
    return suffix_of(path) in _TABLE_READERS


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _format_of(path: str) -> str:
    """A file without a suffix counts as plain text."""
    return suffix_of(path) or ".txt"


def _unpacked_size(path: Path, suffix: str) -> int:
    if suffix not in _ZIPPED_SUFFIXES:
        return path.stat().st_size
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _cause(error: Exception, suffix: str) -> str:
    match error:
        case ModuleNotFoundError():
            extra = "parquet" if suffix == ".parquet" else "documents"
            return f"Reading {suffix} files needs the `{extra}` extra. Run: {install_hint(extra)}"
        case MemoryError():
            return "There isn't enough memory to read it. Split it into several."
        case RecursionError():
            return "It is nested too deeply."
        case OSError() if error.strerror:
            return f"{error.strerror}."
    if suffix in (*_ZIPPED_SUFFIXES, ".pdf"):
        return f"It is damaged, locked with a password, or no {suffix} file ({error})."
    return f"It is damaged, or no {suffix} file ({error})."
