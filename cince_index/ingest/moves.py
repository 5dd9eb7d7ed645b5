"""Finds out where indexed files are now, after their project, their source or they themselves have moved."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from cince_index.ingest import places
from cince_index.ingest.catalogue import IndexedFile, content_digest
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.report import Reporter, shown
from cince_index.ingest.sources import Sources

Group = list[IndexedFile]  # The files of one root.

_MOST_PLACES_TO_TRY = 3


class Moves:
    """Brings the files' paths up to date. Those that haven't evidently moved keep theirs."""

    def __init__(
        self, files: list[IndexedFile], sources: Sources, options: SyncOptions, reporter: Reporter
    ) -> None:
        self._files = files
        self._sources = sources
        self._metadata = options.metadata
        self._reporter = reporter
        self._above_sources = places.with_ancestors(sources.named)

    def follow(self, index_folder: str) -> None:
        groups = _by_root(self._files)
        roots = {group[0].root for group in groups}
        for group in groups:
            self._follow_index_or_link(group, index_folder, roots)
        if not self._new_paths():
            return
        lost = [group for group in groups if not os.path.lexists(group[0].root)]
        namesakes = defaultdict(list)
        for path in self._new_paths():
            namesakes[os.path.basename(path)].append(path)
        for group in lost:
            if group[0].path != group[0].root and self._have_the_same_owner(group):
                self._follow_folder(group, namesakes)
        self._follow_renames()
        self._note_lost([group[0].root for group in lost if not os.path.lexists(group[0].path)])

    def _new_paths(self) -> list[str]:
        known = {file.path for file in self._files}
        return [path for path in self._sources.files if path not in known]

    def _have_the_same_owner(self, files: Iterable[IndexedFile]) -> bool:
        """Files for which other metadata is given now are someone else's, however alike they are."""
        return self._metadata is None or any(file.metadata == self._metadata for file in files)

    def _follow_index_or_link(self, group: Group, index_folder: str, roots: set[str]) -> None:
        """A root is where it was as seen from the index, or else where it was. The sources say which."""
        first = group[0]
        spellings = [first.root_as_named]
        if index_folder and first.index_folder not in ("", index_folder):
            beside_the_index = _seen_from(first.root_as_named, first.index_folder, index_folder)
            if places.real(beside_the_index) not in roots and self._is_copy(group, beside_the_index):
                spellings.insert(0, beside_the_index)
        named = [spelling for spelling in spellings if self._is_named(places.real(spelling))]
        if not named:
            return
        spelling = max(named, key=os.path.lexists)
        root = places.real(spelling)
        for file in group:
            if file.root != root:
                file.follow(file.root, root)
            file.root_as_named = spelling
            file.index_folder = index_folder

    def _is_copy(self, group: Group, new_root: str) -> bool:
        """Say whether a root went along with the index, and is not another project's of the same name."""
        if not any(os.path.lexists(file.path) for file in group):
            return True
        has_no_other_owner = self._have_the_same_owner(group) or not any(file.metadata for file in group)
        if os.path.lexists(group[0].index_folder) and has_no_other_owner:
            return True
        return _count_unchanged(group, new_root) > len(group) / 2

    def _is_named(self, root: str) -> bool:
        return root in self._above_sources or self._sources.cover(root)

    def _follow_folder(self, group: Group, new_paths_by_name: dict[str, list[str]]) -> None:
        """A lost root is wherever most of its files are, unchanged. All must be, to carry metadata along."""
        root = group[0].root
        carries_metadata = self._metadata is None and any(file.metadata for file in group)
        needed = len(group) if carries_metadata else len(group) // 2 + 1
        votes: Counter[str] = Counter()
        for file in group:
            ending = file.path.removeprefix(root)
            namesakes = new_paths_by_name.get(os.path.basename(file.path), [])
            votes.update(path.removesuffix(ending) for path in namesakes if path.endswith(ending))
        for place, _ in votes.most_common(_MOST_PLACES_TO_TRY):
            paths = {places.moved(file.path, root, place) for file in group}
            is_free = paths.isdisjoint(file.path for file in self._files)
            if is_free and _count_unchanged(group, place) >= needed:
                for file in group:
                    file.follow(root, place)
                self._reporter.note(f"{shown(place)} is taken for what was {shown(root)}.")
                return

    def _follow_renames(self) -> None:
        """A new file is a lost one under another name, if it has the same bytes."""
        lost = defaultdict(list)
        for file in self._files:
            if file.digest and file.path not in self._sources.files and self._may_have_been_renamed(file):
                lost[file.digest].append(file)
        if not lost:
            return
        metadata_by_folder = defaultdict(set)
        metadata_by_root = defaultdict(set)
        for file in self._files:
            metadata_by_folder[os.path.dirname(file.path)].add(repr(file.metadata))
            metadata_by_root[file.root].add(repr(file.metadata))

        def may_go_to(path: str, file: IndexedFile) -> bool:
            """A file takes its metadata neither out of its root, nor into what may be another's folder."""
            if file.path == file.root:
                return True
            if not places.is_within(path, file.root):
                return False
            if os.path.dirname(path) in metadata_by_folder:
                return repr(file.metadata) in metadata_by_folder[os.path.dirname(path)]
            return len(metadata_by_root[file.root]) == 1

        for path in self._new_paths():
            equals = lost.get(content_digest(path), [])
            fitting = [file for file in equals if may_go_to(path, file)]
            if renamed := _likeliest(path, fitting):
                equals.remove(renamed)
                renamed.path = path
                renamed.name = ""

    def _may_have_been_renamed(self, file: IndexedFile) -> bool:
        was_a_source = file.path == file.root and self._have_the_same_owner([file])
        return (was_a_source or self._sources.cover(file.path)) and not os.path.lexists(file.path)

    def _note_lost(self, roots: list[str]) -> None:
        """New files may be theirs after all, and would then be there twice."""
        unnamed = [root for root in roots if not self._sources.cover(root) and not os.path.lexists(root)]
        if unnamed:
            self._reporter.note(
                f"{len(unnamed):,} indexed source(s) no longer exist, such as {shown(unnamed[0])}. "
                "To remove the records of one, name it with --prune --allow-empty."
            )


def _by_root(files: list[IndexedFile]) -> list[Group]:
    groups = defaultdict(list)
    for file in files:
        if file.root:
            groups[file.root, file.root_as_named, file.index_folder].append(file)
    return list(groups.values())


def _likeliest(path: str, equals: list[IndexedFile]) -> IndexedFile | None:
    """Return the only file, or else the only one with that path's folder, or else with its name."""
    folder, name = os.path.split(path)
    in_the_folder = [file for file in equals if os.path.dirname(file.path) == folder]
    with_the_name = [file for file in equals if os.path.basename(file.path) == name]
    return next((files[0] for files in (equals, in_the_folder, with_the_name) if len(files) == 1), None)


def _count_unchanged(group: Group, new_root: str) -> int:
    digests = (content_digest(places.moved(file.path, file.root, new_root)) for file in group)
    return sum(bool(digest) and digest == file.digest for file, digest in zip(group, digests, strict=True))


def _seen_from(path: str, old_folder: str, new_folder: str) -> str:
    """Return the path that is to the new folder what `path` is to the old one."""
    if Path(path).drive != Path(old_folder).drive:
        return path
    return os.path.normpath(Path(new_folder, os.path.relpath(path, old_folder)))
