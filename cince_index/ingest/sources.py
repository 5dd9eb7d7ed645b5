"""Finds the files in the sources that a user has named."""

import os
from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest import places
from cince_index.ingest.ignoring import (
    Patterns,
    gitignore_patterns,
    inherited_patterns,
    is_ignored,
    user_patterns,
)
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.readers import SUFFIXES, suffix_of
from cince_index.ingest.report import Reporter, shown
from cince_index.texts import items

Paths = PathLike | Iterable[PathLike]

_SKIPPED_PREFIXES = (".", "~$")  # Word and Excel keep a ~$ file beside each open document.


class Sources:
    """Lists the files to read. `output` is the index's or model's folder, which is no source.

    Attributes:
        named: Where each source really is, with how the user has named it. They differ for a link.
        folders: Those of the sources that are no files.
        files: For each file's path, the widest source through which it was found.
    """

    def __init__(
        self, paths: Paths, output: PathLike | None, options: SyncOptions, reporter: Reporter
    ) -> None:
        spellings = map(places.spelled_out, _checked_paths(paths, may_be_missing=options.allow_empty))
        self.named = {places.real(spelling): spelling for spelling in spellings}
        self.folders = {source for source in self.named if not os.path.isfile(source)}
        self.files: dict[str, str] = {}
        self._unlisted: set[str] = set()
        self._output = "" if output is None else os.path.realpath(output)
        self._exclude = options.exclude
        self._reporter = reporter
        self._mounts: set[str] = set()
        self._excluded: set[str] = set()
        self._links: list[str] = []
        self._ignored: list[str] = []
        self._other_types: Counter[str] = Counter()
        for source in self.named:
            self._add_source(source)
        self._drop_second_names()
        self._note_what_was_left_out()

    def cover(self, path: str) -> bool:
        """Say whether a path is in the sources, and not in a folder that couldn't be listed."""
        return places.is_within_any(path, self.named) and not places.is_within_any(path, self._unlisted)

    def mount_of(self, path: str) -> str:
        """Return the innermost mount point below the sources that holds a path, if there is one."""
        return max((mount for mount in self._mounts if places.is_within(path, mount)), key=len, default="")

    def exclude(self, path: str) -> bool:
        """Say whether the user's patterns have left out a path, or a folder that holds it."""
        return places.is_within_any(path, self._excluded)

    def no_text_error(self) -> InputError:
        if self._reporter.report.failed:
            return InputError(" ".join(["No text could be read.", *self._reporter.untold_failures()[:10]]))
        advice = f"These types are read: {' '.join(SUFFIXES)}"
        return InputError(f"The sources hold no text. {self._ignored_note() if self._ignored else advice}")

    def _add_source(self, source: str) -> None:
        if os.path.isdir(source):
            try:
                inherited = inherited_patterns(source)
            except OSError as error:
                self._fail(source, error)
            else:
                self._walk(source, source, user_patterns(self._exclude, source), inherited)
        elif user_patterns(self._exclude, os.path.dirname(source)).verdict(source, is_folder=False):
            self._ignored.append(source)
            self._excluded.add(source)
        elif os.path.exists(source):
            self._add(source, source)

    def _walk(self, folder: str, source: str, exclude: Patterns, gitignores: list[Patterns]) -> None:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=attrgetter("name"))
            if any(entry.name == ".gitignore" and entry.is_file() for entry in entries):
                gitignores = [gitignore_patterns(folder), *gitignores]
        except OSError as error:
            self._fail(folder, error)
            return
        all_patterns = [patterns for patterns in (exclude, *gitignores) if patterns.spec.patterns]
        subfolders = []
        for entry in entries:
            if entry.name.startswith(_SKIPPED_PREFIXES) or entry.path == self._output:
                continue
            is_link = entry.is_symlink()
            is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
            if is_ignored(entry.path, all_patterns, is_folder=is_folder):
                self._ignored.append(entry.path)
                if exclude.verdict(entry.path, is_folder=is_folder):
                    self._excluded.add(entry.path)
            elif not is_folder:
                self._add_file(entry, source)
            elif is_link:
                self._pass_over_link(entry.path)
            else:
                subfolders.append(entry.path)
        for subfolder in subfolders:
            if os.path.ismount(subfolder):
                self._mounts.add(subfolder)
            self._walk(subfolder, source, exclude, gitignores)

    def _add_file(self, entry: os.DirEntry[str], source: str) -> None:
        suffix = suffix_of(entry.name)
        if suffix not in SUFFIXES:
            self._other_types[suffix or "without a suffix"] += 1
            return
        self._add(entry.path, source)
        if entry.is_symlink():
            self._links.append(entry.path)

    def _add(self, path: str, source: str) -> None:
        self.files[path] = min(source, self.files.get(path, source), key=len)

    def _pass_over_link(self, link: str) -> None:
        self._unlisted.add(link)
        self._reporter.note(f"Passed over the link {shown(link)}. To index that folder, name it as a source.")

    def _fail(self, folder: str, error: OSError) -> None:
        self._unlisted.add(folder)
        self._reporter.fail(error.filename or folder, f"{error.strerror}.")

    def _drop_second_names(self) -> None:
        """Leave out each link to a file that is read under another name."""
        named_links = [path for path in self.named if path in self.files and os.path.islink(path)]
        targets = set()
        for link in dict.fromkeys([*self._links, *named_links]):
            target = os.path.realpath(link)
            if target != link and (target in self.files or target in targets):
                del self.files[link]
            targets.add(target)

    def _note_what_was_left_out(self) -> None:
        if self._other_types:
            kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in self._other_types.most_common(8))
            self._reporter.note(f"Passed over {self._other_types.total():,} file(s) of other types: {kinds}.")
        if self._ignored:
            self._reporter.note(self._ignored_note())
        for pattern in self._exclude:
            if not pattern.startswith("!") and not self._matches_something(pattern):
                self._reporter.note(f"{pattern!r} excludes nothing. A pattern is relative to its source.")

    def _matches_something(self, pattern: str) -> bool:
        folders = {source if source in self.folders else os.path.dirname(source) for source in self.named}
        for folder in folders:
            patterns = user_patterns([pattern], folder)
            inside = (path for path in self._ignored if places.is_within(path, folder))
            if any(patterns.verdict(path, is_folder=os.path.isdir(path)) for path in inside):
                return True
        return False

    def _ignored_note(self) -> str:
        return (
            f"Left out {len(self._ignored):,} file(s) or folder(s) that .gitignore or --exclude names, "
            f"such as {shown(self._ignored[0])}."
        )


def _checked_paths(sources: Paths, *, may_be_missing: bool) -> list[PathLike]:
    listed = [sources] if isinstance(sources, str | os.PathLike) else list(items(sources, "sources"))
    if not all(isinstance(source, str | os.PathLike) and source != "" for source in listed):
        raise InputError(f"`sources` must be paths of files and folders, not {listed!r:.80}.")
    missing = [str(source) for source in listed if not os.path.exists(source)]
    if missing and not may_be_missing:
        raise InputError(f"There is no file or folder {', '.join(missing)}. Check the path.")
    return listed
