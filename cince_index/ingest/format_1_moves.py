"""Finds the files of a format 1 index whose project was moved or copied. It knows only their old paths."""

import os
from collections import Counter, defaultdict

from cince_index.ingest import places
from cince_index.ingest.catalogue import Catalogue
from cince_index.ingest.likeness import is_like
from cince_index.ingest.ownership import Ownership
from cince_index.ingest.report import Reporter, shown
from cince_index.ingest.sources import Sources
from cince_index.store.tables import Tables

_MOST_FILES_TO_COMPARE = 9


def follow_format_1_moves(
    tables: Tables,
    catalogue: Catalogue,
    sources: Sources,
    index_folder: str,
    reporter: Reporter,
) -> None:
    """A source is an old one in another place, if it has that one's files with mostly the same words."""
    unplaced = [file for file in catalogue.files.values() if not file.root and not sources.cover(file.path)]
    if not unplaced:
        return
    old_paths = defaultdict(list)
    for file in unplaced:
        old_paths[os.path.basename(file.path)].append(file.path)
    new_paths = sources.files.keys() - {file.path for file in catalogue.files.values()}
    ownership = Ownership(catalogue)
    for source in sources.named:
        candidates = new_paths if source in sources.folders else new_paths & {source}
        for old_source in _places_with_files_like(candidates, source, old_paths):
            inside = [file for file in unplaced if places.is_within(file.path, old_source)]
            paths = {file: places.moved(file.path, old_source, source) for file in inside}
            present = [file for file in inside if paths[file] in new_paths]
            sample = present[:_MOST_FILES_TO_COMPARE]
            alike = sum(is_like(paths[file], file, ownership, tables) for file in sample)
            share = alike / len(sample) * len(present) / len(inside) if sample else 0
            if os.path.lexists(old_source):  # Then it was copied with the index, or is another source.
                is_nearer = _shared_depth(source, index_folder) > _shared_depth(old_source, index_folder)
                has_moved = share > 0.5 and is_nearer
            else:
                has_moved = share >= 0.5
            if has_moved:
                for file in inside:
                    if paths[file] in new_paths or paths[file] not in sources.files:
                        file.follow(old_source, source)
                new_paths -= set(paths.values())
                reporter.note(f"{shown(source)} is taken for what was {shown(old_source)}.")
                break


def _places_with_files_like(paths: set[str], source: str, old_paths: dict[str, list[str]]) -> list[str]:
    """Return the likeliest places for a source with these paths to have been. `old_paths` are by name."""
    votes: Counter[str] = Counter()
    for path in sorted(paths):
        if places.is_within(path, source):
            ending = path.removeprefix(source)
            namesakes = old_paths.get(os.path.basename(path), [])
            votes.update(old.removesuffix(ending) for old in namesakes if old.endswith(ending))
    return [place for place, _ in votes.most_common(3)]


def _shared_depth(path: str, other: str) -> int:
    return len(set(places.lineage(path)) & set(places.lineage(other))) if other else 0
