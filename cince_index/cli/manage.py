"""Defines the commands that describe or change an index, from `cince info` to `cince refit`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from cince_index import Index, InputError
from cince_index.cli import display
from cince_index.cli.console import progress_bar, say
from cince_index.cli.options import AsJson, FilterJson, IndexFolder, parse_filter, parse_object

Topics = Annotated[bool, typer.Option("--topics", help="List the independent components instead.")]
RecordIds = Annotated[list[str] | None, typer.Argument(help="The records' ids.", show_default=False)]
NewMetadata = Annotated[
    str | None, typer.Option(metavar="JSON", help='The keys to set, like {"year": 2025}.')
]
RemovedKeys = Annotated[
    list[str] | None, typer.Option(metavar="KEY", help="A key to take away. Repeat for more.")
]


def info(
    folder: IndexFolder, topics: Topics = False, filter: FilterJson = None, as_json: AsJson = False
) -> None:
    """Show an index's size, encoders and fingerprint."""
    if topics:
        _list_topics(folder, parse_filter(filter), as_json)
        return
    if filter is not None:
        raise InputError("--filter goes with --topics. To count records, use `cince count`.")
    with progress_bar(), Index.open(folder) as index:
        description = index.info()
    if as_json:
        display.print_json([asdict(description)])
    else:
        display.print_info(description)


def count(folder: IndexFolder, filter: FilterJson = None) -> None:
    """Print the number of records, or of those that pass a filter."""
    conditions = parse_filter(filter)
    with Index.open(folder) as index:
        print(index.count(conditions))


def facets(folder: IndexFolder, key: str, filter: FilterJson = None, as_json: AsJson = False) -> None:
    """Count the records for each value of a metadata key."""
    conditions = parse_filter(filter)
    with Index.open(folder) as index:
        counts = index.facets(key, conditions)
    if as_json:
        display.print_json({"value": value, "count": count} for value, count in counts.items())
    elif counts:
        display.print_facets(counts)
    else:
        say(f"No record has a value for {key!r}.")


def update(
    folder: IndexFolder,
    ids: RecordIds = None,
    filter: FilterJson = None,
    metadata: NewMetadata = None,
    remove: RemovedKeys = None,
) -> None:
    """Change the metadata of records, chosen as for `delete`. Nothing is encoded."""
    conditions = parse_filter(filter)
    changes = None if metadata is None else parse_object(metadata, "--metadata")
    with progress_bar(), Index.open(folder) as index:
        count = index.update(ids or None, conditions, metadata=changes, remove=remove or ())
        say(f"Updated {count:,} of {len(index):,} records.")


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
        say(f"Refitted on {len(index):,} records. The new fingerprint is {index.info().fingerprint}.")


def _list_topics(folder: Path, conditions: dict[str, Any] | None, as_json: bool) -> None:
    with progress_bar(), Index.open(folder) as index:
        topics = index.topics(conditions)
    if not topics:
        say("This model has no topics: they need a dense encoder and a fit on 20 or more texts.")
    elif as_json:
        display.print_json(map(asdict, topics))
    else:
        display.print_topics(topics)
