"""Finds the files of a format 1 index whose project was moved or copied. It knows only their old paths."""

import os
from collections import Counter, defaultdict

from cince_index.ingest import places
from cince_index.ingest.catalogue import Catalogue
from cince_index.ingest.likeness import is_like
from cince_index.ingest.ownership import Ownership
from cince_index.ingest.sources import Sources
from cince_index.store.tables import Tables

_MOST_FILES_TO_COMPARE = 9


def follow_format_1_moves(tables: Tables, catalogue: Catalogue, sources: Sources, index_folder: str) -> None:
    """A new source is an old folder in another place, if over a third of their common files are alike."""
    files = list(catalogue.files.values())
    unplaced = [file for file in files if not file.root and not sources.cover(file.path)]
    ownership = Ownership(catalogue)
    old_paths = defaultdict(list)
    for file in unplaced:
        old_paths[os.path.basename(file.path)].append(file.path)
    for source in sources.without_any_of(file.path for file in files) if unplaced else []:
        for old_source in _places_with_its_files(source, old_paths, sources):
            if not _has_left(old_source, source, index_folder):
                continue
            inside = [file for file in unplaced if places.is_within(file.path, old_source)]
            new_paths = {file: places.moved(file.path, old_source, source) for file in inside}
            sample = [file for file in inside if new_paths[file] in sources.files][:_MOST_FILES_TO_COMPARE]
            if sum(is_like(new_paths[file], file, ownership, tables) for file in sample) > len(sample) // 3:
                for file in inside:
                    file.follow(old_source, source)
                unplaced = [file for file in unplaced if file not in new_paths]
                break


def _places_with_its_files(source: str, old_paths: dict[str, list[str]], sources: Sources) -> list[str]:
    """Return the likeliest places for the source to have been. `old_paths` are by their files' names."""
    votes: Counter[str] = Counter()
    for path in sources.files if source in sources.folders else [source]:
        if places.is_within(path, source):
            ending = path.removeprefix(source)
            namesakes = old_paths.get(os.path.basename(path), [])
            votes.update(old.removesuffix(ending) for old in namesakes if old.endswith(ending))
    return [place for place, _ in votes.most_common(3)]


def _has_left(old_source: str, source: str, index_folder: str) -> bool:
    """An old source that still exists was copied with the index, if the index is nearer to the new one."""
    if not os.path.lexists(old_source):
        return True
    return _shared_depth(source, index_folder) > _shared_depth(old_source, index_folder)


def _shared_depth(path: str, other: str) -> int:
    return len(set(places.lineage(path)) & set(places.lineage(other))) if other else 0
