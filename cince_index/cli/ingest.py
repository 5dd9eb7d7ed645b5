"""Defines `cince index` and `cince fit`, which go from files to an index or a model."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from cince_index import CinceError, CinceModel, Index, InputError, SyncReport, fit_sample
from cince_index.cli.console import progress_bar, say
from cince_index.cli.options import Device, Dim, EncoderNames, IndexFolder, parse_object, split_names
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.readers import SUFFIXES
from cince_index.ingest.reading import all_texts
from cince_index.ingest.report import Reporter
from cince_index.ingest.sources import Sources
from cince_index.ingest.watch import each_change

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
PassageSize = Annotated[
    int | None, typer.Option(metavar="CHARACTERS", help="The longest passage. By default 1600.")
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Files to leave out, as in .gitignore. May be repeated."),
]
AddedMetadata = Annotated[
    str | None, typer.Option(metavar="JSON", help='Keys for each record, like {"team": "sales"}.')
]
Prune = Annotated[
    bool, typer.Option("--prune", help="Remove the records of files that the sources have lost.")
]
AllowEmpty = Annotated[bool, typer.Option("--allow-empty", help="Prune also a source that has no file left.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")]
Watch = Annotated[bool, typer.Option("--watch", help="Do it again whenever the files change, until Ctrl-C.")]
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
    passage_size: PassageSize = None,
    exclude: Exclude = None,
    metadata: AddedMetadata = None,
    prune: Prune = False,
    allow_empty: AllowEmpty = False,
    dry_run: DryRun = False,
    watch: Watch = False,
    model: FittedModel = None,
    encoders: EncoderNames = None,
    dim: Dim = None,
    device: Device = None,
) -> None:
    """Create an index from files and folders, or bring it up to date with them."""
    _refuse_a_file(folder, "index")
    options: dict[str, Any] = {
        "text": text,
        "id": id,
        "lines": lines,
        "encoding": encoding,
        "passage_size": passage_size,
        "exclude": exclude or (),
        "metadata": None if metadata is None else parse_object(metadata, "--metadata"),
        "prune": prune,
        "allow_empty": allow_empty,
        "dry_run": dry_run,
    }
    changes = each_change(sources, folder, SyncOptions.checked(**options))
    if watch:
        next(changes)  # So that it notices what changes during the first sync.
    with progress_bar():
        synced = Index.from_files(
            sources,
            folder,
            split_names(encoders),
            dim=dim,
            model=model,
            device=device,
            on_note=say,
            **options,
        )
    with synced:
        report = _summarise(synced, folder, dry_run=dry_run)
        if watch:
            _keep_up(synced, folder, sources, changes, options)
        else:
            _exit_if_failed(report)


def fit(
    folder: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder to save the model in.")],
    sources: SourcePaths,
    text: TextColumns = None,
    id: IdColumn = None,
    lines: Lines = None,
    encoding: Encoding = None,
    passage_size: PassageSize = None,
    exclude: Exclude = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that is there.")] = False,
    encoders: EncoderNames = None,
    dim: Dim = None,
    device: Device = None,
) -> None:
    """Fit a model on files and folders, and save it. No text is stored."""
    _refuse_a_file(folder, "model")
    if CinceModel.exists(folder) and not overwrite:
        raise InputError(f"{folder} already holds a model. Choose another folder, or pass --overwrite.")
    options = SyncOptions.checked(
        text=text, id=id, lines=lines, encoding=encoding, passage_size=passage_size, exclude=exclude or ()
    )
    reporter = Reporter(say)
    files = Sources(sources, folder, options, reporter)
    with progress_bar():
        sample = fit_sample(all_texts(files, options.reading, reporter))
        if not sample:
            raise files.no_text_error()
        model = CinceModel.fit(sample, split_names(encoders) or "default", dim, device=device)
    model.save(folder)
    say(f"Saved a model of {model.dim} dimensions in {folder}, fitted on {len(sample):,} texts.")
    _exit_if_failed(reporter.report)


def _keep_up(
    synced: Index, folder: Path, sources: list[Path], changes: Iterator[None], options: dict[str, Any]
) -> None:
    say("Watching for changes. Press Ctrl-C to stop.")
    with suppress(KeyboardInterrupt):
        for _ in changes:
            try:
                with progress_bar():
                    synced.sync(sources, on_note=say, **options)
                _summarise(synced, folder, dry_run=options["dry_run"])
            except CinceError as error:  # A source may be back by the next change.
                say(f"Error: {error}")


def _summarise(synced: Index, folder: Path, *, dry_run: bool) -> SyncReport:
    report = synced.last_sync
    assert report
    opening = "A dry run, so nothing was changed." if dry_run else f"{folder} holds {len(synced):,} records."
    say(
        f"{opening} From {report.files:,} file(s): {report.written:,} new or changed, "
        f"{report.unchanged:,} unchanged, {report.removed:,} removed."
    )
    if report.missing:
        say(f"{len(report.missing):,} indexed file(s) are gone or left out. Pass --prune to remove them.")
    return report


def _refuse_a_file(folder: Path, kind: str) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name the {kind}'s folder first, and then the sources.")


def _exit_if_failed(report: SyncReport) -> None:
    if report.failed:
        say(f"{len(report.failed):,} file(s) or folder(s) could not be read; see above.")
        raise typer.Exit(1)
