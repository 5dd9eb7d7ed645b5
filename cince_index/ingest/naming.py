"""Gives each file the name that its records have as `source`, and that their ids begin with."""

from pathlib import Path

from cince_index.ingest import places
from cince_index.ingest.catalogue import IndexedFile
from cince_index.ingest.sources import Sources


def name_files(found: list[IndexedFile], others: list[IndexedFile], sources: Sources) -> None:
    """Name each found file by its path within its root: the outermost folder that was ever a source.

    A file keeps its name for as long as its root stays the same. No name is that of one of the `others`.
    """
    known_roots = {file.root: file.root_as_named for file in [*found, *others] if file.root != file.path}
    spellings = known_roots | sources.named
    folders = sorted({*known_roots, *sources.folders} - {""}, key=len)
    for file in found:
        root = next((folder for folder in folders if places.is_within(file.path, folder)), file.path)
        if root != file.root:
            file.name = ""
        file.root = root
        file.root_as_named = spellings.get(root, root)
    taken = {file.name for file in [*found, *others]}
    for file in found:
        if not file.name:
            file.name = _free_name(file, taken)
            file.is_current = False
            taken.add(file.name)


def _free_name(file: IndexedFile, taken: set[str]) -> str:
    """If another source has a file of that name, put as many folders before it as tell the two apart."""
    name = places.relative(file.path, file.root)
    if name and name not in taken:
        return name
    outer_names = list(Path(file.root).parts[1:])
    while not name or name in taken:
        name = f"{outer_names.pop()}/{name}".rstrip("/") if outer_names else f"{name}+"
    return name
