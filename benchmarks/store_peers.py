"""Times Index beside LangChain's FAISS store, Chroma and LanceDB, on synthetic vectors without encoding.

pip install chromadb lancedb langchain-community
python benchmarks/store_peers.py [--size 100000] [--only cince chroma]

A peer with a knob gets the quickest setting that reaches a recall@10 of 0.98, chosen on the timed queries.
"""

import tempfile
from typing import NamedTuple

import numpy as np
from common import (
    K,
    Timer,
    argument_parser,
    clustered_vectors,
    hit_ids,
    megabytes,
    print_row,
    recall,
    time_each,
    zipf,
)
from langchain_core.embeddings import DeterministicFakeEmbedding

from cince_index import CinceModel, Index

WIDTH = 384
TOPICS = 1000
GROUPS = 100  # So each group has 1% of the records.
PERCENTS = [100, 1, 50]  # of the records, that a filter passes
QUERIES = 200
FILTERED_QUERIES = 50
TIMED_ADDS = 9
WANTED_RECALL = 0.98
UNUSED_EMBEDDINGS = DeterministicFakeEmbedding(size=WIDTH)


class Records(NamedTuple):
    ids: list[str]
    texts: list[str]
    metadatas: list[dict]
    vectors: np.ndarray

    def take(self, start, stop):
        return Records(*(column[start:stop] for column in self))


class Searches(NamedTuple):
    """Holds query vectors, their true nearest ids, and the share of the records that are searched."""

    warm_up: np.ndarray
    timed: np.ndarray
    exact: np.ndarray
    percent: int


def group_filter(percent):
    if percent == 100:
        return None
    return {"group": 0} if percent == 1 else {"group": {"$lt": percent}}


# Each store has `settings` to try, quickest first; `build` and `add`, which leave the records on disk; and
# `searcher`, which returns a function from a query vector to the ids of its hits.


class Cince:
    settings = ("default",)

    def __init__(self, folder):
        self.index = Index.create(CinceModel.passthrough(UNUSED_EMBEDDINGS), folder)

    def add(self, records):
        self.index.add(records.texts, records.ids, records.metadatas, vectors=records.vectors)

    build = add

    def searcher(self, setting, percent):
        return lambda query: hit_ids(self.index.search_by_vector(query, K, group_filter(percent)))


class LangChainFaiss:
    settings = (20, 40, 100, 400, 1000, 2000, 4000)  # fetch_k

    def __init__(self, folder):
        import faiss
        from langchain_community.docstore import InMemoryDocstore
        from langchain_community.vectorstores import FAISS

        self.folder = folder
        self.store = FAISS(UNUSED_EMBEDDINGS, faiss.IndexFlatL2(WIDTH), InMemoryDocstore(), {})

    def add(self, records):
        texts_and_vectors = zip(records.texts, records.vectors, strict=True)
        self.store.add_embeddings(texts_and_vectors, records.metadatas, records.ids)
        self.store.save_local(self.folder)

    build = add

    def searcher(self, setting, percent):
        search = self.store.similarity_search_by_vector
        return lambda query: hit_ids(search(query, K, group_filter(percent), fetch_k=setting))


class Chroma:
    settings = (10, 25, 35, 50, 70, 100, 200, 400)  # ef_search

    def __init__(self, folder):
        self.folder = folder
        self.client = self.connect()
        self.collection = self.client.create_collection(
            "records", embedding_function=None, configuration={"hnsw": {"space": "ip"}}
        )

    def connect(self):
        import chromadb

        return chromadb.PersistentClient(self.folder, chromadb.Settings(anonymized_telemetry=False))

    def add(self, records):
        self.collection.add(records.ids, records.vectors, records.metadatas, records.texts)

    def build(self, records):
        batch_size = self.client.get_max_batch_size()
        for start in range(0, len(records.ids), batch_size):
            self.add(records.take(start, start + batch_size))

    def searcher(self, setting, percent):
        self.collection.modify(configuration={"hnsw": {"ef_search": setting}})
        self.client.close()  # A loaded graph keeps its old setting.
        self.client = self.connect()
        self.collection = self.client.get_collection("records", embedding_function=None)

        def search(query):
            hits = self.collection.query(query[np.newaxis], n_results=K, where=group_filter(percent))
            return hits["ids"][0]

        return search


