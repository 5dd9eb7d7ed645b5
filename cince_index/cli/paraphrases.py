"""Defines `cince duplicates`, `cince deduplicate` and `cince check-pairs`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import cince_index
from cince_index import Deduplication, Index, InputError, Record
from cince_index.cli import display
from cince_index.cli.console import progress_bar, say
from cince_index.cli.ingest import Encoding, IdColumn, Lines, TextColumns
from cince_index.cli.options import AsJson, FilterJson, IndexFolder, Threshold, Verify, parse_filter
from cince_index.search.paraphrases.duplicates import Keep

LabelledPairs = Annotated[
    Path | None, typer.Option(help="Labelled pairs to set and store the threshold from.")
]
Precision = Annotated[float | None, typer.Option(help="With --calibrate: aim for this, not the best F1.")]
NewFiles = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[NEW...]", help="Files of new texts to check against the index, not to add."),
]
KeepWhich = Annotated[Keep, typer.Option(help="Which text of each group to keep.")]
TableFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the result as a new CSV file.")]
Delete = Annotated[bool, typer.Option("--delete", help="Delete the duplicates from the index.")]
TwoTexts = Annotated[list[str] | None, typer.Argument(metavar="[TEXT TEXT]", help="One pair.")]
PairsFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table with the columns sentence1 and sentence2.")
]
JudgingIndex = Annotated[
    Path | None, typer.Option("--index", metavar="INDEX", help="Use its model, threshold and boilerplate.")
]
Strict = Annotated[bool, typer.Option("--strict", help="Judge as `cince duplicates` does.")]


def duplicates(
    folder: IndexFolder,
    threshold: Threshold = None,
    verify: Verify = True,
    filter: FilterJson = None,
    calibrate: LabelledPairs = None,
    precision: Precision = None,
    as_json: AsJson = False,
) -> None:
    """List groups of records that say the same thing."""
    conditions = parse_filter(filter)
    if (precision is not None and not calibrate) or (calibrate and threshold is not None):
        raise InputError("Pass either --threshold, or --calibrate with or without --precision.")
    with progress_bar(), Index.open(folder) as index:
        if calibrate:
            from cince_index.evaluation import read_labelled_pairs

            result = index.calibrate(read_labelled_pairs(calibrate), precision=precision, verify=verify)
            say(
                f"The threshold is now {result:.3f}. Cross-validated on these pairs, "
                f"precision is {result.precision:.2f} and recall {result.recall:.2f}."
            )
        groups = [index.get(ids) for ids in index.duplicates(threshold, verify=verify, filter=conditions)]
    if as_json:
        display.print_json(map(_group_json, groups))
    elif groups:
        display.print_groups(groups)
    else:
        say(f"No duplicates found. {display.VERIFIER_HINT}" if verify else "No duplicates found.")


def deduplicate(
    folder: IndexFolder,
    new: NewFiles = None,
    keep: KeepWhich = "first",
    table: TableFile = None,
    delete: Delete = False,
    threshold: Threshold = None,
    verify: Verify = True,
    filter: FilterJson = None,
    text: TextColumns = None,
    id: IdColumn = None,
    lines: Lines = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """List each duplicate beside the text to keep, in an index or among new texts.

    Nothing is deleted without --delete.
    """
    conditions = parse_filter(filter)
    if new and delete:
        raise InputError("--delete is for an index's own duplicates. Leave it out, or the new files.")
    if not new and (text or id or encoding or lines is not None):
        raise InputError("--text, --id, --lines and --encoding say how to read new files. Name some.")
    if table:
        _reserve(table)
    try:
        with progress_bar(), Index.open(folder) as index:
            if new:
                records = _read(new, text=text, id=id, lines=lines, encoding=encoding)
                texts = [record.text for record in records]
                ids = [record.id for record in records]
                result = index.deduplicate_batch(
                    texts, ids, threshold=threshold, keep=keep, verify=verify, filter=conditions
                )
            else:
                result = index.deduplicate(
                    threshold, keep=keep, delete=delete, verify=verify, filter=conditions
                )
    finally:
        if table:
            table.unlink()
    _show(result, table, as_json)
    outcome = "deleted" if delete else "can go"
    say(f"{len(result.kept):,} kept, {len(result.duplicates):,} {outcome}.")


def check_pairs(
    texts: TwoTexts = None,
    pairs: PairsFile = None,
    folder: JudgingIndex = None,
    threshold: Threshold = None,
    strict: Strict = False,
    filter: FilterJson = None,
    as_json: AsJson = False,
) -> None:
    """Say whether two texts, or each pair in a file, mean the same; and if not, why."""
    if pairs and not texts:
        from cince_index.evaluation.data import read_pairs

        given = read_pairs(pairs)
    elif texts and len(texts) == 2 and not pairs:
        given = [(texts[0], texts[1])]
    else:
        raise InputError("Pass either two texts, each in quotes, or --pairs FILE.")
    if filter and not folder:
        raise InputError("--filter needs --index.")
    with progress_bar():
        if folder:
            with Index.open(folder) as index:
                verdicts = index.check_pairs(given, threshold, strict=strict, filter=parse_filter(filter))
        else:
            verdicts = cince_index.check_pairs(given, threshold, strict=strict)
    if as_json:
        rows = zip(given, verdicts, strict=True)
        display.print_json({"texts": pair, **asdict(verdict)} for pair, verdict in rows)
    else:
        display.print_verdicts(given, verdicts)


def _reserve(table: Path) -> None:
    """Learn that the table can't be written before the long work, and before anything is deleted."""
    if table.exists():
        raise InputError(f"{table} already exists. Name a new file.")
    table.parent.mkdir(parents=True, exist_ok=True)
    table.touch()


def _read(
    sources: list[Path], *, text: list[str] | None, id: str | None, lines: bool | None, encoding: str | None
) -> list[Record]:
    """Return the records that `cince index` would make. Keywords alone make that quick."""
    with Index.from_files(
        sources, encoders="keywords", text=text, id=id, lines=lines, encoding=encoding, on_note=say
    ) as batch:
        if batch.last_sync and batch.last_sync.failed:
            raise InputError("Some of the new files can't be read. Mend them, or leave them out.")
        return list(batch)


def _show(result: Deduplication, table: Path | None, as_json: bool) -> None:
    if table:
        result.to_csv(table)
    if as_json:
        display.print_json(map(asdict, result.duplicates))
    elif result.duplicates and not table:
        display.print_duplicates(result.duplicates)


def _group_json(group: list[Record]) -> dict[str, object]:
    return {"ids": [record.id for record in group], "texts": [record.text for record in group]}
