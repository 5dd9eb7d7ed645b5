"""Finds the user's cache, digests files, and writes them whole or not at all."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import xxhash

PathLike = str | os.PathLike[str]


def cache_folder(name: str) -> Path:
    """Return a folder in the user's cache, or under `CINCE_CACHE` if that is set. It may not exist yet."""
    return Path(os.environ.get("CINCE_CACHE") or platformdirs.user_cache_dir("cince-index")) / name


def files_digest(paths: Iterable[Path]) -> str:
    """Return a digest of the files' contents, in the given order. Their names and places play no part."""
    digest = xxhash.xxh3_128()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or make a folder; it becomes `target` if the block succeeds.

    A file replaces a file. A folder replaces only an empty folder.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
    try:
        draft = scratch / "draft"
        yield draft
        for path in [draft, *draft.rglob("*")]:
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        if draft.is_dir() and target.is_dir():
            target.rmdir()  # Windows renames nothing onto a folder, even an empty one.
        draft.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