class LanceDb:
    settings = (25, 50, 100, 200, 400, 800)  # ef

    def __init__(self, folder):
        import lancedb

        self.database = lancedb.connect(folder)

    def arrow_table(self, records):
        import pyarrow as pa

        groups = [metadata["group"] for metadata in records.metadatas]
        vectors = pa.FixedSizeListArray.from_arrays(records.vectors.ravel(), WIDTH)
        return pa.table({"id": records.ids, "text": records.texts, "group": groups, "vector": vectors})

    def add(self, records):
        self.table.add(self.arrow_table(records))

    def build(self, records):
        from lancedb.index import Bitmap, HnswSq

        self.table = self.database.create_table("records", self.arrow_table(records))
        self.table.create_index("vector", config=HnswSq())
        self.table.create_index("group", config=Bitmap())

    def searcher(self, setting, percent):
        def search(query):
            request = self.table.search(query).limit(K).ef(setting).refine_factor(2)
            if percent < 100:
                request = request.where(f"`group` < {percent}", prefilter=True)
            return request.select(["id", "text", "group", "_distance"]).to_arrow()["id"].to_pylist()

        return search


STORES = {"cince": Cince, "langchain-faiss": LangChainFaiss, "chroma": Chroma, "lancedb": LanceDb}


def synthetic_workload(size):
    """Return `size` records and a few more to add later, and searches under each filter."""
    rng = np.random.default_rng(1)
    count = size + TIMED_ADDS
    topics = zipf(rng, TOPICS, count + 2 * QUERIES)
    vectors, warm_up, queries = np.split(clustered_vectors(topics, WIDTH), [count, count + QUERIES])
    groups = rng.integers(GROUPS, size=count)
    records = Records(
        ids=[str(number) for number in range(count)],
        texts=[f"Passage {number}. " + "Some words that stand for a text. " * 6 for number in range(count)],
        metadatas=[{"group": group} for group in groups.tolist()],
        vectors=vectors,
    )

    cosines = queries @ vectors[:size].T
    all_searches = []
    for percent in PERCENTS:
        used = slice(QUERIES if percent == 100 else FILTERED_QUERIES)
        passing_cosines = np.where(groups[:size] < percent, cosines[used], -np.inf)
        all_searches.append(Searches(warm_up[used], queries[used], nearest_ids(passing_cosines), percent))
    return records, all_searches


def nearest_ids(cosines):
    return np.argpartition(-cosines, K)[:, :K].astype(str)


def search_cell(store, searches):
    """Return a table cell for the first setting that reaches the wanted recall, or else for the last."""
    for setting in store.settings:
        search = store.searcher(setting, searches.percent)
        time_each(search, searches.warm_up)
        milliseconds, rankings = time_each(search, searches.timed)
        reached = recall(rankings, searches.exact)
        if reached >= WANTED_RECALL:
            break
    return f"{milliseconds:.2f} ({reached:.3f}; {setting})"


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", choices=STORES, default=list(STORES))
    arguments = parser.parse_args()

    records, all_searches = synthetic_workload(arguments.size)
    initial = records.take(0, arguments.size)
    additions = [records.take(row, row + 1) for row in range(arguments.size, len(records.ids))]
    search_columns = ["Search, ms (recall; setting)", "1% filter, ms", "50% filter, ms"]
    print_row("Store", "Build, s", *search_columns, "Durable add, ms", "Disk, MB")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            store = STORES[name](folder)
            with Timer() as build:
                store.build(initial)
            search_cells = [search_cell(store, searches) for searches in all_searches]
            add_ms, _ = time_each(store.add, additions)
            print_row(name, f"{build.seconds:.1f}", *search_cells, add_ms, f"{megabytes(folder):.0f}")


if __name__ == "__main__":
    main()
