"""Defines `cince info`, `cince delete` and `cince refit`, which describe or change an index."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cince_index import Index
from cince_index.cli import display
from cince_index.cli.console import progress_bar, say
from cince_index.cli.options import AsJson, FilterJson, IndexFolder, parse_filter

Topics = Annotated[bool, typer.Option("--topics", help="List the independent components instead.")]
RecordIds = Annotated[list[str] | None, typer.Argument(help="The records' ids.", show_default=False)]


def info(folder: IndexFolder, topics: Topics = False, as_json: AsJson = False) -> None:
    """Show an index's size, encoders and fingerprint."""
    if topics:
        _list_topics(folder, as_json)
        return
    with progress_bar(), Index.open(folder) as index:
        description = index.info()
    if as_json:
        display.print_json([asdict(description)])
    else:
        display.print_info(description)


def delete(folder: IndexFolder, ids: RecordIds = None, filter: FilterJson = None) -> None:
    """Delete records by id, by filter, or those that meet both."""
    conditions = parse_filter(filter)
    with Index.open(folder) as index:
        count = index.delete(ids or None, conditions)
        say(f"Deleted {count:,} of {count + len(index):,} records.")


def refit(folder: IndexFolder) -> None:
    """Fit a new model on the stored records, without encoding them again."""
    with progress_bar(), Index.open(folder) as index:
        index.refit()
        say(f"Refitted on {len(index):,} records. The new fingerprint is {index.model.fingerprint}.")


def _list_topics(folder: Path, as_json: bool) -> None:
    with progress_bar(), Index.open(folder) as index:
        topics = index.topics()
    if not topics:
        say("This model has no topics: they need a dense encoder and a fit on 20 or more texts.")
    elif as_json:
        display.print_json(map(asdict, topics))
    else:
        display.print_topics(topics)
