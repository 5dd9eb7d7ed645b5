"""Loads `cince serve` on loopback with 16 clients, each of which asks again as soon as it is answered.

python benchmarks/server.py text FOLDER     beside the library; FOLDER holds the index from store_recall.py
python benchmarks/server.py vector          beside Chroma's server; needs `pip install chromadb`

The clients share the machine with the server, so they are as light as can be: they send prepared bytes.
"""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count, cycle
from pathlib import Path
from statistics import median

import numpy as np
from common import (
    MINILM,
    K,
    argument_parser,
    memory_bytes,
    mixed_texts,
    print_header,
    print_row,
    query_texts,
    recall,
    training_sentences,
)
from store_peers import Chroma, search_cell, synthetic_workload

from cince_index import CinceModel, Index

CINCE = [sys.executable, "-c", "from cince_index.cli.app import main; main()"]
CLIENTS = 16
OVERLOADING_CLIENTS = 600
RECORDS_PER_ADD = 256
SECONDS = 6  # for each turn
TURNS = 3
COLUMNS = ["Searches a second", "Median, ms", "99th percentile, ms"]


def request(path, body):
    content = json.dumps(body)
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(content)}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{content}".encode()


async def client(port, requests, deadline):
    """Return the status, seconds and body of each reply until the requests or the time run out."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    replies = []
    for prepared in requests:
        start = time.perf_counter()
        if start > deadline:
            break
        writer.write(prepared)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
        status = int(head.split()[1])
        replies.append((status, time.perf_counter() - start, body))
        if status == 503:
            await asyncio.sleep(1)  # As its Retry-After says.
    writer.close()
    return replies


def load(port, streams, seconds):
    """Run a client for each stream of requests, and return each one's replies."""

    async def run():
        deadline = time.perf_counter() + seconds
        return await asyncio.gather(*(client(port, requests, deadline) for requests in streams))

    return asyncio.run(run())


def figures(seconds):
    """Clients that never pause make `CLIENTS` calls in the mean time of one."""
    return CLIENTS / np.mean(seconds), 1000 * median(seconds), 1000 * np.percentile(seconds, 99)


def over_http(port, requests):
    replies = [reply for replies in load(port, [cycle(requests)] * CLIENTS, SECONDS) for reply in replies]
    assert {status for status, _, _ in replies} == {200}
    return [seconds for _, seconds, _ in replies]


def from_threads(search, inputs):
    endless = cycle(inputs)
    deadline = time.perf_counter() + SECONDS

    def loop(_):
        seconds = []
        while (start := time.perf_counter()) < deadline:
            search(next(endless))
            seconds.append(time.perf_counter() - start)
        return seconds

    with ThreadPoolExecutor(CLIENTS) as pool:
        return [seconds for listed in pool.map(loop, range(CLIENTS)) for seconds in listed]


def race(contestants):
    """Let them take turns, after one to warm up. The first is the peer."""
    turns = [{name: contestant() for name, contestant in contestants.items()} for _ in range(TURNS + 1)][1:]
    results = {name: figures([seconds for turn in turns for seconds in turn[name]]) for name in contestants}
    [peer_rate, *_] = next(iter(results.values()))
    print_header("", *COLUMNS, "Of the peer's rate")
    for name, (rate, middle, tail) in results.items():
        print_row(name, round(rate), middle, tail, rate / peer_rate)


