"""Decides which files and folders `.gitignore` files and the user's patterns leave out."""

import re
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from cince_index.errors import InputError
from cince_index.ingest.places import relative

_ANY_NAME = "\0"  # Only a wildcard matches it.


class Patterns(NamedTuple):
    """Holds patterns, with the folder that they are relative to."""

    folder: str
    spec: GitIgnoreSpec

    def verdict(self, path: str, *, is_folder: bool) -> bool | None:
        """Return True if they leave a path out, False if one with "!" takes it in, or else None."""
        name = relative(path, self.folder)
        return self.spec.check_file(f"{name}/" if is_folder else name).include


def is_ignored(path: str, all_patterns: list[Patterns], *, is_folder: bool) -> bool:
    """The first of the patterns that say anything about the path decide."""
    for patterns in all_patterns:
        verdict = patterns.verdict(path, is_folder=is_folder)
        if verdict is not None:
            return verdict
    return False


def user_patterns(lines: list[str], folder: str) -> Patterns:
    for line in filterfalse(_is_valid, lines):
        raise InputError(f"The pattern {line!r} is malformed. Write it as in a .gitignore file.")
    return Patterns(folder, GitIgnoreSpec.from_lines(lines))


def gitignore_patterns(folder: str) -> Patterns:
    """Git passes over a malformed pattern."""
    lines = Path(folder, ".gitignore").read_text("utf-8-sig", "surrogateescape").splitlines()
    return Patterns(folder, GitIgnoreSpec.from_lines(filter(_is_valid, lines)))


def inherited_patterns(source: str) -> list[Patterns]:
    """Return those of the folders above a source, up to the top of its Git repository, nearest first.

    A pattern that would leave out the whole source doesn't count, since the user has named it.
    """
    folders = [Path(source), *Path(source).parents]
    top = next((depth for depth, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    inherited = []
    for folder in folders[1 : top + 1]:
        if (folder / ".gitignore").is_file():
            any_file = f"{relative(source, str(folder))}/{_ANY_NAME}"
            patterns = gitignore_patterns(str(folder)).spec.patterns
            kept = [pattern for pattern in patterns if not (pattern.include and pattern.match_file(any_file))]
            inherited.append(Patterns(str(folder), GitIgnoreSpec(kept)))
    return inherited


def _is_valid(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
