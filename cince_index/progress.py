"""Reports the progress of long work to whoever listens, as the library never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def on_progress(listener: Listener) -> Iterator[None]:
    """Report the progress of the work done in this `with` block.

    Args:
        listener: Called as `listener(stage, done, total)`. `total` is None if it is unknown.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(stage: str, done: int, total: int | None = None) -> None:
    if listener := _listener.get():
        listener(stage, done, total)
