"""Measures how a fitted, 1024-wide Index scales, on synthetic texts and with a nearly free encoder.

python benchmarks/store_scale.py build SMALL --size 100000
python benchmarks/store_scale.py build LARGE --size 1000000
python benchmarks/store_scale.py search SMALL LARGE    # needs Linux

A text has 20 words: half from its topic, half from the whole vocabulary, each by Zipf's law. Its dense vector
is the sum of its words' clustered vectors.
"""

from functools import partial
from pathlib import Path

import numpy as np
from common import (
    K,
    Timer,
    argument_parser,
    clustered_vectors,
    hit_ids,
    megabytes,
    memory_bytes,
    print_row,
    race,
    recall,
    time_each,
    zipf,
)

from cince_index import Index

TOPICS = 1000
WORDS_PER_TOPIC = 50
VOCABULARY = TOPICS * WORDS_PER_TOPIC
WIDTH = 384
DOCUMENT_WORDS = 20
QUERY_WORDS = 6
TEXTS_PER_BATCH = 10_000

GROUPS = 100  # So a filter on one group passes 1% of the records.
TIMED_ADDS = 100
WARM_UP_QUERIES = 1000
TURNS = 6
QUERIES_PER_TURN = 100
RECALL_QUERIES = 100
MEMORY_FIELDS = {"anonymous": "RssAnon", "mapped files": "RssFile", "peak": "VmHWM"}


class WordSum:
    """Encodes a text as the sum of its words' vectors. A word is a number, and its topic is word % TOPICS."""

    def __init__(self):
        self.vectors = clustered_vectors(np.arange(VOCABULARY) % TOPICS, WIDTH)

    def encode_documents(self, texts):
        return np.array([self.encode_text(text) for text in texts])

    encode_queries = encode_documents

    def encode_text(self, text):
        words = [int(word) for word in text.split() if word.isdecimal()]
        return self.vectors[words].sum(axis=0)


def synthetic_texts(count, length, seed):
    rng = np.random.default_rng(seed)
    for start in range(0, count, TEXTS_PER_BATCH):
        batch_size = min(TEXTS_PER_BATCH, count - start)
        half = (batch_size, length // 2)
        topics = zipf(rng, TOPICS, (batch_size, 1))
        topical_words = topics + TOPICS * zipf(rng, WORDS_PER_TOPIC, half)
        general_words = zipf(rng, VOCABULARY, half)
        shuffled = rng.permuted(np.hstack([topical_words, general_words]), axis=1)
        for words in shuffled.tolist():
            yield " ".join(map(str, words))


def build(folder, size, encoders):
    texts = synthetic_texts(size, DOCUMENT_WORDS, seed=1)
    metadatas = ({"group": number % GROUPS} for number in range(size))
    with Timer() as timer:
        index = Index.build(texts, None, metadatas, folder, encoders)
    with index:
        print(f"Build of {size:,} records, {index.model.dim} wide: {timer.seconds:.1f} s")
        print(f"Disk: {megabytes(folder):.0f} MB")
        new_texts = synthetic_texts(TIMED_ADDS, DOCUMENT_WORDS, seed=2)
        milliseconds, _ = time_each(lambda text: index.add([text]), new_texts)
        print(f"Durable add: {milliseconds:.2f} ms")
    print_memory()


def open_timed(folder, encoders):
    with Timer() as timer:
        index = Index.open(folder, encoders)
        index.search("1 2 3")
    print(f"Open {len(index):,} records and answer a first query: {timer.seconds:.2f} s")
    return index


def searches(index, queries):
    """Return each kind of search, as a function of a query's text and options."""
    vectors = dict(zip(queries, index.model.encode_queries(queries), strict=True))

    def by_vector(query, filter=None, **options):
        return index.search_by_vector(vectors[query], K, filter, **options)

    return {
        "`search_by_vector`": by_vector,
        "the same, with a 1% filter": partial(by_vector, filter={"group": 7}),
        "the same, with a 50% filter": partial(by_vector, filter={"group": {"$lt": 50}}),
        "`search`": index.search,
    }


def search(folders, encoders):
    """The sizes take turns, so that a slow spell of the machine touches all alike."""
    queries = list(synthetic_texts(TURNS * QUERIES_PER_TURN, QUERY_WORDS, seed=3))
    turns = [queries[turn::TURNS] for turn in range(TURNS)]
    indexes = [open_timed(folder, encoders) for folder in folders]
    for index in indexes:  # The first use of each page of a mapped file is slow, at any size.
        index.search_many(synthetic_texts(WARM_UP_QUERIES, QUERY_WORDS, seed=4), vector_only=True)
    by_index = [searches(index, queries) for index in indexes]
    times = {
        kind: race({at: kinds[kind] for at, kinds in enumerate(by_index)}, turns) for kind in by_index[0]
    }
    print_memory()
    print_row("ms (recall@10)", *(f"{len(index):,}" for index in indexes), "Ratio")
    for kind, turns_by_index in times.items():
        medians = [np.median(turn_times) for turn_times in turns_by_index.values()]
        recalls = [recall_of(kinds[kind], queries[:RECALL_QUERIES]) for kinds in by_index]
        cells = [f"{median:.2f} ({reached:.3f})" for median, reached in zip(medians, recalls, strict=True)]
        print_row(kind, *cells, medians[-1] / medians[0])
    print_row("`search_many`, of a loop's time", *(share_of_a_loop(index, turns) for index in indexes), "")


def recall_of(search, queries):
    found = [hit_ids(search(query)) for query in queries]
    return recall(found, [hit_ids(search(query, exact=True)) for query in queries])


def share_of_a_loop(index, turns):
    contestants = {"many": index.search_many, "loop": lambda queries: list(map(index.search, queries))}
    times = race(contestants, [[queries] for queries in turns])
    return np.median(times["many"]) / np.median(times["loop"])


def print_memory():
    status = Path("/proc/self/status").read_text()
    sizes = [f"{name} {memory_bytes(status, field) / 1e6:.0f} MB" for name, field in MEMORY_FIELDS.items()]
    print(f"Memory: {', '.join(sizes)}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("step", choices=["build", "search"])
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--size", type=int, default=1_000_000)
    arguments = parser.parse_args()

    encoders = [WordSum(), "keywords"]
    if arguments.step == "build":
        build(arguments.folders[0], arguments.size, encoders)
    else:
        search(arguments.folders, encoders)


if __name__ == "__main__":
    main()
