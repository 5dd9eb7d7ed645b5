"""Dense and sparse vectors together, in Qdrant's local mode."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest
from langchain_qdrant import QdrantVectorStore, RetrievalMode
from qdrant_client import models

from langchain_cince import qdrant
from langchain_cince.qdrant import CinceMeanings, CinceQdrantStore, CinceSparseEmbeddings


def filled(kind, model, articles, mode=RetrievalMode.HYBRID):
    return kind.from_texts(
        list(articles.values()),
        CinceMeanings(model),
        [{"name": name} for name in articles],
        sparse_embedding=CinceSparseEmbeddings(model),
        retrieval_mode=mode,
        location=":memory:",
    )


def names(documents):
    return [document.metadata["name"] for document in documents]


def weighted_means(model, articles, query):
    cosines = model.meanings(model.encode_documents(articles.values())) @ CinceMeanings(model).embed_query(
        query
    )
    wanted = model.encode_sparse_queries([query])[0].to_dict()
    keywords = [
        sum(value * wanted.get(index, 0) for index, value in vector.to_dict().items())
        for vector in model.encode_sparse_documents(articles.values())
    ]
    return dict(zip(articles, (cosines + keywords) / (1 + model.weights.sparse), strict=True))


def test_langchain_s_own_store_takes_the_sparse_embeddings(default_model, articles):
    store = filled(QdrantVectorStore, default_model, articles, RetrievalMode.SPARSE)
    assert names(store.similarity_search("isopropyl")) == ["brakes-squeal"]


@pytest.mark.parametrize("query", ["what does E21 mean", "someone took my bike", "the of"])
def test_a_hybrid_search_ranks_by_the_sum_of_both_scores(default_model, articles, query):
    store = filled(CinceQdrantStore, default_model, articles)
    expected = weighted_means(default_model, articles, query)
    best = sorted(expected, key=expected.get, reverse=True)
    documents, scores = zip(*store.similarity_search_with_score(query, k=5), strict=True)
    assert names(documents) == best[:5]
    assert scores == pytest.approx([expected[name] for name in best[:5]], abs=1e-4)
    assert names(store.similarity_search(query, k=2, offset=3)) == best[3:5]
    assert names(store.similarity_search(query, score_threshold=(scores[1] + scores[2]) / 2)) == best[:2]


def test_a_document_that_only_keywords_find_keeps_its_cosine(default_model, articles, monkeypatch):
    monkeypatch.setattr(qdrant, "_LEAST_CANDIDATES", 1)
    model = default_model.with_weights(replace(default_model.weights, keywords=10))
    query = "isopropyl: burglars, robbers, crooks"
    store = filled(CinceQdrantStore, model, articles)
    [nearest] = store.similarity_search_by_vector(store.embeddings.embed_query(query), k=1)
    [(best, score)] = store.similarity_search_with_score(query, k=1)
    assert names([best]) == ["brakes-squeal"] != names([nearest])
    assert score == pytest.approx(weighted_means(model, articles, query)["brakes-squeal"], abs=1e-4)


async def test_a_filter_holds_for_a_retriever(default_model, articles):
    store = filled(CinceQdrantStore, default_model, articles)
    theft = models.FieldCondition(key="metadata.name", match=models.MatchValue(value="theft"))
    retriever = store.as_retriever(search_kwargs={"filter": models.Filter(must=[theft])})
    assert names(retriever.invoke("E21")) == names(await retriever.ainvoke("E21")) == ["theft"]


def test_the_example_finds_by_meaning_and_by_keyword(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "qdrant_search.py"))
    assert capsys.readouterr().out.splitlines() == [
        "someone took my bike -> theft",
        "what does E21 mean -> error-e21",
    ]
