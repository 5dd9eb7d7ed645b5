"""Finds the files that a user's sources stand for, and reads them one by one."""

import codecs
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest.decoding import Note
from cince_index.ingest.readers import SUFFIXES, Entry, Reading, options_for, read
from cince_index.ingest.report import Reporter, shown
from cince_index.store.records import checked_records
from cince_index.texts import checked_texts, items

Paths = PathLike | Iterable[PathLike]
Options = dict[str, Any]  # Some fields of a `Reading`.

_SKIPPED_PREFIXES = (".", "~$")  # Word and Excel keep a ~$ file beside each open document.


class Sources:
    """`Index.sync` describes the options. `output` is the index's or model's folder, which is no source."""

    def __init__(
        self,
        paths: Paths,
        output: PathLike | None,
        *,
        text: str | Iterable[str] | None = None,
        id: str | None = None,
        lines: bool | None = None,
        encoding: str | None = None,
        on_note: Note | None = None,
    ) -> None:
        self.reporter = Reporter(on_note)
        options = {"text": _columns(text), "id": id, "lines": lines, "encoding": _codec(encoding)}
        self._options = {name: value for name, value in options.items() if value is not None}
        self._output = None if output is None else Path(output).resolve()
        self._other_types: Counter[str] = Counter()
        self.files = self._find(_existing(paths))
        if self._other_types:
            kinds = ", ".join(f"{count:,} {suffix}" for suffix, count in self._other_types.most_common(8))
            self.reporter.note(f"Passed over {self._other_types.total():,} file(s) of other types: {kinds}.")

    def read(self, earlier: Callable[[Path], Options] = lambda _: {}) -> Iterator[tuple[Path, list[Entry]]]:
        """Yield each file that can be read, with all that is in it.

        `earlier` gives the options that a file was read with before. They hold where none is given now.
        """
        for file in self.files:
            options = earlier(file) | self._options
            relevant = {name: options[name] for name in options_for(file) if options.get(name)}
            try:
                entries = self._read(file, relevant)
            except InputError as error:
                self.reporter.fail(file, str(error))
            else:
                self.reporter.report.files += 1
                yield file, entries

    def texts(self) -> Iterator[str]:
        for _, entries in self.read():
            for entry in entries:
                yield from entry.texts

    def no_text_error(self) -> InputError:
        if self.reporter.report.failed:
            return InputError(" ".join(["No text could be read.", *self.reporter.untold_failures()[:10]]))
        return InputError(f"The sources hold no text. These types are read: {' '.join(SUFFIXES)}")

    def _read(self, file: Path, options: Options) -> list[Entry]:
        notes: list[str] = []
        entries = read(file, Reading(**options, note=notes.append))
        if options:
            entries = [replace(entry, metadata=entry.metadata | {"read_with": options}) for entry in entries]
        # What the index would refuse must fail this file, not the whole run.
        for entry in entries:
            next(checked_records(entry.texts[:1], [entry.id], [entry.metadata], lambda _: file.name))
        if not entries:
            notes.append("It holds no text.")
        if notes:
            self.reporter.note(f"{shown(file)}: {' '.join(notes)}")
        return entries

    def _find(self, sources: list[Path]) -> list[Path]:
        """Return absolute paths. A link keeps its name, which tells the format, but no file comes twice."""
        files = {}
        for source in sources:
            for file in self._walk(source) if source.is_dir() else [source]:
                files[file.resolve()] = file.parent.resolve() / file.name
        return list(files.values())

    def _walk(self, source: Path) -> Iterator[Path]:
        def fail(error: OSError) -> None:
            self.reporter.fail(Path(error.filename), f"{error.strerror}.")

        for parent, folder_names, file_names in os.walk(source, onerror=fail):
            folder_names[:] = [name for name in sorted(folder_names) if self._enters(Path(parent, name))]
            for name in sorted(file_names):
                path = Path(parent, name)
                if name.startswith(_SKIPPED_PREFIXES):
                    continue
                is_broken_link = not path.exists()  # Reading it will name the cause.
                if path.suffix.lower() in SUFFIXES and (path.is_file() or is_broken_link):
                    yield path
                else:
                    self._other_types[path.suffix.lower() or "without a suffix"] += 1

    def _enters(self, folder: Path) -> bool:
        if folder.name.startswith("."):
            return False
        if folder.is_symlink():
            self.reporter.note(f"Passed over the link {folder}. To index that folder, name it as a source.")
            return False
        return folder.resolve() != self._output


def _existing(sources: Paths) -> list[Path]:
    listed = [sources] if isinstance(sources, str | os.PathLike) else list(items(sources, "sources"))
    if not all(isinstance(source, str | os.PathLike) for source in listed):
        raise InputError(f"`sources` must be paths of files and folders, not {listed!r:.80}.")
    paths = [Path(source) for source in listed]
    missing = [str(path) for path in paths if not path.exists()]
    if missing:
        raise InputError(f"There is no file or folder {', '.join(missing)}. Check the path.")
    return paths


def _columns(text: str | Iterable[str] | None) -> list[str] | None:
    if text is None:
        return None
    names = [text] if isinstance(text, str) else checked_texts(text, "text")
    return [name for name in names if name]


def _codec(encoding: str | None) -> str | None:
    if not encoding:
        return encoding
    try:
        return codecs.lookup(encoding).name
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or shift_jis.") from error
