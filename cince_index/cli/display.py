"""Prints results for a person to read. Stored text goes in as plain `Text`, never as markup."""

import json
import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path

from rich.table import Table
from rich.text import Text

from cince_index import Duplicate, Explanation, Hit, IndexInfo, Record, Snippet, Topic, Verdict
from cince_index.cli.console import console, escaped, printable
from cince_index.search.highlights import snippet

VERIFIER_HINT = "The verifier reads English; --no-verify goes by similarity alone."

_WIDEST_LINE = 100
_INDENT = "    "
_MOST_TOPICS = 5
_SMALLEST_TOPIC_PART = 0.003


def print_json(lines: Iterable[Mapping[str, object]]) -> None:
    for line in lines:
        print(json.dumps(line))  # ASCII only, so no terminal can take any of it for a command.


def print_hits(hits: list[Hit], first_rank: int = 1) -> None:
    out = console()
    width = min(out.width, _WIDEST_LINE) - len(_INDENT)
    for rank, hit in enumerate(hits, first_rank):
        out.print(Text.assemble((f"{rank:>2}. ", "dim"), (f"{hit.score:.3f}  ", "green"), _place(hit)))
        for line in marked(hit.snippet()).wrap(out, width):
            line.rstrip()
            out.print(Text(_INDENT) + line)
        out.print()


def print_groups(groups: Iterable[list[Record]]) -> None:
    out = console()
    for number, group in enumerate(groups, 1):
        out.print(Text(f"Group {number}: {len(group)} records", "bold"))
        for record in group:
            out.print(Text.assemble("  ", _place(record), "  ", marked(snippet(record.text))))


def print_duplicates(duplicates: list[Duplicate]) -> None:
    table = Table("Duplicate", "Kept", "Score", show_lines=True)
    for column in table.columns:
        column.overflow = "fold"
    for one in duplicates:
        table.add_row(_cell(one.id, one.text), _cell(one.kept_id, one.kept_text), f"{one.score:.3f}")
    console().print(table)


def print_verdicts(pairs: list[tuple[str, str]], verdicts: list[Verdict]) -> None:
    out = console()
    for pair, verdict in zip(pairs, verdicts, strict=True):
        answer = ("yes", "bold green") if verdict else (f"no: {verdict.reason}", "bold red")
        out.print(Text.assemble(answer, (f"  {verdict.score:.3f}", "dim")))
        for text in pair:
            out.print(Text(_INDENT) + marked(snippet(text)))


def print_explanation(explanation: Explanation) -> None:
    table = Table(box=None, show_header=False)
    table.add_column(justify="right", style="green")

    def add_part(part: float, label: str) -> None:
        table.add_row(f"{part:+.4f}", Text(printable(label)))

    for name, part in explanation.encoders.items():
        add_part(part, f"encoder {name}")
    for word, part in explanation.keywords.items():
        add_part(part, f'keyword "{word}"')
    add_part(explanation.feedback, "feedback from the best hits")
    add_part(explanation.similarity, f"in all, which is a score of {explanation.score:.3f}")

    leading = explanation.topics[:_MOST_TOPICS]
    topics = [(topic, part) for topic, part in leading if part >= _SMALLEST_TOPIC_PART]
    if topics:
        table.add_row()
        table.add_row("", Text("The encoders' share, by topic:", "bold"))
        for topic, part in topics:
            table.add_row(f"{part:+.4f}", _topic_line(topic))
        rest = sum(explanation.encoders.values()) - sum(part for _, part in topics)
        add_part(rest, "all other directions")
    console().print(table)


def print_topics(topics: list[Topic]) -> None:
    console().print(*map(_topic_line, topics), sep="\n")


def print_facets(counts: Mapping[Hashable, int]) -> None:
    out = console()
    width = len(f"{max(counts.values()):,}")
    for value, count in counts.items():
        label = value if isinstance(value, str) else json.dumps(value)
        out.print(Text.assemble((f"{count:>{width},}  ", "green"), printable(label)), soft_wrap=True)


def print_info(info: IndexInfo) -> None:
    lines = [
        ("records", f"{info.records:,}"),
        ("dim", f"{info.dim:,}"),
        ("fingerprint", info.fingerprint),
        ("records bytes", f"{info.records_bytes:,}"),
        ("cache bytes", f"{info.cache_bytes:,}"),
        ("paraphrase threshold", f"{info.paraphrase_threshold:.4g}"),
        ("unfinished", str(info.unfinished)),
        ("refits itself", str(info.refits_itself)),
    ]
    for encoder in info.encoders:
        lines.append(("encoder", f"{encoder.name} ({encoder.width} wide, {encoder.runtime})"))
    for label, value in lines:
        console().print(f"{label + ':':22}{printable(value)}", soft_wrap=True)


def marked(snippet: Snippet) -> Text:
    """Style a snippet's highlights. Escaping changes lengths, so it is done piece by piece."""
    text = Text()
    position = 0
    for start, stop in snippet.highlights:
        text.append(escaped(snippet.text[position:start]))
        text.append(escaped(snippet.text[start:stop]), "bold yellow")
        position = stop
    text.append(escaped(snippet.text[position:]))
    return text


def _cell(id: str, text: str) -> Text:
    return Text.assemble((printable(id), "cyan"), "\n", marked(snippet(text)))


def _topic_line(topic: Topic) -> Text:
    words = printable(", ".join(topic.words))
    encoder = printable(Path(topic.encoder).name)
    return Text.assemble(words, (f"  {encoder}", "dim"))


def _place(record: Record) -> Text:
    """Give the record's id, and where in which file it stands."""
    source = record.metadata.get("source")
    if not isinstance(source, str):
        return Text(printable(record.id), "cyan")
    place = source.removeprefix(f"{Path.cwd()}{os.sep}")
    for unit in ("sheet", "page", "line", "row"):
        if unit in record.metadata:
            place += f", {unit} {record.metadata[unit]}"
    if not record.id.startswith(source):
        place = f"{record.id} ({place})"
    return Text(printable(place), "cyan")
