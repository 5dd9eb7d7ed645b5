"""LlamaIndex publishes no standard tests, so its SimpleVectorStore is the reference where one is needed."""

import numpy as np
import pytest
from frameworks.llama.kit import QUERY, ROOT, Letters, ids, indexed, node, scored, where
from hypothesis import given, settings
from hypothesis import strategies as st
from llama_index.core import QueryBundle, VectorStoreIndex
from llama_index.core.schema import (
    MetadataMode,
    TextNode,
)
from llama_index.core.vector_stores import (
    FilterCondition,
    FilterOperator,
    MetadataFilter,
    MetadataFilters,
    SimpleVectorStore,
    VectorStoreQuery,
)

import langchain_cince
from cince_index import EncoderError, Index, InputError
from llama_index_cince import CinceVectorStore

# Searching


@pytest.mark.parametrize(
    ("options", "as_for_search"),
    [
        ({}, {}),
        ({"vector_store_query_mode": "hybrid", "hybrid_top_k": 3}, {"k": 3}),
        ({"vector_store_query_mode": "mmr"}, {"diversity": 0.5}),
        (
            {"vector_store_query_mode": "mmr", "vector_store_kwargs": {"mmr_threshold": 0.25}},
            {"diversity": 0.75},
        ),
        ({"vector_store_kwargs": {"vector_only": True, "offset": 2}}, {"vector_only": True, "offset": 2}),
        ({"doc_ids": ["doc-1"]}, {"filter": {"n": list(range(1, 24, 3))}}),
        ({"doc_ids": []}, {"filter": {"n": []}}),
        (
            {"filters": where("n", ">", 3), "vector_store_kwargs": {"filter": {"n": {"$lt": 7}}}},
            {"filter": {"n": [4, 5, 6]}},
        ),
    ],
)
def test_a_retriever_gives_the_hits_of_the_full_search(filled, options, as_for_search):
    hits = filled.as_retriever(similarity_top_k=6, **options).retrieve(QUERY)
    assert scored(hits) == scored(filled.vector_store.index.search(QUERY, **{"k": 6} | as_for_search))


def test_node_ids_limit_a_query(filled):
    query = VectorStoreQuery(query_str=QUERY, similarity_top_k=5, node_ids=["battery-care", "theft"])
    assert filled.vector_store.query(query).ids == ["theft", "battery-care"]


def test_an_embedding_alone_is_searched_by_vector(filled, embedding):
    vector = embedding.get_query_embedding(QUERY)
    hits = filled.as_retriever().retrieve(QueryBundle("", embedding=vector))
    assert scored(hits) == scored(filled.vector_store.index.search_by_vector(vector, 2))


def test_a_store_can_rank_by_the_strings_that_a_transform_wrote(filled, embedding):
    store = CinceVectorStore(index=filled.vector_store.index, is_embedding_query=True)
    retriever = VectorStoreIndex.from_vector_store(store, embedding).as_retriever()
    assert retriever.retrieve(QueryBundle("battery", custom_embedding_strs=[QUERY]))[0].node_id == "theft"


@pytest.mark.parametrize(
    ("fields", "options", "cause"),
    [
        *[({"mode": mode}, {}, f"no query mode '{mode}'") for mode in ("sparse", "text_search", "svm")],
        ({"alpha": 0.5}, {}, "alpha"),
        ({"sparse_top_k": 5}, {}, "sparse_top_k"),
        ({"hybrid_top_k": 5}, {}, "hybrid_top_k"),
        ({"output_fields": ["n"]}, {}, "output_fields"),
        ({"mmr_threshold": 0.5}, {}, "needs the query mode mmr"),
        ({"mode": "mmr", "mmr_threshold": 2}, {}, "from 0 to 1"),
        ({"query_str": None}, {}, "nothing to search for"),
        ({}, {"where": {"n": 1}}, "Unknown argument 'where'"),
        ({"query_str": None, "query_embedding": [1.0] * 1024}, {"typos": False}, "Unknown argument 'typos'"),
        ({"filters": {"n": 1}}, {}, "must be MetadataFilters"),
        ({"filters": where("n", "in", "abc")}, {}, "needs a list"),
        ({"filters": where("n", "text_match", 1)}, {}, "needs a string"),
        ({"filters": where("n", ">", None)}, {}, "takes a number"),
        ({"filters": where("$id", "==", "theft")}, {}, "Rename the key"),
    ],
)
def test_what_a_query_cannot_have_is_refused(filled, fields, options, cause):
    with pytest.raises(InputError, match=cause):
        filled.vector_store.query(VectorStoreQuery(**{"query_str": QUERY} | fields), **options)


