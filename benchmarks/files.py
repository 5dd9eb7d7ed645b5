"""Measures indexing from files.

python benchmarks/files.py large [MEGABYTES]   the memory and time for a large CSV and JSON Lines file
python benchmarks/files.py again [FILES]       a second run over unchanged files
python benchmarks/files.py reading             the share of a first run that reading takes, by format

`reading` needs the dev extra, and the sample documents under CINCE_DATA.
"""

import csv
import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import count, islice
from pathlib import Path

from common import (
    argument_parser,
    data_path,
    document_texts,
    print_header,
    print_row,
    retrieval_set,
    training_sentences,
)

from cince_index import EncoderSet, Index
from cince_index.ingest.reading import read_checked
from cince_index.ingest.report import Reporter

CINCE = [sys.executable, "-c", "from cince_index.cli.app import main; main()"]
COLUMNS = ["id", "text", "price", "day", "team"]
SENTENCES_PER_ROW = {".csv": 4, ".jsonl": 12}
TURNS = 5


def rows(sentences_per_row):
    """Yield rows of real sentences without end, each with columns as an export has them."""
    sentences = training_sentences()
    rng = random.Random(0)
    for number in count():
        text = " ".join(rng.choices(sentences, k=sentences_per_row))
        day = f"{rng.randint(2000, 2025)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        cells = [f"row-{number}", text, rng.randrange(10**7) / 100, day, rng.choice(["sales", "support"])]
        yield dict(zip(COLUMNS, cells, strict=True))


def write_lines(path, all_rows, most_bytes=float("inf")):
    """Write rows as CSV or JSON Lines, and return how many there was room for."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, COLUMNS)
        if path.suffix == ".csv":
            table.writeheader()
        for number, row in enumerate(all_rows, 1):
            if path.suffix == ".csv":
                table.writerow(row)
            else:
                print(json.dumps(row), file=file)
            if number % 100 == 0 and file.tell() >= most_bytes:
                break
    return number


def run(*command):
    """Return a command's seconds, and its peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 // 10**6


def fts5_seconds(path, database):
    """Load a table into SQLite's own keyword index, which keeps no vectors and can't filter by an index."""
    start = time.perf_counter()
    with path.open(encoding="utf-8", newline="") as file, closing(sqlite3.connect(database)) as connection:
        connection.execute(f"CREATE VIRTUAL TABLE texts USING fts5({', '.join(COLUMNS)}, tokenize=porter)")
        parsed = csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)
        connection.executemany("INSERT INTO texts VALUES (:id, :text, :price, :day, :team)", parsed)
        connection.commit()
    return time.perf_counter() - start


def large(scratch, megabytes=500):
    print_header("File", "Rows", "Peak MB", "Seconds", "Reading alone", "Again", "SQLite FTS5, seconds")
    for suffix, sentences_per_row in SENTENCES_PER_ROW.items():
        folder = Path(tempfile.mkdtemp(dir=scratch))
        path = folder / f"table{suffix}"
        # In a process of its own, as a child's peak starts at its parent's.
        row_count = in_a_child(write_large_table, path, sentences_per_row, megabytes)
        command = [*CINCE, "index", folder / "index", path, "--encoders", "keywords"]
        seconds, peak = run(*command)
        again, _ = run(*command)
        peer_seconds = fts5_seconds(path, folder / "fts5.sqlite")
        print_row(path.name, row_count, peak, seconds, reading_seconds([path]), again, peer_seconds)
        shutil.rmtree(folder)


def write_large_table(path, sentences_per_row, megabytes):
    return write_lines(path, rows(sentences_per_row), megabytes * 10**6)


def in_a_child(function, *arguments):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def again(scratch, file_count=10_000):
    """The peer is LangChain's indexing API with all in memory, and with whole files as its documents."""
    from langchain_core.documents import Document
    from langchain_core.embeddings import FakeEmbeddings
    from langchain_core.indexing import InMemoryRecordManager
    from langchain_core.indexing import index as langchain_index
    from langchain_core.vectorstores import InMemoryVectorStore

    docs = scratch / "docs"
    for number, row in enumerate(islice(rows(30), file_count)):
        path = docs / str(number % 200) / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# Page {number}\n\n{row['text']}", "utf-8")
    (docs / ".gitignore").write_text("node_modules/\nbuild/\n*.log\n")
    index = Index.from_files(docs, scratch / "index", "keywords")
    records = InMemoryRecordManager("files")
    store = InMemoryVectorStore(FakeEmbeddings(size=2))

    def with_langchain():
        documents = (
            Document(path.read_text("utf-8"), metadata={"source": str(path)}) for path in docs.rglob("*.md")
        )
        langchain_index(
            documents, records, store, cleanup="full", source_id_key="source", key_encoder="blake2b"
        )

    def touched():
        for path in docs.rglob("*.md"):
            os.utime(path)
        return timed(lambda: index.sync(docs, prune=True))

    with_langchain()
    contestants = {
        "index.sync": lambda: timed(lambda: index.sync(docs, prune=True)),
        "cince index": lambda: run(*CINCE, "index", scratch / "index", docs, "--prune")[0],
        "LangChain's index()": lambda: timed(with_langchain),
    }
    turns = [{name: contestant() for name, contestant in contestants.items()} for _ in range(TURNS)]
    print_header(f"{file_count:,} unchanged files", "Median seconds")
    for name in contestants:
        print_row(name, statistics.median(turn[name] for turn in turns))
    print_row("index.sync, with new times on all files", statistics.median(touched() for _ in range(TURNS)))


def timed(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def reading_seconds(paths):
    """Time all that a sync does with files before it makes records of them."""
    return timed(lambda: [read_checked(str(path), {}, {}, Reporter()) for path in paths])


def write_samples(folder):
    import pandas

    for sample in data_path("files").iterdir():
        if sample.suffix in (".pdf", ".docx", ".html", ".rst"):
            shutil.copy(sample, folder)
    for number, page in enumerate(document_texts(retrieval_set("awsdocs"))[:40]):
        for suffix in (".md", ".mdx", ".txt", ".adoc"):
            (folder / f"{number}{suffix}").write_text(page, "utf-8")
        cells = [{"cell_type": "markdown", "source": page}]
        (folder / f"{number}.ipynb").write_text(json.dumps({"cells": cells}))
    table = pandas.DataFrame(islice(rows(1), 3000))
    table.to_csv(folder / "table.csv", index=False)
    table.to_json(folder / "table.jsonl", orient="records", lines=True)
    table.to_json(folder / "table.json", orient="records")
    table.to_excel(folder / "table.xlsx", index=False)
    table.to_parquet(folder / "table.parquet")


def reading(scratch):
    write_samples(scratch)
    encoders = EncoderSet.load("default")
    encoders.encode(["The models are loaded before the clock starts."], "document")
    print_header("Format", "Records", "First run, seconds", "Reading")
    for suffix in sorted({path.suffix for path in scratch.iterdir()}):
        paths = sorted(scratch.glob(f"*{suffix}"))
        reading_seconds(paths[:1])  # So is the reader's library.
        start = time.perf_counter()
        records = len(Index.from_files(paths, encoders=encoders))
        seconds = time.perf_counter() - start
        print_row(suffix, records, seconds, f"{reading_seconds(paths) / seconds:.1%}")


def main():
    measures = {measure.__name__: measure for measure in (large, again, reading)}
    parser = argument_parser(__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("size", type=int, nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measures[arguments.measure](Path(scratch), *arguments.size)


if __name__ == "__main__":
    main()
