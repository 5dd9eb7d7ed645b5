"""Makes a fork wait for other threads' transactions, and closes connections before it happens.

A child with an open connection takes its parent's locks for its own, and may hang or lose data.
"""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

_WAIT_SECONDS = 60


class Connections(Protocol):
    def close_before_fork(self) -> None: ...


class ForkGuard:
    def __init__(self) -> None:
        self.pools: weakref.WeakSet[Connections] = weakref.WeakSet()
        self._busy_threads: list[int] = []
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._before, after_in_parent=self._after, after_in_child=self._reset)

    @contextmanager
    def holding_forks_back(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting_forks or thread in self._busy_threads)
            self._busy_threads.append(thread)
        try:
            yield
        finally:
            with self._changed, suppress(ValueError):
                self._busy_threads.remove(thread)
                self._changed.notify_all()

    def _before(self) -> None:
        with self._changed:
            self._waiting_forks += 1
            self._changed.wait_for(lambda: set(self._busy_threads) <= {threading.get_ident()}, _WAIT_SECONDS)
        for pool in list(self.pools):
            pool.close_before_fork()

    def _after(self) -> None:
        with self._changed:
            self._waiting_forks -= 1
            self._changed.notify_all()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._waiting_forks = 0
        self._busy_threads = [thread for thread in self._busy_threads if thread == threading.get_ident()]


fork_guard = ForkGuard()
