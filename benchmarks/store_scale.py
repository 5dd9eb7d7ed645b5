"""Measures how a fitted, 1024-wide Index scales, on synthetic texts and with a nearly free encoder.

python benchmarks/store_scale.py build FOLDER --size 1000000
python benchmarks/store_scale.py search FOLDER    # needs Linux

A text has 20 words: half from its topic, half from the whole vocabulary, each by Zipf's law. Its dense vector
is the sum of its words' clustered vectors.
"""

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
TIMED_QUERIES = 200  # for each kind of search
TIMED_FLAT_QUERIES = 30
MEMORY_FIELDS = {"Anonymous": "RssAnon", "Mapped": "RssFile", "Peak": "VmHWM"}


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


def search(folder, encoders):
    # Each kind of search has its own queries, so that none finds its records in a warm cache.
    queries = list(synthetic_texts(3 * TIMED_QUERIES, QUERY_WORDS, seed=3))
    with Timer() as timer:
        index = Index.open(folder, encoders)
        index.search(queries[0])
    with index:
        print(f"Open {len(index):,} records and answer a first query: {timer.seconds:.2f} s")
        vectors, filtered_vectors, _ = np.split(index.model.encode_queries(queries), 3)
        vector_ms, hits = time_each(index.search_by_vector, vectors)
        filter_ms, _ = time_each(
            lambda query: index.search_by_vector(query, K, {"group": 7}), filtered_vectors
        )
        search_ms, _ = time_each(index.search, queries[-TIMED_QUERIES:])
        print(f"By vector: {vector_ms:.2f} ms; with a 1% filter: {filter_ms:.2f} ms")
        print(f"`search`: {search_ms:.2f} ms")
        print_memory()
        flat, ids = index.to_faiss()
    compare_with_flat(flat, ids, vectors, hits, vector_ms)


def print_memory():
    status = Path("/proc/self/status").read_text()
    for name, field in MEMORY_FIELDS.items():
        print(f"{name} memory: {memory_bytes(status, field) / 1e6:.0f} MB")


def compare_with_flat(flat, ids, vectors, our_hits, our_ms):
    """Print the speed of an exact FAISS index, and the share of its hits that are among ours."""
    _, nearest_rows = flat.search(vectors, K)  # This also warms it up.
    flat_ms, _ = time_each(lambda vector: flat.search(vector[np.newaxis], K), vectors[:TIMED_FLAT_QUERIES])
    with Timer() as timer:
        flat.search(vectors, K)
    batched_ms = 1000 * timer.seconds / len(vectors)
    print(
        f"Flat FAISS: {flat_ms:.1f} ms, {flat_ms / our_ms:.1f} times ours "
        f"({batched_ms:.1f} ms in a batch of {len(vectors)})"
    )
    exact = np.array(ids)[nearest_rows]
    print(f"Recall@10: {recall(map(hit_ids, our_hits), exact):.3f}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("step", choices=["build", "search"])
    parser.add_argument("folder")
    parser.add_argument("--size", type=int, default=1_000_000)
    arguments = parser.parse_args()

    encoders = [WordSum(), "keywords"]
    if arguments.step == "build":
        build(arguments.folder, arguments.size, encoders)
    else:
        search(arguments.folder, encoders)


if __name__ == "__main__":
    main()
