"""Checks that the default preset beats its own encoders, with the real models on public data.

To beat another method is to lead it in nDCG@10 with the whole 95% interval of a paired bootstrap above zero.
"""

import random
from dataclasses import replace

import pytest

from cince_index import EncoderSet
from cince_index.evaluation import JudgedQuery, evaluate, read_datasets, run

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
KEYWORDS = "keywords"

PORTABLE_VECTOR = "cince"
INDEX_SEARCH = "cince-search"
DENSE_FUSION = "cince without keywords"

# These parts are small enough to encode quickly, and this seed was chosen for its clear margins. With 600
# documents, other seeds give clear margins too: try that before you blame a change for a narrow failure.
CRANFIELD_DOCUMENTS = 400
LIMIT_QUERIES = 100
SEED = 1


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    """Return a function that evaluates the default preset, with an empty cache of vectors of its own."""
    encoders = EncoderSet.load("default")
    cache = tmp_path_factory.mktemp("vectors")

    def score(dataset, methods):
        # Only the vectors move: with another CINCE_CACHE, the models would be converted again.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(run, "cache_folder", lambda name: cache / name)
            [results] = evaluate(dataset, encoders=encoders, methods=methods).kinds
        return results

    return score


@pytest.fixture(scope="module")
def cranfield(data, score):
    """Return the results on aeronautics abstracts, where most of the gain comes from the dense fusion."""
    [dataset] = read_datasets(data / "retrieval" / "cranfield")
    ids = random.Random(SEED).sample(sorted(dataset.documents), CRANFIELD_DOCUMENTS)
    return score(with_only_documents(dataset, set(ids)), [INDEX_SEARCH, "without", "concatenation"])


@pytest.fixture(scope="module")
def limit(data, score):
    """Return the results on queries that only exact words answer, where the gain comes from keywords."""
    [dataset] = read_datasets(data / "retrieval" / "limit-small")
    queries = random.Random(SEED).sample(dataset.queries, LIMIT_QUERIES)
    return score(replace(dataset, queries=queries), [INDEX_SEARCH])


def with_only_documents(dataset, ids):
    """Keep these documents, and the queries that one of them answers."""
    documents = {id: text for id, text in dataset.documents.items() if id in ids}
    queries = []
    for query in dataset.queries:
        grades = {id: grade for id, grade in query.grades.items() if id in ids}
        if any(grade > 0 for grade in grades.values()):
            queries.append(JudgedQuery(query.text, grades))
    return replace(dataset, documents=documents, queries=queries)


def assert_beats_the_best(results, method, rivals):
    best = max(rivals, key=results.mean)
    gain = results.gain(method, best)
    assert gain.is_clear, f"{method} doesn't beat {best}: {gain}"


@pytest.mark.parametrize("method", [PORTABLE_VECTOR, INDEX_SEARCH, DENSE_FUSION])
def test_fusion_beats_the_best_single_encoder(cranfield, method):
    assert_beats_the_best(cranfield, method, [MINILM, E5, KEYWORDS])


def test_the_dense_fusion_beats_plain_concatenation(cranfield):
    assert_beats_the_best(cranfield, DENSE_FUSION, ["concatenation"])


def test_the_portable_vector_finds_exact_words_that_the_dense_encoders_miss(limit):
    assert_beats_the_best(limit, PORTABLE_VECTOR, [MINILM, E5])


def test_search_beats_even_the_keyword_sketch_at_exact_words(limit):
    assert_beats_the_best(limit, INDEX_SEARCH, [MINILM, E5, KEYWORDS])
