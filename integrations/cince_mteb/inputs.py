"""Reads the texts and checks the options that mteb passes to a model."""

from collections.abc import Iterable
from typing import Any

from cince_index import InputError

_HARMLESS_OPTIONS = {"batch_size", "show_progress_bar"}  # They steer mteb's own loaders and bars.


def texts_of(batches: Iterable[Any]) -> list[str]:
    """Return all the texts in a data loader's batches, in order."""
    return [text for batch in batches for text in batch["text"]]


def check_options(names: Iterable[str]) -> None:
    """Refuse options such as `precision`, under which mteb would file results that didn't use them."""
    unknown = sorted(set(names) - _HARMLESS_OPTIONS)
    if unknown:
        raise InputError(
            f"CINCE can't apply {', '.join(unknown)}. Pass only batch_size and show_progress_bar "
            "in `encode_kwargs`."
        )
