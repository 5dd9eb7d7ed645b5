"""Merges small segments into larger ones, and rids segments of deleted rows. Only writers do this."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import numpy as np

from cince_index.arrays import Mask
from cince_index.errors import StorageError
from cince_index.model.fusion import Fusion
from cince_index.parallel import Lock
from cince_index.store.cache.cache import MOST_TERMS, most_rows
from cince_index.store.cache.segment import Segment
from cince_index.store.cache.segment_files import SegmentFiles, SegmentName
from cince_index.store.filters.selection import Selection
from cince_index.store.forks import fork_guard
from cince_index.store.locks import LONGEST_WAIT_SECONDS, Busy, file_lock

LARGEST_QUICK_MERGE = 8192  # rows. A larger one gets a thread, so that the writer needn't wait.

_SIZE_RATIO = 4  # A segment is merged with the later ones once they have a quarter of its rows.
_ABANDONED_AFTER_SECONDS = 600


class Layout(NamedTuple):
    """Describes the latest state of an index, as far as merging needs it."""

    names: list[SegmentName]
    live: Selection
    fusion: Fusion


class Merger:
    """Merging reads only segments, and needs no transaction. Searches use the old ones until it is done."""

    def __init__(self, files: SegmentFiles) -> None:
        self._files = files
        self._merging = Lock()
        self._threads: list[threading.Thread] = []

    def merge(self, read_layout: Callable[[], Layout]) -> None:
        """Make the quick merges that are due, and start a thread for the others. Raise `Busy` if one runs."""
        if self._merge_up_to(LARGEST_QUICK_MERGE, read_layout):
            # It is no daemon: a program that ends meanwhile waits for it, or large merges would never happen.
            thread = threading.Thread(
                target=self._merge_slowly, args=(read_layout,), name="cince-merge", daemon=False
            )
            thread.start()
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()

    @contextmanager
    def alone(self, *, wait: bool = True) -> Iterator[None]:
        """Keep all other threads and processes from merging, or raise `Busy`."""
        refusal = "The search cache is being merged."
        if not self._merging.acquire(wait=wait):
            raise Busy(refusal)
        with ExitStack() as stack:
            stack.callback(self._merging.release)
            if self._files.folder:
                seconds = LONGEST_WAIT_SECONDS if wait else 0
                stack.enter_context(file_lock(self._files.folder.parent / ".merge.lock", refusal, seconds))
            yield

    def _merge_slowly(self, read_layout: Callable[[], Layout]) -> None:
        from cince_index.store.cache.clusters import one_thread

        with suppress(Exception), one_thread():  # The index was closed, or a later write will try again.
            self._merge_up_to(np.inf, read_layout)

    def _merge_up_to(self, largest: float, read_layout: Callable[[], Layout]) -> bool:
        """Merge until nothing is due, or until the next merge has over `largest` rows. Say if that is so."""
        with self.alone(wait=False):
            self._files.sweep(_ABANDONED_AFTER_SECONDS)
            while True:
                layout = read_layout()
                run = due_run(layout.names, layout.live.mask, most_rows(layout.fusion))
                if not run or sum(name.size for name in run) > largest:
                    return bool(run)
                with fork_guard.holding_forks_back():  # A fork in the middle of a matrix product can hang.
                    self._merge(run, layout)

    def _merge(self, run: list[SegmentName], layout: Layout) -> None:
        """Put one segment in the place of several."""
        segments = [segment for name in run if (segment := self._files.get(name))]
        if len(segments) < len(run):
            raise StorageError("A segment of the search cache is lost. The next search builds it again.")
        start = run[0].start
        stop = run[-1].stop
        size = int(np.count_nonzero(layout.live.mask[start:stop]))
        pieces = (segment.only(layout.live.mask) for segment in segments)
        merged = Segment.joined(pieces, size, layout.fusion.meaning_width).clustered()
        write = layout.live.write
        self._files.put(SegmentName(start, stop, size, merged.terms, write.number, write.stamp), merged)
        self._files.remove(run)


def due_run(names: list[SegmentName], live: Mask, most: int) -> list[SegmentName]:
    """Return the first segments that should become one, of at most `most` rows and `MOST_TERMS`; or none."""
    sizes = [np.count_nonzero(live[name.start : name.stop]) for name in names]
    for first, name in enumerate(names):
        totals = np.cumsum(sizes[first:])
        terms = np.cumsum([later.terms for later in names[first:]])
        count = max(int(np.count_nonzero((totals <= most) & (terms <= MOST_TERMS))), 1)
        later_rows = totals[count - 1] - sizes[first]
        if count > 1 and later_rows * _SIZE_RATIO >= sizes[first]:
            return names[first : first + count]
        if sizes[first] < name.size / 2:
            return [name]
    return []