@pytest.mark.parametrize("maker", ["files", "langchain"])
def test_an_index_made_elsewhere_gives_the_same_hits(maker, articles, embedding, tmp_path):
    if maker == "files":
        made = Index.from_files(ROOT / "examples" / "help-centre.jsonl", tmp_path)
    else:
        metadatas = [{"section": "all"}] * len(articles)
        made = langchain_cince.CinceVectorStore.from_texts(
            articles.values(), None, metadatas, path=tmp_path
        ).index
    with made, CinceVectorStore(path=tmp_path) as store:
        hits = VectorStoreIndex.from_vector_store(store, embedding).as_retriever().retrieve(QUERY)
        expected = made.search(QUERY, 2)
        assert scored(hits) == scored(expected)
        assert [(hit.text, hit.metadata) for hit in hits] == [(hit.text, hit.metadata) for hit in expected]
        assert hits[0].get_content(MetadataMode.EMBED) == expected[0].text


# Other models' vectors


def test_a_foreign_model_ranks_as_in_the_simple_store(nodes, tmp_path):
    expected = VectorStoreIndex(nodes, embed_model=Letters()).as_retriever(similarity_top_k=5).retrieve(QUERY)
    with CinceVectorStore(Letters(), tmp_path) as store:
        indexed(nodes[:10], store, Letters())
        store.add(nodes[10:])
    with CinceVectorStore(Letters(), tmp_path) as store:
        index = VectorStoreIndex.from_vector_store(store, store.embed_model)
        hits = index.as_retriever(similarity_top_k=5).retrieve(QUERY)
        assert ids(hits) == ids(expected)
        assert [np.cos(np.pi * (1 - hit.score)) for hit in hits] == pytest.approx(
            [hit.score for hit in expected], abs=1e-3
        )
        assert store.query(VectorStoreQuery(query_str=QUERY, similarity_top_k=5)).ids == ids(expected)
        with pytest.raises(InputError, match="with keywords"):
            index.as_retriever(vector_store_query_mode="hybrid").retrieve(QUERY)
    with pytest.raises(EncoderError, match="20 wide"):
        CinceVectorStore(Letters(width=20), tmp_path)


def test_a_foreign_store_keeps_the_vectors_that_it_is_given():
    store = CinceVectorStore(Letters(width=2))
    store.add([TextNode(id_="given", text="aaa", embedding=[0.0, 3.0])])
    assert store.index.get_vectors(["given"])["given"].tolist() == [0, 1]


@pytest.mark.parametrize("width", [26, 1024])
def test_a_cince_store_refuses_another_model_s_vectors(width, embedding, nodes):
    store = CinceVectorStore(embedding)
    with pytest.raises(EncoderError, match="another model"):
        indexed(nodes, store, Letters(width=width))
    assert store.get_nodes() == []


def test_after_a_refit_adds_go_on_but_old_query_vectors_are_refused(embedding, nodes):
    store = CinceVectorStore(embedding)
    index = indexed(nodes[:8], store, embedding)
    store.index.refit()
    index.insert_nodes(nodes[8:])
    assert index.as_retriever().retrieve(QUERY)[0].node_id == "theft"
    with pytest.raises(EncoderError, match=r"`.*embed_model`"):
        store.query(VectorStoreQuery(embedding.get_query_embedding(QUERY)))
    assert store.query(VectorStoreQuery(store.embed_model.get_query_embedding(QUERY))).ids == ["theft"]


