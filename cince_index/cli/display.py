"""Results for a person to read. Stored text goes in as plain `Text`, never as markup."""

import json
import os
from bisect import bisect
from collections.abc import Iterable, Mapping
from pathlib import Path

import regex
from rich.table import Table
from rich.text import Text

from cince_index import Explanation, Hit, Record, Topic
from cince_index.cli.console import console, printable
from cince_index.keywords.terms import spellings, token_hashes, tokens

_SNIPPET = 280  # characters
_WORD = regex.compile(r"(?V1)[\w--\p{scx=Han}]+|\p{scx=Han}")


def print_json(lines: Iterable[Mapping[str, object]]) -> None:
    for line in lines:
        print(json.dumps(line))  # ASCII only, so no terminal can take any of it for a command.


def print_hits(hits: list[Hit], query: str) -> None:
    out = console()
    for rank, hit in enumerate(hits, 1):
        out.print(
            Text.assemble((f"{rank:>2}. ", "dim"), (f"{hit.score:.3f}  ", "green"), (place(hit), "cyan"))
        )
        for line in marked_snippet(hit.text, query).wrap(out, min(out.width, 100) - 4):
            line.rstrip()
            out.print(Text("    ") + line)
        out.print()


def print_groups(groups: Iterable[list[Record]]) -> None:
    out = console()
    for number, group in enumerate(groups, 1):
        out.print(Text(f"Group {number}: {len(group)} records", "bold"))
        for record in group:
            out.print(Text.assemble("  ", (place(record), "cyan"), "  ", marked_snippet(record.text, "")))


def print_explanation(explanation: Explanation) -> None:
    table = Table(box=None, show_header=False)
    table.add_column(justify="right", style="green")
    parts = [
        *((f"encoder {name}", part) for name, part in explanation.encoders.items()),
        *((f'keyword "{word}"', part) for word, part in explanation.keywords.items()),
        ("feedback from the best hits", explanation.feedback),
        (f"in all, which is a score of {explanation.score:.3f}", explanation.similarity),
    ]
    for name, part in parts:
        table.add_row(f"{part:+.4f}", Text(printable(name)))
    if shown := [(topic, part) for topic, part in explanation.topics[:5] if part >= 0.003]:
        table.add_row()
        table.add_row("", Text("The encoders' share, by topic:", "bold"))
        for topic, part in shown:
            table.add_row(f"{part:+.4f}", topic_line(topic))
        rest = sum(explanation.encoders.values()) - sum(part for _, part in shown)
        table.add_row(f"{rest:+.4f}", "all other directions")
    console().print(table)


def topic_line(topic: Topic) -> Text:
    return Text.assemble(
        printable(", ".join(topic.words)), (f"  {printable(Path(topic.encoder).name)}", "dim")
    )


def place(record: Record) -> str:
    """The record's id, and where in which file it stands."""
    source = record.metadata.get("source")
    if not isinstance(source, str):
        return printable(record.id)
    within = "".join(
        f", {unit} {record.metadata[unit]}"
        for unit in ("sheet", "page", "line", "row")
        if unit in record.metadata
    )
    file = source.removeprefix(f"{Path.cwd()}{os.sep}") + within
    return printable(file if record.id.startswith(source) else f"{record.id} ({file})")


def marked_snippet(text: str, query: str) -> Text:
    """The stretch of the text that has the most of the query's keywords, with those marked."""
    line, wanted = printable(text), spellings(query).keys()
    words = _WORD.finditer(line) if wanted else ()
    marks = [word.span() for word in words if any(wanted & token_hashes(token) for token in tokens(word[0]))]
    start = 0
    if marks and marks[-1][1] > _SNIPPET:
        starts = [start for start, _ in marks]
        densest = max(range(len(marks)), key=lambda at: bisect(starts, starts[at] + _SNIPPET - 60) - at)
        start = max(min(starts[densest] - 40, len(line) - _SNIPPET), 0)
        start = max(start, line.find(" ", start, starts[densest]) + 1) if start else 0
    snippet = Text(line[start : start + _SNIPPET])
    for begin, end in marks:
        if start <= begin < start + _SNIPPET:
            snippet.stylize("bold yellow", begin - start, end - start)
    return Text.assemble("..." if start else "", snippet, "..." if start + _SNIPPET < len(line) else "")
