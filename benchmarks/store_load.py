"""Measures an Index under a service's load, on the synthetic texts of store_scale.py. It needs Linux.

python benchmarks/store_load.py stalls [--minutes 10]   # four threads search while another adds
python benchmarks/store_load.py paging                  # pages through filters, at two sizes
"""

import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import numpy as np
from common import Timer, argument_parser, megabytes, memory_bytes, print_row
from store_scale import DOCUMENT_WORDS, GROUPS, QUERY_WORDS, WordSum, synthetic_texts

from cince_index import Index

SIZE = 200_000
SEARCHERS = 4
ADDS_PER_SECOND = 100
QUERIES = 5000
PAGING_SIZES = [20_000, 200_000]
PAGE = 100
FILTERS = {
    "passes 90%": {"group": {"$gte": 10}},
    "passes 1%": {"group": 7},
    "100 `$ne`": {"$and": [{"group": {"$ne": -number}} for number in range(1, 101)]},
}


def built(folder, size):
    metadatas = ({"group": number % GROUPS} for number in range(size))
    texts = synthetic_texts(size, DOCUMENT_WORDS, seed=1)
    return Index.build(texts, None, metadatas, folder, [WordSum(), "keywords"])


def search_until(stop, index, seed, seconds):
    """Every other search has a filter, which each add makes out of date."""
    queries = cycle(synthetic_texts(QUERIES, QUERY_WORDS, seed))
    filters = cycle([None, FILTERS["passes 90%"], None, FILTERS["passes 1%"]])
    while not stop.is_set():
        with Timer() as timer:
            index.search(next(queries), filter=next(filters))
        seconds.append(timer.seconds)


def add_until(stop, index, seconds):
    """Add records one at a time, or all that are due if the last add took too long."""
    texts = synthetic_texts(10**9, DOCUMENT_WORDS, seed=2)
    started = time.monotonic()
    added = 0
    while not stop.wait(started + (added + 1) / ADDS_PER_SECOND - time.monotonic()):
        due = range(added, max(int((time.monotonic() - started) * ADDS_PER_SECOND), added + 1))
        batch = [next(texts) for _ in due]
        with Timer() as timer:
            index.add(batch, metadatas=[{"group": number % GROUPS} for number in due])
        seconds.append(timer.seconds)
        added += len(due)


def take_all(seconds):
    """Empty a list that other threads append to, and return its milliseconds."""
    taken = seconds[:]
    del seconds[: len(taken)]
    return 1000 * np.array(taken)


def stalls(folder, minutes):
    stop = threading.Event()
    search_seconds = []
    add_seconds = []
    with built(folder, SIZE) as index, ThreadPoolExecutor(SEARCHERS + 1) as pool:
        print_row(
            *["Minute", "Records", "Largest segment", "Searches", "Median, ms", "99%", "Slowest"],
            *["Slowest add", "Anonymous, MB", "Mapped", "Disk"],
        )
        tasks = [pool.submit(search_until, stop, index, 10 + at, search_seconds) for at in range(SEARCHERS)]
        tasks.append(pool.submit(add_until, stop, index, add_seconds))
        try:
            for minute in range(1, minutes + 1):
                time.sleep(60)
                searches = take_all(search_seconds)
                status = Path("/proc/self/status").read_text()
                print_row(
                    *[minute, len(index), largest_segment(folder), len(searches)],
                    *[*np.quantile(searches, [0.5, 0.99, 1]), take_all(add_seconds).max()],
                    *[memory_bytes(status, field) / 1e6 for field in ("RssAnon", "RssFile")],
                    megabytes(folder),
                )
        finally:
            stop.set()
        for task in tasks:
            task.result()


def largest_segment(folder):
    return max(int(path.name.split("-")[2]) for path in Path(folder).glob("faiss-cache/*.segment"))


def microseconds_per_record(index, filter):
    """Page through all that passes. The time includes working the filter out."""
    after = ""
    count = 0
    with Timer() as timer:
        while records := index.page(after=after, limit=PAGE, filter=filter):
            after = records[-1].id
            count += len(records)
    return 1e6 * timer.seconds / count


def paging(folder):
    indexes = [built(Path(folder) / str(size), size) for size in PAGING_SIZES]
    print_row("Microseconds a record", *PAGING_SIZES, "Ratio")
    for name, filter in FILTERS.items():
        small, large = (microseconds_per_record(index, filter) for index in indexes)
        print_row(name, small, large, large / small)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("measure", choices=["stalls", "paging"])
    parser.add_argument("--minutes", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.measure == "stalls":
            stalls(folder, arguments.minutes)
        else:
            paging(folder)


if __name__ == "__main__":
    main()
