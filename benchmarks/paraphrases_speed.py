"""Indexes real sentences once, and times verified lookups and `duplicates` beside that.

python benchmarks/paraphrases_speed.py [COUNT]

The sentences are bulk.py's: questions, captions, and sentences of papers and news. Most come in labelled
pairs, so nearly every one has a partner, from a close paraphrase to another caption of the same photo.
"""

import random
import tempfile
import time
from contextlib import contextmanager
from statistics import median, quantiles

from bulk import PAIR_FILES, peak_gigabytes
from common import argument_parser, read_columns

from cince_index import Index, on_progress

LOOKUPS = 200
MOST_QUERY_WORDS = 20


def corpus_and_queries(count):
    """Return sentences, and short ones that aren't among them but whose partners are."""
    pairs = [pair for name in PAIR_FILES for pair in zip(*read_columns(name)[:2], strict=True)]
    rng = random.Random(0)
    rng.shuffle(pairs)
    asked = [pair for pair in pairs if len(pair[0].split()) <= MOST_QUERY_WORDS][:LOOKUPS]
    queries = [query for query, _ in asked]
    sentences = dict.fromkeys(text for pair in [*asked, *pairs] for text in pair)
    for query in queries:
        sentences.pop(query, None)
    texts = list(sentences)[:count]
    rng.shuffle(texts)
    return texts, queries


@contextmanager
def timed(label, seconds):
    start = time.perf_counter()
    processor_start = time.process_time()
    yield
    seconds[label] = time.perf_counter() - start
    processor_seconds = time.process_time() - processor_start
    print(f"{label}: {seconds[label]:.1f} s ({processor_seconds:.1f} s of processor time)")


def time_lookups(index, queries):
    milliseconds = []
    found = 0
    for query in queries:
        start = time.perf_counter()
        found += bool(index.paraphrases(query))
        milliseconds.append(1000 * (time.perf_counter() - start))
    print(
        f"a lookup: median {median(milliseconds):.0f} ms, 90th percentile "
        f"{quantiles(milliseconds, n=10)[-1]:.0f} ms; {found} of {len(queries)} found a paraphrase"
    )


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("count", nargs="?", type=int, default=100_000)
    texts, queries = corpus_and_queries(parser.parse_args().count)
    Index.build(["A dog runs."]).paraphrases("A dog is running.")  # Download and convert before the timing.
    print(f"{len(texts):,} sentences")

    seconds = {}
    stages = {}
    with tempfile.TemporaryDirectory() as folder:
        with timed("indexing", seconds):
            index = Index.build(texts, path=folder)
        with index:
            with timed(f"{len(queries)} lookups", seconds):
                time_lookups(index, queries)
            with timed("duplicates", seconds), on_progress(lambda stage, *_: stages.setdefault(stage)):
                groups = index.duplicates()
            with timed("duplicates with verify=False", seconds):
                unverified = index.duplicates(verify=False)
    print(f"duplicates took {seconds['duplicates'] / seconds['indexing']:.2f} times as long as indexing")
    print(f"it reported: {', '.join(stages)}")
    for label, found in [("verified", groups), ("verify=False", unverified)]:
        print(f"{label}: {len(found):,} groups of {sum(map(len, found)):,} records")
    print(f"peak memory: {peak_gigabytes():.2f} GB")


if __name__ == "__main__":
    main()
