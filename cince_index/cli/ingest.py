"""`cince index` and `cince fit`: from files to an index or a model."""

import codecs
import logging
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain, islice, tee
from pathlib import Path
from typing import Annotated

import typer

from cince_index import CinceModel, Index, InputError, Record, fit_sample
from cince_index.cli.console import progress_bar, say
from cince_index.cli.options import Device, Dim, EncoderNames, IndexFolder, split_names
from cince_index.ingest.changes import Changes
from cince_index.ingest.readers import SUFFIXES
from cince_index.ingest.sources import Sources
from cince_index.model.manifest import FILE as MODEL_FILE
from cince_index.store.records import Metadata

_RECORDS_PER_WRITE = 8192

SourcePaths = Annotated[
    list[Path], typer.Argument(metavar="SOURCE...", help=f"Folders, and files: {' '.join(SUFFIXES)}")
]
TextColumns = Annotated[
    list[str] | None, typer.Option("--text", metavar="COLUMN", help="A table's text. May be repeated.")
]
IdColumn = Annotated[str | None, typer.Option("--id", metavar="COLUMN", help="A table's ids.")]
Lines = Annotated[
    bool | None,
    typer.Option("--lines/--no-lines", help="Make each line of a text or Markdown file a record."),
]
Encoding = Annotated[
    str | None, typer.Option(help="Of files that aren't Unicode, such as cp1252. Detected if not given.")
]


def index(
    folder: IndexFolder,
    sources: SourcePaths,
    text: TextColumns = None,
    id: IdColumn = None,
    lines: Lines = None,
    encoding: Encoding = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the records of files that are gone.")
    ] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Use a model from `cince fit`, and fit none.")
    ] = None,
    encoders: EncoderNames = None,
    dim: Dim = None,
    device: Device = None,
) -> None:
    """Create an index from files and folders, or bring it up to date with them."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name the index's folder first, and then the sources.")
    files, names = _sources(sources, folder, text, id, lines, encoding), split_names(encoders)
    existing = Index.open(folder, names, device=device) if Index.exists(folder) else None
    with progress_bar(), nullcontext() if existing is None else existing:
        fixed = _fixed_model(existing, model, names, dim, device)
        if existing is not None and names:
            existing.save(folder)  # An encoder's folder may have moved.
        changes = Changes(existing or [], prune=prune)
        records = changes.records(files.read(changes.earlier_options))
        if existing is None:  # Nothing is created until there is something to put in it.
            if not (first := next(records, None)):
                raise _nothing_to_read(files)
            records = chain([first], records)
        if fixed is None:
            target = Index.build(*_columns(records), folder, names or "default", dim, device=device)
        elif Index.is_unfinished(folder):
            target = Index.build(*_columns(records), folder, fixed.encoders, fixed.dim, device=device)
        else:
            target = Index.create(fixed, folder) if existing is None else existing
        with target:
            while batch := list(islice(records, _RECORDS_PER_WRITE)):
                target.add(*_columns(iter(batch)))
            # Deleting comes last, so that a text which has only moved keeps its vectors.
            removed = target.delete(stale) if (stale := changes.stale()) else 0
            size = len(target)
    if not (changes.files_read or prune):
        raise _nothing_to_read(files)
    say(
        f"{folder} holds {size:,} records. From {changes.files_read:,} file(s): {changes.written:,} new or "
        f"changed, {changes.unchanged:,} unchanged, {removed:,} removed."
    )
    if changes.gone and not prune:
        say(f"{len(changes.gone):,} indexed file(s) are gone. Pass --prune to remove what is left of them.")
    _exit_if_failed(files)


def fit(
    folder: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder to save the model in.")],
    sources: SourcePaths,
    text: TextColumns = None,
    id: IdColumn = None,
    lines: Lines = None,
    encoding: Encoding = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that is there.")] = False,
    encoders: EncoderNames = None,
    dim: Dim = None,
    device: Device = None,
) -> None:
    """Fit a model on files and folders, and save it. No text is stored."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name the model's folder first, and then the sources.")
    if (folder / MODEL_FILE).exists() and not overwrite:
        raise InputError(f"{folder} already holds a model. Choose another folder, or pass --overwrite.")
    files = _sources(sources, folder, text, id, lines, encoding)
    with progress_bar():
        texts = (one for _, entries in files.read() for entry in entries for one in entry.texts)
        if not (sample := fit_sample(texts)):
            raise _nothing_to_read(files)
        model = CinceModel.fit(sample, split_names(encoders) or "default", dim, device=device)
    model.save(folder)
    say(f"Saved a model of {model.dim} dimensions in {folder}, fitted on {len(sample):,} texts.")
    _exit_if_failed(files)


def _sources(
    paths: list[Path],
    output: Path,
    text: list[str] | None,
    id: str | None,
    lines: bool | None,
    encoding: str | None,
) -> Sources:
    try:
        encoding = encoding and codecs.lookup(encoding).name
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or shift_jis.") from error
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each flaw that it works around.
    options = {"text": text and [*filter(None, text)], "id": id, "lines": lines, "encoding": encoding}
    return Sources(
        paths, {name: value for name, value in options.items() if value is not None}, output=output
    )


def _fixed_model(
    existing: Index | None, saved: Path | None, names: list[str] | None, dim: int | None, device: str | None
) -> CinceModel | None:
    """The index's model or the saved one, if the options agree with it. Loading refuses other encoders."""
    if existing is None:
        model = CinceModel.load(saved, names, device=device) if saved else None
    else:
        model = existing.model
        if saved and CinceModel.load(saved, model.encoders).fingerprint != model.fingerprint:
            raise InputError("The index has another model than --model. Leave that out, or use a new folder.")
    if model and dim not in (None, model.dim):
        raise InputError(f"The model has {model.dim} dimensions, not {dim}. Leave out --dim, or start anew.")
    return model


def _columns(records: Iterator[Record]) -> tuple[Iterator[str], Iterator[str], Iterator[Metadata]]:
    texts, ids, metadatas = tee(records, 3)
    return (one.text for one in texts), (one.id for one in ids), (one.metadata for one in metadatas)


def _nothing_to_read(files: Sources) -> Exception:
    if files.failures:
        return typer.Exit(1)  # Each cause has had its line.
    return InputError(f"The sources hold no text. These types are read: {' '.join(SUFFIXES)}")


def _exit_if_failed(files: Sources) -> None:
    if files.failures:
        say(f"{files.failures:,} file(s) could not be read; see above.")
        raise typer.Exit(1)
