"""Measures nDCG@10 on scifact through the pgvector example, beside exact search and MiniLM.

python benchmarks/cluster_pgvector.py
"""

from common import (
    K,
    Timer,
    cached_default_encoders,
    document_texts,
    exact_rankings,
    hit_ids,
    load_script,
    ndcg,
    query_texts,
    recall,
    retrieval_set,
)
from langchain_postgres import PGVectorStore
from langchain_postgres.v2.indexes import HNSWQueryOptions

from cince_index import CinceModel
from langchain_cince import CinceEmbeddings

EF_SEARCH_VALUES = [40, 200]
MORE_THAN_EF_SEARCH = 1000  # An HNSW index returns at most ef_search hits, and a scan all that are asked for.


def without_sorting(url):
    """Make the planner use the index: it could scan a table this small, and leave the index unmeasured."""
    separator = "&" if "?" in url else "?"
    return f"{url}{separator}options=-c%20enable_sort%3Doff"


def measure_loading(name, table, dataset):
    table.create().add_texts(document_texts(dataset), ids=list(dataset.documents))
    with Timer() as timer:
        table.publish()
    print(f"{name}, {table.model.dim} wide: indexed in {timer.seconds:.1f} s")
    with table.sql.connect() as database:
        for part in ("table", "indexes"):
            size = database.exec_driver_sql(f"SELECT pg_{part}_size('{table.name}')").scalar()
            print(f"  {part}: {size / len(dataset.documents):,.0f} bytes a row")


def measure_search(table, dataset):
    exact = exact_rankings(dataset, table.model)
    print(f"  exact: nDCG@10 {ndcg(dataset, exact):.2f}")
    for ef_search in EF_SEARCH_VALUES:
        options = HNSWQueryOptions(ef_search=ef_search)
        store = PGVectorStore.create_sync(
            table.engine, table.embeddings, table.name, index_query_options=options
        )
        hits = store.similarity_search("cells", k=MORE_THAN_EF_SEARCH)
        assert len(hits) < MORE_THAN_EF_SEARCH, "The index wasn't used."
        rankings = [hit_ids(store.similarity_search(query, k=K)) for query in query_texts(dataset)]
        score = ndcg(dataset, rankings)
        print(f"  ef_search={ef_search}: nDCG@10 {score:.2f}, {recall(rankings, exact):.1%} of exact hits")


def main():
    database = load_script("scripts/local_postgres.py")["database"]
    Table = load_script("examples/pgvector_search.py")["Table"]

    dataset = retrieval_set("scifact")
    encoders = cached_default_encoders()
    models = {
        "CINCE": CinceModel.fit(document_texts(dataset), encoders),
        "MiniLM": CinceModel.passthrough(encoders[0]),
    }
    with database() as url:
        for name, model in models.items():
            table = Table(without_sorting(url), "benchmark", CinceEmbeddings(model))
            try:
                measure_loading(name, table, dataset)
                measure_search(table, dataset)
            finally:
                table.drop()


if __name__ == "__main__":
    main()
