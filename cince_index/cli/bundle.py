"""Defines `cince bundle`, which gathers encoders for a machine without a network."""

from pathlib import Path
from typing import Annotated

import typer

from cince_index import make_bundle
from cince_index.cli.console import progress_bar, say
from cince_index.cli.options import EncoderNames, split_names

BundleFolder = Annotated[
    Path, typer.Argument(metavar="FOLDER", help="A new folder, or a bundle to add to.", show_default=False)
]
Indexes = Annotated[
    list[Path] | None,
    typer.Option("--index", metavar="INDEX", help="An index or saved model whose encoders are wanted."),
]
WithVerifier = Annotated[bool, typer.Option(help="Add the model that verifies paraphrases and duplicates.")]


def bundle(
    folder: BundleFolder,
    encoders: EncoderNames = None,
    indexes: Indexes = None,
    verifier: WithVerifier = True,
) -> None:
    """Gather encoders, by default those of the default preset, for a machine without a network.

    Copy FOLDER to that machine, and set the environment variable CINCE_BUNDLE to its path.
    For `CinceEmbeddings()` without arguments, add `--encoders default-1`.
    """
    with progress_bar():
        places = make_bundle(folder, split_names(encoders), indexes=indexes or [], verifier=verifier)
    for name, place in places.items():
        say(f"Bundled {name} in {place}")
    if verifier:
        say("Bundled the verifier of paraphrases.")
    say("To use the bundle, set CINCE_BUNDLE to its folder.")
