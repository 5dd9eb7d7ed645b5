"""Defines `cince search` and `cince explain`, which ask an index something."""

from dataclasses import asdict
from typing import Annotated

import typer

from cince_index import Hit, Index, InputError, document_of
from cince_index.cli import display
from cince_index.cli.console import progress_bar, say
from cince_index.cli.options import (
    AsJson,
    Device,
    FilterJson,
    IndexFolder,
    Threshold,
    Verify,
    parse_filter,
    split_names,
)

HitCount = Annotated[int | None, typer.Option("-k", min=1, help="How many hits: 10, or all paraphrases.")]
Offset = Annotated[int, typer.Option(min=0, help="How many hits to skip.")]
Group = Annotated[bool, typer.Option("--group", help="Only the best passage of each document.")]
GroupKey = Annotated[str | None, typer.Option(metavar="KEY", help="Only the best hit for each value of KEY.")]
Diversity = Annotated[float, typer.Option(help="From 0 to 1: prefer hits that differ from each other.")]
Paraphrases = Annotated[bool, typer.Option("--paraphrases", help="Only texts that mean the same.")]
Operators = Annotated[
    bool, typer.Option("--operators", help='Obey "an exact phrase" and -word in the query.')
]
Typos = Annotated[bool, typer.Option(help="Correct a word that no record has.")]
VectorOnly = Annotated[bool, typer.Option("--vector-only", help="No exact keywords, no feedback.")]
Exact = Annotated[bool, typer.Option("--exact", help="Compare every vector, even in a large index.")]
QueryEncoders = Annotated[list[str] | None, typer.Option(help="Run only these on the query.")]


def search(
    folder: IndexFolder,
    query: str,
    k: HitCount = None,
    offset: Offset = 0,
    filter: FilterJson = None,
    threshold: Threshold = None,
    group: Group = False,
    group_by: GroupKey = None,
    diversity: Diversity = 0.0,
    operators: Operators = False,
    typos: Typos = True,
    paraphrases: Paraphrases = False,
    verify: Verify = True,
    vector_only: VectorOnly = False,
    exact: Exact = False,
    query_encoders: QueryEncoders = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Find the records that best match a query."""
    conditions = parse_filter(filter)
    if group and group_by is not None:
        raise InputError("Pass either --group or --group-by.")
    if paraphrases and (offset or diversity or operators or vector_only or exact or query_encoders):
        raise InputError(
            "--paraphrases can't be combined with --offset, --diversity, --operators, --vector-only, "
            "--exact or --query-encoders."
        )
    if not (verify or paraphrases):
        raise InputError("--no-verify needs --paraphrases.")
    grouping = document_of if group else group_by
    with progress_bar(), Index.open(folder, device=device) as index:
        if paraphrases:
            hits = index.paraphrases(query, threshold, verify=verify, filter=conditions, group_by=grouping)[
                :k
            ]
        else:
            hits = index.search(
                query,
                k or 10,
                conditions,
                offset=offset,
                threshold=threshold,
                group_by=grouping,
                diversity=diversity,
                operators=operators,
                typos=typos,
                vector_only=vector_only,
                exact=exact,
                query_encoders=split_names(query_encoders),
            )
    if hits and not operators and hits[0].searched_for != query:
        say(f"Searched for: {hits[0].searched_for} (--no-typos leaves the words as they are)")
    if as_json:
        display.print_json(map(_hit_json, hits))
    elif hits:
        display.print_hits(hits, first_rank=offset + 1)
    else:
        say(f"Nothing found. {display.VERIFIER_HINT}" if paraphrases and verify else "Nothing found.")


def explain(
    folder: IndexFolder,
    query: str,
    id: Annotated[str | None, typer.Argument(help="The record; by default the best hit.")] = None,
    filter: FilterJson = None,
    operators: Operators = False,
    typos: Typos = True,
    as_json: AsJson = False,
) -> None:
    """Split a record's score for a query into parts that add up."""
    conditions = parse_filter(filter)
    with progress_bar(), Index.open(folder) as index:
        if id is None:
            best = index.search(query, 1, conditions, operators=operators, typos=typos)
            if not best:
                raise InputError("There is no record to explain.")
            id = best[0].id
        explanation = index.explain(query, id, filter=conditions, operators=operators, typos=typos)
        records = index.get([id])
    if as_json:
        topics = [{**asdict(topic), "part": part} for topic, part in explanation.topics]
        display.print_json([{"id": id, **asdict(explanation), "topics": topics}])
    else:
        display.print_hits(
            [Hit(**asdict(record), score=explanation.score, query=query) for record in records]
        )
        display.print_explanation(explanation)


def _hit_json(hit: Hit) -> dict[str, object]:
    return {name: getattr(hit, name) for name in ("id", "text", "metadata", "score", "highlights")}
