"""Defines `cince index` and `cince fit`, which go from files to an index or a model."""

from pathlib import Path
from typing import Annotated

import typer

from cince_index import CinceModel, Index, InputError, SyncReport, fit_sample
from cince_index.cli.console import progress_bar, say
from cince_index.cli.options import Device, Dim, EncoderNames, IndexFolder, split_names
from cince_index.ingest.readers import SUFFIXES
from cince_index.ingest.sources import Sources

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
Prune = Annotated[bool, typer.Option("--prune", help="Remove the records of files that are gone.")]
FittedModel = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Use a model from `cince fit`, and fit none.")
]


def index(
    folder: IndexFolder,
    sources: SourcePaths,
    text: TextColumns = None,
    id: IdColumn = None,
    lines: Lines = None,
    encoding: Encoding = None,
    prune: Prune = False,
    model: FittedModel = None,
    encoders: EncoderNames = None,
    dim: Dim = None,
    device: Device = None,
) -> None:
    """Create an index from files and folders, or bring it up to date with them."""
    _refuse_a_file(folder, "index")
    with progress_bar():
        synced = Index.from_files(
            sources,
            folder,
            split_names(encoders),
            dim=dim,
            model=model,
            device=device,
            prune=prune,
            text=text,
            id=id,
            lines=lines,
            encoding=encoding,
            on_note=say,
        )
    with synced:
        size = len(synced)
    report = synced.last_sync
    assert report
    say(
        f"{folder} holds {size:,} records. From {report.files:,} file(s): {report.written:,} new or "
        f"changed, {report.unchanged:,} unchanged, {report.removed:,} removed."
    )
    if report.missing:
        say(f"{len(report.missing):,} indexed file(s) are gone. Pass --prune to remove what is left of them.")
    _exit_if_failed(report)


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
    _refuse_a_file(folder, "model")
    if CinceModel.exists(folder) and not overwrite:
        raise InputError(f"{folder} already holds a model. Choose another folder, or pass --overwrite.")
    files = Sources(sources, folder, text=text, id=id, lines=lines, encoding=encoding, on_note=say)
    with progress_bar():
        sample = fit_sample(files.texts())
        if not sample:
            raise files.no_text_error()
        model = CinceModel.fit(sample, split_names(encoders) or "default", dim, device=device)
    model.save(folder)
    say(f"Saved a model of {model.dim} dimensions in {folder}, fitted on {len(sample):,} texts.")
    _exit_if_failed(files.reporter.report)


def _refuse_a_file(folder: Path, kind: str) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name the {kind}'s folder first, and then the sources.")


def _exit_if_failed(report: SyncReport) -> None:
    if report.failed:
        say(f"{len(report.failed):,} file(s) could not be read; see above.")
        raise typer.Exit(1)
