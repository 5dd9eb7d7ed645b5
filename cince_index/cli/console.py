"""Shows messages and progress on standard error, and makes text safe for a terminal."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import regex
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from cince_index.progress import on_progress

_CONTROLS = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}]")


def escaped(text: str) -> str:
    """Spell out control characters, so that a terminal can't obey them."""
    return str(_CONTROLS.sub(lambda match: ascii(match[0]).strip("'"), text))


def printable(text: str) -> str:
    """Return the text escaped, and on one line."""
    return escaped(" ".join(text.split()))


def console(*, stderr: bool = False) -> Console:
    """Return a console that reads nothing as markup, and spells out what its encoding lacks."""
    if not stderr and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    console(stderr=True).print(printable(message), soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the library's progress reports while the block runs, if standard error is a terminal."""
    errors = console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=errors,
        transient=True,
        redirect_stdout=False,
        disable=not errors.is_terminal,
    )
    shown: dict[str, TaskID] = {}  # Only the current stage.

    def show(stage: str, done: int, total: int | None) -> None:
        if stage not in shown:
            if shown:
                _, finished = shown.popitem()
                bar.remove_task(finished)
            shown[stage] = bar.add_task(printable(stage), total=total)
        bar.update(shown[stage], completed=done, total=total)

    with bar, on_progress(show):
        yield
