"""Waits for the files of some sources to change.

It looks at their sizes and times, which also works on network drives and in containers' mounted folders.
"""

import time
from collections.abc import Iterator

from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest.catalogue import file_status
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.report import Reporter
from cince_index.ingest.sources import Paths, Sources

_SHORTEST_PAUSE_SECONDS = 0.5
_PAUSE_PER_LOOK = 20  # So that looking takes a twentieth of a core at most.
_MOST_PAUSES_TO_SETTLE = 6


def each_change(paths: Paths, output: PathLike, options: SyncOptions) -> Iterator[None]:
    """Yield at once, and then whenever the files differ from what they were just before the last yield."""
    while True:
        seen = _look(paths, output, options)
        yield
        while True:
            start = time.process_time()
            latest = _look(paths, output, options)
            if latest != seen:
                break
            time.sleep(max(_PAUSE_PER_LOOK * (time.process_time() - start), _SHORTEST_PAUSE_SECONDS))
        for _ in range(_MOST_PAUSES_TO_SETTLE):  # A file may be half saved.
            seen = latest
            time.sleep(_SHORTEST_PAUSE_SECONDS)
            latest = _look(paths, output, options)
            if latest == seen:
                break


def _look(paths: Paths, output: PathLike, options: SyncOptions) -> dict[str, list[int]] | None:
    """Return the status of each file, or None while a source is missing."""
    try:
        sources = Sources(paths, output, options, Reporter())
    except InputError:
        return None
    return {path: file_status(path) for path in sources.files}