@contextmanager
def running(*command):
    """Yield a server's port and process, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"ANONYMIZED_TELEMETRY": "False"}
    with subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)], env=environment, **quiet
    ) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            time.sleep(8)  # Further workers start a little later.
            yield port, process
        finally:
            process.terminate()


def text(scratch, original):
    folder = shutil.copytree(original, scratch / "texts")
    queries = mixed_texts(query_texts)[:2000]
    searches = [request("/indexes/texts/search", {"query": query}) for query in queries]
    plain_searches = [
        request("/indexes/texts/search", {"query": query, "highlights": False}) for query in queries
    ]

    def highlighted(query):
        return [hit.highlights for hit in index.search(query)]

    with (
        Index.open(folder) as index,
        running(*CINCE, "serve", folder, "--write") as (port, process),
        running(*CINCE, "serve", folder, "--workers", "2") as (port_of_two, _),
    ):
        print(f"{len(index):,} records")
        race(
            {
                "`index.search` from threads": lambda: from_threads(index.search, queries),
                "the same, reading each hit's `highlights`": lambda: from_threads(highlighted, queries),
                "`cince serve`": lambda: over_http(port, searches),
                "the same, with `highlights` false": lambda: over_http(port, plain_searches),
                "`cince serve --workers 2`": lambda: over_http(port_of_two, searches),
            }
        )
        during_a_bulk_add(port, searches)
        overloaded(port, searches, process)


def during_a_bulk_add(port, searches):
    sentences = (f"{sentence} ({number})" for number, sentence in zip(count(), cycle(training_sentences())))
    batches = ([{"text": next(sentences)} for _ in range(RECORDS_PER_ADD)] for _ in count())
    adds = (request("/indexes/texts/add", {"records": records}) for records in batches)
    added, *searched = load(port, [adds, *[cycle(searches)] * CLIENTS], TURNS * SECONDS)
    assert {status for replies in [added, *searched] for status, _, _ in replies} == {200}
    rate, middle, tail = figures([seconds for replies in searched for _, seconds, _ in replies])
    records_a_second = RECORDS_PER_ADD / np.mean([seconds for _, seconds, _ in added])
    print_row(f"`cince serve`, adding {records_a_second:.0f} records a second", round(rate), middle, tail, "")


def overloaded(port, searches, process):
    print_header(f"{OVERLOADING_CLIENTS} clients", "Answered", "Refused", "Median refusal, ms", "Memory, MB")
    for turn in range(1, TURNS + 1):
        by_client = load(port, [cycle(searches)] * OVERLOADING_CLIENTS, SECONDS)
        replies = [reply for replies in by_client for reply in replies]
        statuses = Counter(status for status, _, _ in replies)
        assert statuses.keys() == {200, 503}
        refusal = 1000 * median(seconds for status, seconds, _ in replies if status == 503)
        memory = memory_bytes(Path(f"/proc/{process.pid}/status").read_text(), "RssAnon") // 10**6
        print_row(f"turn {turn}", statuses[200], statuses[503], refusal, memory)


def vector(scratch):
    records, [searches, *_] = synthetic_workload(100_000)
    records = records.take(0, 100_000)
    with Index.create(CinceModel.passthrough(MINILM), scratch / "vectors") as index:
        index.add(records.texts, records.ids, records.metadatas, vectors=records.vectors)
    chroma = Chroma(str(scratch / "chroma"))
    chroma.build(records)
    print("Chroma in this process, ms (recall; setting):", search_cell(chroma, searches))
    path = (
        f"/api/v2/tenants/default_tenant/databases/default_database/collections/{chroma.collection.id}/query"
    )
    chroma.client.close()

    vectors = searches.timed.tolist()
    wanted = ["documents", "metadatas", "distances"]
    theirs = [
        request(path, {"query_embeddings": [one], "n_results": K, "include": wanted}) for one in vectors
    ]
    ours = [request("/indexes/vectors/search-by-vector", {"vector": one}) for one in vectors]
    with (
        running(Path(sys.executable).with_name("chroma"), "run", "--path", scratch / "chroma") as (
            their_port,
            _,
        ),
        running(*CINCE, "serve", scratch / "vectors") as (port, _),
        running(*CINCE, "serve", scratch / "vectors", "--workers", "2") as (port_of_two, _),
    ):
        their_ids = [json.loads(body)["ids"][0] for _, _, body in load(their_port, [theirs], 60)[0]]
        our_ids = [
            [hit["id"] for hit in json.loads(body)["hits"]] for _, _, body in load(port, [ours], 60)[0]
        ]
        for name, ids in [("Chroma's", their_ids), ("our", our_ids)]:
            print(f"{name} recall: {recall(ids, searches.exact):.3f}")
        race(
            {
                "Chroma's server": lambda: over_http(their_port, theirs),
                "`cince serve`": lambda: over_http(port, ours),
                "`cince serve --workers 2`": lambda: over_http(port_of_two, ours),
            }
        )


def main():
    measures = {"text": text, "vector": vector}
    parser = argument_parser(__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measures[arguments.measure](Path(scratch), *arguments.folder)


if __name__ == "__main__":
    main()
