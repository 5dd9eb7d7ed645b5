"""Lists the commands, and turns an error into one line."""

import os
import sys
import warnings

import typer

from cince_index.cli import bundle, evaluate, export, ingest, lookup, manage, paraphrases, serve, train
from cince_index.cli.console import say
from cince_index.errors import CinceError

app = typer.Typer(
    help="Search your documents with several text encoders, fused into one vector.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(ingest.index)
app.command()(lookup.search)
app.command()(lookup.explain)
app.command()(paraphrases.duplicates)
app.command()(paraphrases.deduplicate)
app.command()(paraphrases.check_pairs)
app.command()(serve.serve)
app.command()(serve.mcp)
app.command()(manage.info)
app.command()(manage.count)
app.command()(manage.facets)
app.command()(manage.update)
app.command()(manage.delete)
app.command()(manage.refit)
app.command()(export.export)
app.command()(ingest.fit)
app.command()(bundle.bundle)
app.command("eval")(evaluate.evaluate)
app.command()(evaluate.tune)
app.command()(evaluate.weat)
app.add_typer(train.app, name="train")


def main() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow's start-up messages.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(str(message))
            app()
    except (CinceError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
