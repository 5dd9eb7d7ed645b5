"""Runs the library's calls in threads, so that slow ones never hold up a search."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import HTTPException, Response

from cince_index.parallel import usable_cores
from cince_index.server import limits
from cince_index.server.errors import json_reply


class Lane:
    """Has some threads, and room for some calls to wait for them. Use it from the event loop only."""

    def __init__(self, name: str, threads: int, most_calls: int) -> None:
        self._name = name
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=f"cince-{name}")
        self._room = most_calls

    async def reply(self, work: Callable[[], object]) -> Response:
        """Return the work's result as JSON, or refuse at once if too many calls are waiting."""
        if not self._room:
            raise HTTPException(503, f"Too many {self._name} are waiting. Try again shortly.")
        self._room -= 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, lambda: json_reply(work()))
        finally:
            self._room += 1

    def close(self) -> None:
        self._pool.shutdown()


class Lanes:
    def __init__(self) -> None:
        self.reads = Lane("reads", max(usable_cores(), 2), limits.OPEN_REQUESTS)
        self.batches = Lane("batches", 1, limits.WAITING_CALLS)
        self.embeddings = Lane("embeddings", 1, limits.WAITING_CALLS)
        self.slow_calls = Lane("paraphrase calls", 2, limits.WAITING_SLOW_CALLS)
        self.probes = Lane("probes", 1, limits.WAITING_CALLS)
        self.writes = Lane("writes", 1, limits.WAITING_CALLS)

    def close(self) -> None:
        for lane in vars(self).values():
            lane.close()
