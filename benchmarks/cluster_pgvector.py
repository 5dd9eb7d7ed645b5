"""Measures `PostgresIndex` beside `Index`: recall, the size of a row, and the time to search and to add.

python benchmarks/cluster_pgvector.py [search] [add]

The 50,000 texts are the documents of the eight retrieval sets, and real sentences. The queries are the sets'.
"""

import random
import statistics
import uuid
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory

import psycopg
from common import (
    RETRIEVAL_SETS,
    K,
    Timer,
    argument_parser,
    cached_encoders,
    document_texts,
    judged_set,
    load_script,
    pooled,
    print_header,
    print_row,
    processor_name,
    query_texts,
    time_each,
    training_sentences,
)

from cince_index import CinceModel, Index
from cince_pgvector import PostgresIndex

TEXTS = 50_000
ADDED_SENTENCES = 10_000
ADDED_DOCUMENTS = 5_000  # The fewest for which the indexes are built.
QUERY_STEP = 8
FILTERS = {"none": None, "10% pass": {"tenth": 0}, "0.1% pass": {"thousandth": 0}}


@contextmanager
def temporary_index(url, model):
    name = f"benchmark_{uuid.uuid4().hex[:8]}"
    index = PostgresIndex.create(url, name, model)
    try:
        yield name, index
    finally:
        index.drop()


def metadatas(count):
    return [{"tenth": position % 10, "thousandth": position % 1000} for position in range(count)]


def print_row_size(url, name, count):
    query = (
        "SELECT pg_table_size(oid), pg_indexes_size(oid) FROM pg_class WHERE relkind = 'r' AND relname ~ %s"
    )
    with psycopg.connect(url) as connection:
        table, indexes = connection.execute(query, [f"^cince_{name}_"]).fetchone()
    print(
        f"A row takes {table / count:,.0f} bytes with its text, and {indexes / count:,.0f} in the indexes.\n"
    )


def recall(all_hits, all_exact):
    """A hit that scores as well as the true tenth counts as right, so that ties don't matter."""
    shares = []
    for hits, exact in zip(all_hits, all_exact, strict=True):
        shares.append(sum(hit.score >= exact[-1].score for hit in hits) / len(exact))
    return statistics.fmean(shares)


def print_searches(index, local, queries):
    print_header("Filter", f"Recall@10 of {len(queries)} queries", "Median ms", "exact=True", "Index.search")
    for label, filter in FILTERS.items():
        options = {"k": K, "filter": filter}
        exact_ms, exact = time_each(partial(index.search, exact=True, **options), queries)
        postgres_ms, hits = time_each(partial(index.search, **options), queries)
        local_ms, _ = time_each(partial(local.search, **options), queries)
        print_row(label, f"{recall(hits, exact):.1%}", postgres_ms, exact_ms, local_ms)


def measure_search(url, corpus):
    """Load with cached vectors, but run the encoders on the queries."""
    texts = list(dict.fromkeys(document_texts(corpus) + training_sentences()))[:TEXTS]
    random.Random(0).shuffle(texts)
    model = CinceModel.fit(texts, cached_encoders())
    with temporary_index(url, model) as (name, loading), TemporaryDirectory() as folder:
        loading.add(texts, metadatas=metadatas(len(texts)))
        print_row_size(url, name, len(texts))
        with Index.create(model, folder) as local:
            local.add(texts, metadatas=metadatas(len(texts)))
        with PostgresIndex.open(url, name, "default") as index, Index.open(folder, "default") as local:
            print_searches(index, local, query_texts(corpus)[::QUERY_STEP])


def measure_add(url, corpus):
    """Time one add, with the encoding and the building or growing of indexes."""
    model = CinceModel.general("default")
    sentences = training_sentences()[:ADDED_SENTENCES]
    kinds = {
        "sentences": ([], sentences),
        "documents": ([], random.Random(0).sample(document_texts(corpus), ADDED_DOCUMENTS)),
        "sentences, to a table with its indexes": (training_sentences()[-ADDED_DOCUMENTS:], sentences),
    }
    print()
    print_header("Texts", "PostgresIndex.add, s", "Index.add, s", "Ratio")
    for kind, (earlier, texts) in kinds.items():
        model.encode_sparse_documents(texts)  # Or only the second add would find the words' stems cached.
        model.encode_documents(texts[:100])
        with (
            temporary_index(url, model) as (_, index),
            TemporaryDirectory() as folder,
            Index.create(model, folder) as local,
        ):
            index.add(earlier)
            local.add(earlier)
            with Timer() as postgres:
                index.add(texts, metadatas=metadatas(len(texts)))
            with Timer() as sqlite:
                local.add(texts, metadatas=metadatas(len(texts)))
        print_row(
            f"{len(texts):,} {kind}", postgres.seconds, sqlite.seconds, postgres.seconds / sqlite.seconds
        )


def main():
    measures = {"search": measure_search, "add": measure_add}
    parser = argument_parser(__doc__)
    parser.add_argument("parts", nargs="*", help="search, add, or by default both")
    parts = parser.parse_args().parts or list(measures)
    if not set(parts) <= measures.keys():
        parser.error("The parts are search and add.")
    print(processor_name())
    corpus = pooled([judged_set(name) for name in RETRIEVAL_SETS])
    with load_script("scripts/local_postgres.py")["database"]() as url:
        for part in parts:
            measures[part](url, corpus)


if __name__ == "__main__":
    main()
