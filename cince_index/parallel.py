"""Says how many threads to use, keeps some at hand, and gives them a fair lock."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_AT_ONCE = 1024


@cache
def usable_cores() -> int:
    """Count the cores that this process may use, by its affinity, its CPU quota and `OMP_NUM_THREADS`.

    Schedulers such as Ray set that variable to a worker's share of the machine.
    """
    import joblib

    share = os.environ.get("OMP_NUM_THREADS", "")
    cores: int = joblib.cpu_count()
    if share.isdecimal() and int(share) > 0:
        return min(cores, int(share))
    return cores


def standing_pool() -> ThreadPoolExecutor:
    """Return threads for tasks so short that starting a thread would show. A forked child gets its own."""
    return _pool_of(os.getpid())


@cache
def _pool_of(_process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="cince")


class Lock:
    """A looping thread can't take this lock back while another waits. In a forked child it starts free."""

    def __init__(self) -> None:
        self._by_process: dict[int, tuple[threading.Lock, threading.Lock]] = {}

    def acquire(self, *, wait: bool = True) -> bool:
        next_in_line, held = self._by_process.setdefault(os.getpid(), (threading.Lock(), threading.Lock()))
        if not wait:
            return held.acquire(blocking=False)
        with next_in_line:
            return held.acquire()

    def release(self) -> None:
        _next_in_line, held = self._by_process[os.getpid()]
        held.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()


_limiting_blas = Lock()  # Two limits that overlap would restore each other's, and one would stay.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep the loaded BLAS libraries to one thread each, for a run of many small products.

    NumPy and SciPy each have threads that spin while they wait. They hinder each other, and on a busy
    machine make such a run ten times as long.
    """
    from threadpoolctl import threadpool_limits

    with _limiting_blas, threadpool_limits(1, user_api="blas"):
        yield


def map_on_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield the results in order, from as many threads as there are cores."""
    if len(items) < 2 or usable_cores() == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(usable_cores())
    try:
        for start in range(0, len(items), _TASKS_AT_ONCE):
            yield from pool.map(function, items[start : start + _TASKS_AT_ONCE])
    finally:
        pool.shutdown(cancel_futures=True)  # After an interrupt, don't wait for the remaining items.
