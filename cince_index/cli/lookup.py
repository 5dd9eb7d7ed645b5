"""The commands that ask an index something."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from cince_index import Hit, Index, InputError
from cince_index.cli import display
from cince_index.cli.console import progress_bar, say
from cince_index.cli.options import AsJson, Device, FilterJson, IndexFolder, parse_filter, split_names
from cince_index.index import MAX_K

Threshold = Annotated[float | None, typer.Option(help="The least score, from 0.5 (unrelated) to 1.")]


def search(
    folder: IndexFolder,
    query: str,
    k: Annotated[int | None, typer.Option("-k", min=1, help="How many hits: 10, or all paraphrases.")] = None,
    filter: FilterJson = None,
    threshold: Threshold = None,
    group: Annotated[bool, typer.Option("--group", help="Only the best passage of each document.")] = False,
    paraphrases: Annotated[
        bool, typer.Option("--paraphrases", help="Only texts that mean the same.")
    ] = False,
    vector_only: Annotated[
        bool, typer.Option("--vector-only", help="No exact keywords, no feedback.")
    ] = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="Compare every vector, even in a large index.")
    ] = False,
    query_encoders: Annotated[list[str] | None, typer.Option(help="Run only these on the query.")] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Find the records that best match a query."""
    conditions = parse_filter(filter)
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold is a score from 0 to 1, not {threshold:g}.")
    if paraphrases and (vector_only or exact or query_encoders):
        raise InputError("--paraphrases can't be combined with --vector-only, --exact or --query-encoders.")
    with progress_bar(), Index.open(folder, device=device) as index:
        if paraphrases:
            hits = index.paraphrases(query, threshold, filter=conditions)
        else:
            options: Any = {
                "vector_only": vector_only,
                "exact": exact,
                "query_encoders": split_names(query_encoders),
            }
            k = wanted = k or 10
            hits = index.search(query, wanted, conditions, **options)
            while group and len(hits) == wanted < MAX_K and len(_best_of_each_document(hits)) < k:
                wanted = min(8 * wanted, MAX_K)
                hits = index.search(query, wanted, conditions, **options)
            hits = [hit for hit in hits if threshold is None or hit.score >= threshold]
    hits = (_best_of_each_document(hits) if group else hits)[:k]
    if as_json:
        display.print_json(map(asdict, hits))
    elif hits:
        display.print_hits(hits, query)
    else:
        say("Nothing found.")


def explain(
    folder: IndexFolder,
    query: str,
    id: Annotated[str | None, typer.Argument(help="The record; by default the best hit.")] = None,
    filter: FilterJson = None,
    as_json: AsJson = False,
) -> None:
    """Split a record's score for a query into parts that add up."""
    conditions = parse_filter(filter)
    with progress_bar(), Index.open(folder) as index:
        if id is None:
            if not (best := index.search(query, 1, conditions)):
                raise InputError("There is no record to explain.")
            id = best[0].id
        explanation, records = index.explain(query, id, filter=conditions), index.get([id])
    if as_json:
        topics = [{**asdict(topic), "part": part} for topic, part in explanation.topics]
        display.print_json([{"id": id, **asdict(explanation), "topics": topics}])
    else:
        display.print_hits([Hit(**asdict(record), score=explanation.score) for record in records], query)
        display.print_explanation(explanation)


def duplicates(
    folder: IndexFolder,
    threshold: Threshold = None,
    filter: FilterJson = None,
    calibrate: Annotated[
        Path | None, typer.Option(help="Labelled pairs to set and store the threshold from.")
    ] = None,
    precision: Annotated[
        float | None, typer.Option(help="With --calibrate: aim for this, not the best F1.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List groups of records that say the same thing."""
    conditions = parse_filter(filter)
    if (precision is not None and not calibrate) or (calibrate and threshold is not None):
        raise InputError("Pass either --threshold, or --calibrate with or without --precision.")
    with progress_bar(), Index.open(folder) as index:
        if calibrate:
            from cince_index.evaluation.data import read_labelled_pairs

            calibrated = index.calibrate(read_labelled_pairs(calibrate), precision=precision)
            say(f"The threshold is now {calibrated:.3f}.")
        groups = [index.get(ids) for ids in index.duplicates(threshold, filter=conditions)]
    if as_json:
        display.print_json(
            {"ids": [r.id for r in group], "texts": [r.text for r in group]} for group in groups
        )
    elif groups:
        display.print_groups(groups)
    else:
        say("No duplicates found.")


def _best_of_each_document(hits: list[Hit]) -> list[Hit]:
    best: dict[str, Hit] = {}
    for hit in hits:
        metadata = hit.metadata
        document = (metadata.get("source"), metadata.get("document")) if "passage" in metadata else hit.id
        best.setdefault(repr(document), hit)
    return list(best.values())
