"""The files that the user's sources stand for, read one by one."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cince_index.cli.console import say
from cince_index.errors import InputError
from cince_index.ingest.readers import SUFFIXES, Entry, Reading, options_for, read
from cince_index.store.records import checked_records

Options = dict[str, Any]  # Some fields of a `Reading`.


class Sources:
    def __init__(self, sources: list[Path], options: Options, *, output: Path) -> None:
        """`output` is the folder of the index or the model, which is no source."""
        self.failures = 0
        self._options, self._output = options, output.resolve()
        self._unknown: Counter[str] = Counter()
        if missing := [str(source) for source in sources if not source.exists()]:
            raise InputError(f"There is no file or folder {', '.join(missing)}. Check the path.")
        found = (file for source in sources for file in (self._walk(source) if source.is_dir() else [source]))
        # A link keeps its own name, whose suffix tells the format, but each file is read only once.
        self.files = list({file.resolve(): file.parent.resolve() / file.name for file in found}.values())
        if self._unknown:
            kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in self._unknown.most_common(8))
            say(f"Passed over {self._unknown.total():,} file(s) of other types: {kinds}.")

    def read(self, earlier: Callable[[Path], Options] = lambda _: {}) -> Iterator[tuple[str, list[Entry]]]:
        """Each file that can be read: its absolute path, and all that is in it.

        `earlier` gives the options that a file was read with before. They hold where none is given now.
        """
        for file in self.files:
            options = earlier(file) | self._options
            try:
                yield (
                    str(file),
                    self._read(file, {n: options[n] for n in options_for(file) if options.get(n)}),
                )
            except InputError as error:
                self._fail(file, str(error))

    def _read(self, file: Path, options: Options) -> list[Entry]:
        notes: list[str] = []
        entries = read(file, Reading(**options, note=notes.append))
        if options:
            entries = [replace(entry, metadata=entry.metadata | {"read_with": options}) for entry in entries]
        # What the index would refuse must fail this file, not the whole run.
        for entry in entries:
            next(checked_records(entry.texts[:1], [entry.id], [entry.metadata], lambda _: file.name))
        if notes or not entries:
            say(f"{shown(file)}: {' '.join(notes + ['It holds no text.'] * (not entries))}")
        return entries

    def _walk(self, source: Path) -> Iterator[Path]:
        def fail(error: OSError) -> None:
            self._fail(Path(error.filename), f"{error.strerror}.")

        for folder, folders, names in os.walk(source, onerror=fail):
            for path in (Path(folder, name) for name in folders if not name.startswith(".")):
                if path.is_symlink():
                    say(f"Passed over the link {path}. To index that folder, name it as a source.")
            folders[:] = sorted(
                name for name in folders if name[0] != "." and Path(folder, name).resolve() != self._output
            )
            # Word and Excel keep a ~$ file beside each open document.
            for path in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
                if path.suffix.lower() in SUFFIXES and (path.is_file() or not path.exists()):
                    yield path
                else:
                    self._unknown[path.suffix.lower() or "without a suffix"] += 1

    def _fail(self, path: Path, cause: str) -> None:
        self.failures += 1
        say(f"Can't read {shown(path)}: {cause}")


def shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
