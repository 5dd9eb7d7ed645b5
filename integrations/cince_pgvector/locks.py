"""Defines a lock that survives a fork."""

import os
import threading


class ProcessLock:
    """Starts free in a forked child, which lacks the thread that would release its parent's lock."""

    def __init__(self) -> None:
        self._by_process: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._by_process.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *_: object) -> None:
        self._by_process[os.getpid()].release()
