"""Scores search by dense and sparse vectors in a real PostgreSQL and in Qdrant's local mode: nDCG@10.

python benchmarks/quality_stores.py [SET...]

All rows of a set have the same model, which is fitted on its documents.
"""

import sys
from collections import defaultdict
from statistics import fmean

from cluster_pgvector import temporary_index
from common import (
    RETRIEVAL_SETS,
    K,
    cached_encoders,
    document_texts,
    hit_ids,
    judged_set,
    load_script,
    ndcg,
    print_header,
    print_row,
    processor_name,
    query_texts,
)
from langchain_qdrant import RetrievalMode
from qdrant_client import models

from cince_index import CinceModel, Index
from langchain_cince.qdrant import CinceMeanings, CinceQdrantStore, CinceSparseEmbeddings

RANK_FUSION = models.FusionQuery(fusion=models.Fusion.RRF)  # LangChain's own store does this.


def rankings(dataset, url):
    """Yield each way to search, with its ids for each query."""
    ids = list(dataset.documents)
    texts = document_texts(dataset)
    queries = query_texts(dataset)
    model = CinceModel.fit(texts, cached_encoders())
    with Index.create(model) as index:
        index.add(texts, ids)
        yield "`Index.search`", map(hit_ids, index.search_many(queries, K))
        yield "the portable vector", map(hit_ids, index.search_many(queries, K, vector_only=True))
    with temporary_index(url, model) as (_, table):
        table.add(texts, ids)
        yield "`PostgresIndex`", [hit_ids(table.search(query, K)) for query in queries]
    store = CinceQdrantStore.from_texts(
        texts,
        CinceMeanings(model),
        [{"id": id} for id in ids],
        sparse_embedding=CinceSparseEmbeddings(model),
        retrieval_mode=RetrievalMode.HYBRID,
        location=":memory:",
    )
    for title, fusion in [("`CinceQdrantStore`", None), ("Qdrant, fusing ranks", RANK_FUSION)]:
        found = [store.similarity_search(query, K, hybrid_fusion=fusion) for query in queries]
        yield title, [[document.metadata["id"] for document in documents] for documents in found]


def main(names):
    print(processor_name())
    scores = defaultdict(list)
    with load_script("scripts/local_postgres.py")["database"]() as url:
        for dataset in map(judged_set, names):
            for title, ranked in rankings(dataset, url):
                scores[title].append(ndcg(dataset, list(ranked)))
    print_header("Search", *names, "Mean")
    for title, row in scores.items():
        print_row(title, *row, fmean(row))


if __name__ == "__main__":
    main(sys.argv[1:] or RETRIEVAL_SETS)
