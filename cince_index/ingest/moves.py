"""Finds out where indexed files are now, after their project, their source or they themselves have moved."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from cince_index.ingest import places
from cince_index.ingest.catalogue import IndexedFile, content_digest
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.sources import Sources


def follow_moves(files: list[IndexedFile], sources: Sources, index_folder: str, options: SyncOptions) -> None:
    """Bring the files' paths up to date. Those that haven't evidently moved keep theirs."""
    above_sources = places.with_ancestors(sources.named)
    for group in _by_root(files):
        _follow_index_or_link(group, sources, above_sources, index_folder)
    movable = [file for file in files if options.metadata in (None, file.metadata)]  # Not another tenant's.
    lost_groups = [group for group in _by_root(movable) if not os.path.lexists(group[0].root)]
    for source in sources.without_any_of(file.path for file in files) if lost_groups else []:
        if source in sources.folders:
            _follow_folder(source, lost_groups, sources)
    absent = [file for file in movable if file.digest and file.path not in sources.files]
    known = {file.path for file in files}
    _follow_renames(absent, [path for path in sources.files if path not in known], sources)


def _by_root(files: Iterable[IndexedFile]) -> list[list[IndexedFile]]:
    groups = defaultdict(list)
    for file in files:
        if file.root:
            groups[file.root, file.root_as_named, file.index_folder].append(file)
    return list(groups.values())


def _follow_index_or_link(
    group: list[IndexedFile], sources: Sources, above_sources: set[str], index_folder: str
) -> None:
    """A root is where it was as seen from the index, or else where it was. The sources say which."""
    first = group[0]
    spellings = [first.root_as_named]
    if index_folder and first.index_folder not in ("", index_folder):
        spellings.insert(0, _seen_from(first.root_as_named, first.index_folder, index_folder))
    roots = {spelling: places.real(spelling) for spelling in spellings}
    named = [spelling for spelling, root in roots.items() if root in above_sources or sources.cover(root)]
    if not named:
        return
    spelling = max(named, key=os.path.lexists)
    root = roots[spelling]
    for file in group:
        if file.root != root:
            file.follow(file.root, root)
        file.root_as_named = spelling
        file.index_folder = index_folder


def _seen_from(path: str, old_folder: str, new_folder: str) -> str:
    """Return the path that is to the new folder what `path` is to the old one."""
    if Path(path).drive != Path(old_folder).drive:
        return path
    return os.path.normpath(Path(new_folder, os.path.relpath(path, old_folder)))


def _follow_folder(source: str, lost_groups: list[list[IndexedFile]], sources: Sources) -> None:
    """A new folder is a lost root under another name, if it has most of that one's files unchanged."""
    for group in lost_groups:
        paths = {file: places.moved(file.path, file.root, source) for file in group}
        present = [file for file in group if paths[file] in sources.files]
        unchanged = [file for file in present if file.digest and file.digest == content_digest(paths[file])]
        if len(unchanged) > len(group) / 2:
            for file in group:
                file.follow(file.root, source)
            lost_groups.remove(group)
            return


def _follow_renames(absent: list[IndexedFile], new_paths: list[str], sources: Sources) -> None:
    """A new file is a lost one under another name, if it has the same bytes."""
    lost = defaultdict(list)
    for file in absent if new_paths else []:
        was_a_source = file.path == file.root
        if (was_a_source or sources.cover(file.path)) and not os.path.lexists(file.path):
            lost[file.digest].append(file)
    for path in new_paths if lost else []:
        if equals := lost.get(content_digest(path)):
            file = equals.pop(0)
            file.path = path
            file.name = ""