# Filters

FIELDS = {
    "number": [0, 1, 2.5, True, None],
    "word": ["", "Éa", "éab", "b", None],
    "tags": [[], ["b"], ["Éa", "b"], [1], "b", None],
}
OPERANDS = {"number": [0, 1, 2.5], "word": ["", "a", "éA", "Éa", "b"], "tags": ["b", "Éa", "a"]}


@pytest.fixture(scope="module")
def both_stores():
    rng = np.random.default_rng(0)
    nodes = []
    for number in range(80):
        metadata = {
            key: values[rng.integers(len(values))] for key, values in FIELDS.items() if rng.random() < 0.8
        }
        nodes.append(node(str(number), "a", f"doc-{number % 3}", **metadata))
        nodes[-1].embedding = [1.0, number]
    stores = CinceVectorStore(Letters(width=2)), SimpleVectorStore()
    for store in stores:
        store.add(nodes)
    return stores


def single_filters():
    """Yield every operator with each operand on which the simple store doesn't raise."""
    for key, operands in {**OPERANDS, "missing": ["a"], "ref_doc_id": ["doc-1"], "doc_id": ["doc-2"]}.items():
        for operator in FilterOperator:
            name = operator.name
            if key == "number" and name in ("ANY", "ALL", "CONTAINS", "TEXT_MATCH", "TEXT_MATCH_INSENSITIVE"):
                continue
            if key == "tags" and name.startswith(("GT", "LT", "TEXT")):
                continue
            values = operands
            if name in ("IN", "NIN", "ANY", "ALL"):
                values = [[], operands[:1], operands[:2]]
            elif name in ("EQ", "NE"):
                values = [*operands, None, operands[:1]]
            yield from (MetadataFilter(key=key, operator=operator, value=value) for value in values)


def passing(store, filters):
    return set(store.query(VectorStoreQuery([1.0, 1.0], similarity_top_k=100, filters=filters)).ids)


def test_each_operator_means_what_it_does_in_the_simple_store(both_stores):
    ours, simple = both_stores
    for one in single_filters():
        filters = MetadataFilters(filters=[one])
        assert (
            passing(ours, filters) == set(ids(ours.get_nodes(filters=filters))) == passing(simple, filters)
        ), one


def groups_of(parts):
    return st.builds(
        MetadataFilters,
        filters=st.lists(parts, max_size=3),
        condition=st.sampled_from([*FilterCondition, None]),
    )


def passing_by_the_simple_store(simple, filters):
    """It refuses nested filters, so each inner group becomes a key that says whether a node passed."""
    flat = []
    for one in filters.filters:
        if isinstance(one, MetadataFilters):
            key = one.model_dump_json()
            for id in passing_by_the_simple_store(simple, one):
                simple.data.metadata_dict[id][key] = 1
            one = MetadataFilter(key=key, value=1)
        flat.append(one)
    return passing(simple, MetadataFilters(filters=flat, condition=filters.condition))


@settings(max_examples=150)
@given(groups_of(st.recursive(st.sampled_from(list(single_filters())), groups_of, max_leaves=4)))
def test_conditions_and_nesting_mean_what_they_do_in_the_simple_store(both_stores, filters):
    ours, simple = both_stores
    assert passing(ours, filters) == passing_by_the_simple_store(simple, filters)


def test_a_node_s_own_doc_id_is_kept_and_filtered_by():
    store = CinceVectorStore(Letters())
    store.add([node("own", "a", "first", doc_id="mine"), node("plain", "b", "first")])
    assert ids(store.get_nodes(filters=where("doc_id", "==", "mine"))) == ["own"]
    assert ids(store.get_nodes(filters=where("doc_id", "==", "first"))) == ["plain"]
    assert ids(store.get_nodes(filters=where("ref_doc_id", "==", "first"))) == ["own", "plain"]
