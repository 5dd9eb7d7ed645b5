"""Compares absolute paths. They are strings, as `Path` would triple the time of a sync of unchanged files."""

import os
from collections.abc import Container, Iterable, Iterator
from pathlib import Path


def is_within(path: str, folder: str) -> bool:
    """Say whether a path is the folder itself, or anywhere under it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def lineage(path: str) -> Iterator[str]:
    """Yield a path, and then each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield parent
        path = parent


def is_within_any(path: str, folders: Container[str]) -> bool:
    return any(folder in folders for folder in lineage(path))


def with_ancestors(paths: Iterable[str]) -> set[str]:
    """Return the paths, and every folder that holds one."""
    found = set()
    for path in paths:
        for ancestor in lineage(path):
            if ancestor in found:
                break
            found.add(ancestor)
    return found


def relative(path: str, folder: str) -> str:
    """Return the rest of a path within a folder, with forward slashes on any system."""
    return path[len(folder) :].lstrip(os.sep).replace(os.sep, "/")


def moved(path: str, old_folder: str, new_folder: str) -> str:
    """Return where a path within a folder is after that folder's move."""
    return str(Path(new_folder, relative(path, old_folder)))


def spelled_out(path: str | os.PathLike[str]) -> str:
    """Return an absolute path in which only the last part may be a link."""
    named = Path(path)
    return str(named.resolve() if named.name in ("", "..") else named.parent.resolve() / named.name)


def real(path: str) -> str:
    """Follow a link to a folder. A link to a file keeps its name, which tells the format."""
    return os.path.realpath(path) if os.path.isdir(path) else path
