"""Compares the sources with the catalogue, to decide which files to read, to leave and to prune."""

import os
from pathlib import Path

from cince_index.ingest import places
from cince_index.ingest.catalogue import Catalogue, IndexedFile, content_digest, settled_status
from cince_index.ingest.moves import Moves
from cince_index.ingest.naming import name_files
from cince_index.ingest.options import ReadingOptions, SyncOptions
from cince_index.ingest.readers import READERS_VERSION, applicable, is_table
from cince_index.ingest.report import Reporter
from cince_index.ingest.sources import Sources

_EMPTY_SOURCE = (
    "None of its files is there, as if a drive weren't mounted, so their records stay. "
    "To remove them, pass --allow-empty."
)


class Plan:
    """Brings the catalogue's paths and names up to date, and sorts the files by what is to be done.

    Attributes:
        to_read: The files that are new or have changed. Those that may hold ids come first.
        to_prune: The files whose records are to go.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        sources: Sources,
        index_folder: str,
        options: SyncOptions,
        reporter: Reporter,
    ) -> None:
        self._sources = sources
        self._options = options
        self._reporter = reporter
        self._above_sources = places.with_ancestors(sources.named)
        known = list(catalogue.files.values())
        Moves(known, sources, options, reporter).follow(index_folder)

        by_path = {file.path: file for file in known}
        found = [by_path.get(path) or catalogue.new_file(path) for path in sources.files]
        found_files = set(found)
        others = [file for file in known if file not in found_files]
        self.to_prune = self._prunable([file for file in others if sources.cover(file.path)])
        pruned = set(self.to_prune)
        name_files(found, [file for file in others if file not in pruned], sources)
        for file in found:
            source = sources.files[file.path]
            was_in_a_wider_source = file.source not in ("", source) and places.is_within(source, file.source)
            if not was_in_a_wider_source:
                file.source = source
                file.mount = sources.mount_of(file.path)
            file.index_folder = index_folder

        self.to_read = self._outdated(found)
        self.to_read.sort(key=lambda file: (file.number not in catalogue.files, file.has_taken_ids))

    def options_for(self, file: IndexedFile) -> ReadingOptions:
        return applicable(file.options | self._options.reading, file.path)

    def _outdated(self, found: list[IndexedFile]) -> list[IndexedFile]:
        changed = {file for file in found if not self._is_unchanged(file)}
        ids_may_be_freed = any(file.records and is_table(file.path) for file in [*changed, *self.to_prune])
        outdated = []
        for file in found:
            if file in changed or (file.has_taken_ids and ids_may_be_freed):
                outdated.append(file)
            else:
                self._reporter.report.files += 1
                self._reporter.report.unchanged += file.records
        return outdated

    def _is_unchanged(self, file: IndexedFile) -> bool:
        """Go by the file's size and times, or else by a hash of its bytes."""
        if not file.is_current or file.readers_version != READERS_VERSION:
            return False
        if self._options.reading and self.options_for(file) != file.options:
            return False
        if self._options.metadata is not None and repr(self._options.metadata) != repr(file.metadata):
            return False  # To `==`, 1 and True are the same.
        status = settled_status(file.path)
        if status and status == file.status:
            return True
        if not file.digest or content_digest(file.path) != file.digest:
            return False
        file.status = status
        return True

    def _prunable(self, absent: list[IndexedFile]) -> list[IndexedFile]:
        """Of the files that the sources no longer have, return those to prune, and report the others."""
        missing = [file for file in absent if not self._is_a_source_of_its_own(file)]
        if not self._options.prune:
            self._reporter.report.missing = sorted(Path(file.path) for file in missing)
            return []
        if self._options.allow_empty or not missing:
            return missing
        occupied = places.with_ancestors(self._sources.files)
        drives = {file: self._drive_of(file) for file in missing}
        empty_drives = {file: drive for file, drive in drives.items() if drive and drive not in occupied}
        for drive in sorted(set(empty_drives.values())):
            self._reporter.fail(drive, _EMPTY_SOURCE)
        return [file for file in missing if file not in empty_drives]

    def _is_a_source_of_its_own(self, file: IndexedFile) -> bool:
        """A hidden or ignored file that the user has named isn't lost when a folder around it is synced."""
        is_in_these_sources = not file.source or file.source in self._above_sources
        return not is_in_these_sources and os.path.lexists(file.path) and not self._sources.exclude(file.path)

    def _drive_of(self, file: IndexedFile) -> str:
        """Return the innermost folder around a file that could be a drive: a source, or a mount point."""
        folders = places.lineage(file.path)
        return next(
            (folder for folder in folders if folder in self._sources.folders or folder == file.mount), ""
        )
