"""Users' files, as texts to index. docs/files.md describes each format."""

from pathlib import Path
from zipfile import ZipFile

from cince_index.errors import InputError
from cince_index.ingest.documents import formats as documents
from cince_index.ingest.entry import Entry, Reading
from cince_index.ingest.tables import formats as tables
from cince_index.ingest.tables.columns import table_entries

MAX_FILE_BYTES = 4 * 10**9

_DOCUMENTS = {
    **dict.fromkeys([".txt", ".text", ".rst", ".md", ".markdown"], documents.plain),
    **dict.fromkeys([".html", ".htm"], documents.html),
    ".pdf": documents.pdf,
    ".docx": documents.word,
}
_TABLES = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], tables.json_values),
    **dict.fromkeys([".csv", ".tsv"], tables.delimited),
    **dict.fromkeys([".xlsx", ".xlsm"], tables.excel),
    ".parquet": tables.parquet,
}
SUFFIXES = [*_DOCUMENTS, *_TABLES]

__all__ = ["SUFFIXES", "Entry", "Reading", "options_for", "read"]


def read(path: Path, reading: Reading) -> list[Entry]:
    """All of a file, or an InputError with the cause. A file without a suffix is plain text."""
    suffix = path.suffix.lower() or ".txt"
    if suffix not in SUFFIXES:
        raise InputError(f"{suffix} files can't be read. Save it as one of {' '.join(SUFFIXES)}.")
    try:
        if _size(path, suffix) > MAX_FILE_BYTES:
            raise InputError(f"It is over the limit of {MAX_FILE_BYTES:,} bytes. Split it into several.")
        if suffix in _DOCUMENTS:
            return list(_DOCUMENTS[suffix](path, reading))
        return table_entries(_TABLES[suffix](path, reading), reading)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        cure = "pip install 'cince-index[documents]'"
        raise InputError(f"Reading {suffix} files needs {error.name}: {cure}") from error
    except Exception as error:  # Parsers raise all sorts of things for a damaged file.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{error.strerror}.") from error
        raise InputError(f"It is damaged, locked with a password, or no {suffix} file ({error}).") from error


def options_for(path: Path) -> list[str]:
    """The fields of `Reading` that bear on this type of file."""
    suffix = path.suffix.lower() or ".txt"
    if suffix in _TABLES:
        return ["text", "id", "encoding"]
    return ["lines", "encoding"] if _DOCUMENTS.get(suffix) is documents.plain else ["encoding"]


def _size(path: Path, suffix: str) -> int:
    if suffix not in (".docx", ".xlsx", ".xlsm"):
        return path.stat().st_size
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
