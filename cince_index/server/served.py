"""Names and opens the indexes to serve, and describes them without the paths of the machine."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cince_index import Index, InputError


def folders_by_name(folders: list[Path]) -> dict[str, Path]:
    """An index's name is its folder's name."""
    named: dict[str, Path] = {}
    for folder in folders:
        name = os.path.basename(os.path.abspath(folder))  # noqa: PTH100, PTH119 (A link keeps its name.)
        if not Index.exists(folder):
            raise InputError(f"{folder} holds no index. Make one with `cince index`.")
        if name in named:
            raise InputError(
                f"{named[name]} and {folder} are both named {name!r}. Rename one, or link to it."
            )
        named[name] = folder
    return named


@contextmanager
def opened(folders: dict[str, Path], device: str | None) -> Iterator[dict[str, Index]]:
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(Index.open(folder, device=device)) for name, folder in folders.items()
        }


def encoder_label(name: str) -> str:
    return Path(name).name if Path(name).is_absolute() else name
