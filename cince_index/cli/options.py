"""Defines the arguments and options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from cince_index.errors import InputError

IndexFolder = Annotated[Path, typer.Argument(metavar="INDEX", help="The index's folder.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines, one result a line.")]
Device = Annotated[
    str | None, typer.Option(help="cpu, cuda or mps. By default a GPU is used if there is one.")
]
Dim = Annotated[int | None, typer.Option(help="The width of the vectors.")]
EncoderNames = Annotated[
    list[str] | None,
    typer.Option(
        "--encoders",
        help="A preset (default, fast, best, multilingual, paper), or encoders joined by commas.",
    ),
]
FilterJson = Annotated[
    str | None, typer.Option("--filter", metavar="JSON", help='Only records like {"year": {"$gte": 2020}}.')
]
Threshold = Annotated[float | None, typer.Option(help="The least score, from 0.5 (unrelated) to 1.")]
Verify = Annotated[
    bool, typer.Option(help="Let the verifier judge each likely paraphrase, or go by similarity alone.")
]


def split_names(names: list[str] | None) -> list[str] | None:
    """Flatten an option that may be repeated, or hold several names with commas between them."""
    if not names:
        return None
    return [name.strip() for name in ",".join(names).split(",")]


def parse_filter(text: str | None) -> dict[str, Any] | None:
    return None if text is None else parse_object(text, "--filter")


def parse_object(text: str, option: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        unique = dict(pairs)
        if len(unique) < len(pairs):
            cure = "Join the conditions with $and." if option == "--filter" else "Give it once."
            raise InputError(f"{option} has a key twice in one object. {cure}")
        return unique

    try:
        parsed = json.loads(text, object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"""{option} is not JSON ({error}). Quote it like '{{"year": 2020}}'.""") from error
    if not isinstance(parsed, dict):
        raise InputError(f"""{option} must be a JSON object, such as '{{"year": 2020}}'.""")
    return parsed
