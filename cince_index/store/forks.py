"""Makes a fork wait for other threads' transactions, and closes connections before it happens.

A child with an open connection takes its parent's locks for its own, and may hang or lose data.
"""

import os
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

_LONGEST_WAIT_SECONDS = 60
_PAUSE_SECONDS = 0.05  # How long a fork may keep new transactions from starting.


class Connections(Protocol):
    def close_before_fork(self) -> None: ...


class ForkGuard:
    def __init__(self) -> None:
        self.pools: weakref.WeakSet[Connections] = weakref.WeakSet()
        self._holds: dict[object, int] = {}  # The thread of each.
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._before, after_in_parent=self._after, after_in_child=self._reset)

    @contextmanager
    def holding_forks_back(self) -> Iterator[None]:
        hold = object()
        thread = threading.get_ident()
        with self._changed:
            while self._waiting_forks and thread not in self._holds.values():
                self._changed.wait()
            self._holds[hold] = thread
        try:
            yield
        finally:
            with self._changed:
                self._holds.pop(hold, None)
                self._changed.notify_all()

    def _before(self) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        with self._changed:
            self._waiting_forks += 1
            while not self._changed.wait_for(lambda: not self._holds_of_others(), _PAUSE_SECONDS):
                if time.monotonic() > deadline:
                    break
                self._outwait(self._holds_of_others(), deadline)
        for pool in list(self.pools):
            pool.close_before_fork()

    def _outwait(self, long_holds: set[object], deadline: float) -> None:
        """Let other threads go on until these holds have ended."""
        self._waiting_forks -= 1
        self._changed.notify_all()
        try:
            self._changed.wait_for(lambda: long_holds.isdisjoint(self._holds), deadline - time.monotonic())
        finally:
            self._waiting_forks += 1

    def _holds_of_others(self) -> set[object]:
        return {hold for hold, thread in self._holds.items() if thread != threading.get_ident()}

    def _after(self) -> None:
        with self._changed:
            self._waiting_forks -= 1
            self._changed.notify_all()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._waiting_forks = 0
        for hold in self._holds_of_others():
            del self._holds[hold]


fork_guard = ForkGuard()
