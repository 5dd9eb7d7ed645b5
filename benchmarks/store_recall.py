"""Measures recall@10 of approximate against exact search in a real index, with Quora's questions as queries.

python benchmarks/store_recall.py INDEX

Exact search leaves a second cache in INDEX, so pass a copy.
"""

from common import K, argument_parser, hit_ids, query_texts, recall, retrieval_set

from cince_index import Index

QUERIES = 500
TIE_TOLERANCE = 1e-6


def recall_by_vector(index, queries):
    """Return the share of hits that score as well as the true tenth, so that a tie counts as right."""
    approximate = index.search_many(queries, K, vector_only=True)
    exact = index.search_many(queries, K, vector_only=True, exact=True)
    right = 0
    for hits, exact_hits in zip(approximate, exact, strict=True):
        least_score = exact_hits[-1].score - TIE_TOLERANCE
        right += sum(hit.score >= least_score for hit in hits)
    return right / (K * len(queries))


def recall_of_search(index, queries):
    approximate = index.search_many(queries, K)
    exact = index.search_many(queries, K, exact=True)
    return recall(map(hit_ids, approximate), map(hit_ids, exact))


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("index")
    folder = parser.parse_args().index

    queries = query_texts(retrieval_set("quora-mini"))[:QUERIES]
    with Index.open(folder) as index:
        print(f"{len(index):,} records, {index.model}, {len(queries)} queries")
        print(f"By vector: {recall_by_vector(index, queries):.4f}")
        print(f"`search`: {recall_of_search(index, queries):.4f}")


if __name__ == "__main__":
    main()
