"""Measures recall@10 of approximate against exact search, with real texts, real vectors and real queries.

python benchmarks/store_recall.py [FOLDER]

The texts are the documents of the eight retrieval sets, and real sentences. The queries are the sets'. An
index in FOLDER is built if it isn't there, and kept.
"""

from common import (
    RETRIEVAL_SETS,
    K,
    argument_parser,
    cached_encoders,
    document_texts,
    hit_ids,
    judged_set,
    pooled,
    print_row,
    query_texts,
    training_sentences,
)

from cince_index import Index

TEXTS = 100_000
QUERY_STEP = 4
TIE_TOLERANCE = 1e-6


FILTERS = {
    "no filter": None,
    "a random half": {"odd": True},
    "only sentences, on other subjects than most queries": {"is_sentence": True},
}


def recall(index, queries, **options):
    """Return the share of hits that are among the exact ones, or tie with the last of those."""
    approximate = index.search_many(queries, K, **options)
    exact = index.search_many(queries, K, exact=True, **options)
    right = 0
    for hits, exact_hits in zip(approximate, exact, strict=True):
        exact_ids = hit_ids(exact_hits)
        last_score = exact_hits[-1].score
        right += sum(hit.id in exact_ids or abs(hit.score - last_score) < TIE_TOLERANCE for hit in hits)
    return right / (K * len(queries))


def real_index(folder, documents):
    if folder and Index.exists(folder):
        return Index.open(folder, cached_encoders())
    texts = list(dict.fromkeys(documents + training_sentences()))[:TEXTS]
    metadatas = [{"odd": at % 2 == 1, "is_sentence": at >= len(documents)} for at in range(len(texts))]
    return Index.build(texts, None, metadatas, folder, cached_encoders())


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", nargs="?")
    corpus = pooled([judged_set(name) for name in RETRIEVAL_SETS])
    queries = query_texts(corpus)[::QUERY_STEP]
    with real_index(parser.parse_args().folder, document_texts(corpus)) as index:
        print_row(f"{len(index):,} records, {len(queries)} queries", "By vector", "`search`")
        for name, filter in FILTERS.items():
            recalls = [recall(index, queries, filter=filter, vector_only=choice) for choice in (True, False)]
            print_row(name, *(f"{share:.3f}" for share in recalls))


if __name__ == "__main__":
    main()
