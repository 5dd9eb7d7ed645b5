"""LangChain's self-query and time-weighted retrievers. A script stands in for the language model."""

import json
from datetime import date, datetime, timedelta

import pytest
from langchain_classic.retrievers import SelfQueryRetriever, TimeWeightedVectorStoreRetriever
from langchain_core.documents import Document
from langchain_core.language_models import FakeListLLM
from langchain_core.structured_query import Comparator, Comparison

from cince_index import InputError
from langchain_cince import CinceTranslator, CinceVectorStore

FILMS = {
    "alien": ("A monster hunts a spaceship's crew.", 1979, ["horror", "space"], date(2020, 5, 1), "ours"),
    "up": ("An old man flies his house away.", 2009, ["family"], datetime(2020, 5, 2, 20, 30), "ours"),
    "moon": ("A lonely worker mines the moon.", 2009, ["space"], date(2020, 5, 3), "theirs"),
}
KEYS = ["year", "genres", "seen", "owner"]


@pytest.fixture(scope="module")
def films():
    documents = [
        Document(text, id=id, metadata=dict(zip(KEYS, values, strict=True)))
        for id, (text, *values) in FILMS.items()
    ]
    with CinceVectorStore.from_documents(documents) as store:
        yield store


def ask(store, filter, query="", **options):
    model = FakeListLLM(responses=[json.dumps({"query": query, "filter": filter})])
    fields = [{"name": key, "description": key, "type": "any"} for key in KEYS]
    retriever = SelfQueryRetriever.from_llm(model, store, "Films", fields, CinceTranslator(), **options)
    return [document.id for document in retriever.invoke("a question")]


@pytest.mark.parametrize(
    ("filter", "expected"),
    [
        ("NO_FILTER", "alien moon up"),
        ('eq("year", 2009)', "moon up"),
        ('and(gt("year", 1979), ne("owner", "ours"))', "moon"),
        ('or(lt("year", 2009), contain("genres", "family"))', "alien up"),
        ('not(lte("year", 1979), eq("owner", "theirs"))', "up"),
        ('in("year", [1979, 1980])', "alien"),
        ('nin("year", 1979)', "moon up"),
        ('eq("seen", "2020-05-02")', "up"),
        ('ne("seen", "2020-05-02")', "alien moon"),
        ('lte("seen", "2020-05-02")', "alien up"),
        ('lt("seen", "2020-05-02")', "alien"),
        ('gt("seen", "2020-05-02")', "moon"),
        ('gte("seen", "2020-05-02")', "moon up"),
        ('gt("seen", "2020-05-02T20:00:00")', "moon up"),
        ('in("seen", ["2020-05-01", "2020-05-03"])', "alien moon"),
        ('in("seen", ["2020-05-01", "2020-05-02"])', "alien up"),
        ('nin("seen", ["2020-05-01", "2020-05-02"])', "moon"),
    ],
)
def test_a_model_s_filter_chooses_the_documents(films, filter, expected):
    assert sorted(ask(films, filter)) == expected.split()


@pytest.mark.parametrize("search_type", ["similarity", "mmr"])
def test_a_model_s_filter_never_replaces_the_program_s(films, search_type):
    options = {"search_kwargs": {"filter": {"owner": "ours"}}, "search_type": search_type}
    assert ask(films, 'contain("genres", "space")', "lunar mining", **options) == ["alien"]
    assert ask(films, 'contain("genres", "space")', "lunar mining") == ["moon", "alien"]


def test_what_can_t_be_translated_is_refused():
    with pytest.raises(InputError, match="no `like`"):
        Comparison(Comparator.LIKE, "owner", "o%").accept(CinceTranslator())
    with pytest.raises(InputError, match="no date"):
        Comparison(Comparator.EQ, "seen", {"type": "date", "date": "2020-02-31"}).accept(CinceTranslator())


@pytest.mark.parametrize(
    ("decay_rate", "expected"), [(0, "Refunds take five days."), (0.5, "Oil the chain.")]
)
async def test_the_time_weighted_retriever_weighs_age_against_relevance(decay_rate, expected):
    retriever = TimeWeightedVectorStoreRetriever(vectorstore=CinceVectorStore(), decay_rate=decay_rate, k=1)
    yesterday = datetime.now() - timedelta(days=1)
    retriever.add_documents([Document("Refunds take five days.")], current_time=yesterday)
    await retriever.aadd_documents([Document("Oil the chain.")], current_time=datetime.now())
    assert [document.page_content for document in retriever.invoke("money back")] == [expected]
    stored = retriever.vectorstore.similarity_search("refunds", k=1)[0]
    assert stored.metadata["created_at"] == yesterday.isoformat()
