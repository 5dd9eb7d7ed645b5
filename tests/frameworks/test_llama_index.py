"""LlamaIndex publishes no standard tests, so its SimpleVectorStore is the reference where one is needed."""

import asyncio
import json
import pickle
import re
import runpy
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("llama_index.core")

from fsspec.implementations.memory import MemoryFileSystem
from hypothesis import given, settings
from hypothesis import strategies as st
from llama_index.core import Document, QueryBundle, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.ingestion import IngestionCache, IngestionPipeline
from llama_index.core.node_parser import HierarchicalNodeParser, SentenceSplitter
from llama_index.core.schema import (
    ImageNode,
    IndexNode,
    MediaResource,
    MetadataMode,
    Node,
    NodeRelationship,
    RelatedNodeInfo,
    TextNode,
)
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores import (
    FilterCondition,
    FilterOperator,
    MetadataFilter,
    MetadataFilters,
    SimpleVectorStore,
    VectorStoreQuery,
)

import langchain_cince
from cince_index import CinceModel, EncoderError, Index, InputError, StorageError
from cince_index.encoders.checked import CheckedEncoder
from cince_index.encoders.kept import KEPT_VIEWS
from llama_index_cince import CinceEmbedding, CinceVectorStore

ROOT = Path(__file__).parents[2]
QUERY = "someone took my bike"


class Letters(BaseEmbedding):
    """Stands for another maker's embedding model."""

    width: int = 26

    def _get_text_embedding(self, text):
        return [0.1 + text.lower().count(chr(ord("a") + column)) for column in range(self.width)]

    def _get_query_embedding(self, query):
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query):
        return self._get_text_embedding(query)


@pytest.fixture(scope="module")
def embedding():
    return CinceEmbedding()


@pytest.fixture(scope="module")
def nodes(articles):
    return [node(id, text, f"doc-{at % 3}", n=at) for at, (id, text) in enumerate(articles.items())]


@pytest.fixture(scope="module")
def filled(embedding, nodes):
    """An index that no test changes."""
    return indexed(nodes, CinceVectorStore(embedding), embedding)


@pytest.fixture
def encoded(monkeypatch):
    """Counts how often each encoder runs on each text."""
    counts = Counter()
    encode = CheckedEncoder.encode

    def counting(self, texts, role):
        counts.update((self.name, role, text) for text in texts)
        return encode(self, texts, role)

    monkeypatch.setattr(CheckedEncoder, "encode", counting)
    monkeypatch.setattr(KEPT_VIEWS, "_views", type(KEPT_VIEWS._views)())
    monkeypatch.setattr(KEPT_VIEWS, "_bytes", 0)
    return counts


def node(id, text, document=None, **metadata):
    source = {NodeRelationship.SOURCE: RelatedNodeInfo(node_id=document)} if document else {}
    return TextNode(id_=id, text=text, metadata=metadata, relationships=source)


def indexed(nodes, store, embed_model):
    storage = StorageContext.from_defaults(vector_store=store)
    return VectorStoreIndex(nodes, storage_context=storage, embed_model=embed_model)


def where(key, operator, value):
    return MetadataFilters(filters=[MetadataFilter(key=key, operator=operator, value=value)])


def ids(nodes):
    return [one.node_id for one in nodes]


def scored(hits):
    return [(getattr(hit, "node_id", None) or hit.id, hit.score) for hit in hits]


def times_encoded(encoded, nodes):
    texts = {one.get_content(MetadataMode.EMBED) for one in nodes}
    return {count for (_, role, text), count in encoded.items() if role == "document" and text in texts}


# The embedding model


def test_the_vectors_are_the_model_s(embedding, ten_sentences):
    model = CinceModel.general("default")
    assert embedding.get_text_embedding_batch(ten_sentences) == model.encode_documents(ten_sentences).tolist()
    assert embedding.get_query_embedding(QUERY) == model.encode_queries([QUERY])[0].tolist()


def test_many_texts_reach_the_model_in_one_batch(embedding, monkeypatch):
    sizes = []
    run = CinceModel.run_encoders
    monkeypatch.setattr(
        CinceModel, "run_encoders", lambda self, texts: sizes.append(len(texts)) or run(self, texts)
    )
    embedding.get_text_embedding_batch(["a bell"] * 600)
    assert sizes == [600]


def test_copies_give_the_very_same_vectors(embedding, default_model, tmp_path, monkeypatch):
    default_model.save(tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    tuned = embedding.model.with_weights(replace(embedding.model.weights, sketch=0.5))
    one_encoder = embedding.model.encoders.names[:1]
    originals = [CinceEmbedding("model"), CinceEmbedding(tuned), CinceEmbedding(query_encoders=one_encoder)]
    monkeypatch.chdir(ROOT)
    for original in originals:
        assert original.get_query_embedding(QUERY) != embedding.get_query_embedding(QUERY)
        for copy in CinceEmbedding.from_json(original.to_json()), pickle.loads(pickle.dumps(original)):
            assert copy.to_json() == original.to_json()
            assert copy.get_query_embedding(QUERY) == original.get_query_embedding(QUERY)
            assert copy.get_text_embedding(QUERY) == original.get_text_embedding(QUERY)
    assert embedding.to_dict()["source"] == embedding.model.preset != "default"


def test_from_dict_refuses_a_model_that_has_changed_or_was_never_saved(embedding, default_model, tmp_path):
    unsaved = CinceEmbedding(default_model).to_dict()
    with pytest.raises(InputError, match="Save it"):
        CinceEmbedding.from_dict(unsaved)
    assert CinceEmbedding.from_dict(unsaved, model=default_model).model_name == unsaved["model_name"]

    default_model.save(tmp_path)
    saved = CinceEmbedding(tmp_path).to_dict()
    embedding.model.save(tmp_path)
    with pytest.raises(EncoderError, match=default_model.fingerprint):
        CinceEmbedding.from_dict(saved)


def test_a_pipeline_s_cache_serves_the_same_model_only(embedding, default_model, encoded):
    cache = IngestionCache()

    def run(embed_model):
        encoded.clear()
        KEPT_VIEWS.take(embedding.model.encoders, ["A bell."])
        pipeline = IngestionPipeline(transformations=[embed_model], cache=cache)
        return pipeline.run(nodes=[node("bell", "A bell.")])[0].embedding

    first = run(embedding)
    assert run(CinceEmbedding()) == first
    assert not encoded
    assert run(CinceEmbedding(default_model)) != first
    assert encoded


def test_bad_arguments_are_refused(default_model, tmp_path):
    for make, cause in [
        (lambda: CinceEmbedding(model_name="fast"), "Unknown argument 'model_name'"),
        (lambda: CinceEmbedding("quick"), "no general fit"),
        (lambda: CinceEmbedding(3), "not a int"),
        (lambda: CinceEmbedding(default_model, device="cpu"), "loaded already"),
        (lambda: CinceVectorStore(str(tmp_path)), "path="),
        (lambda: CinceVectorStore(path=tmp_path, index=Index.create(default_model)), "without"),
    ]:
        with pytest.raises(InputError, match=cause):
            make()
    with pytest.raises(StorageError, match="holds no model"):
        CinceEmbedding(str(tmp_path / "gone"))


async def test_langchain_s_embeddings_work_through_the_bridge(embedding, nodes):
    bridge = pytest.importorskip("llama_index.embeddings.langchain")
    embeddings = langchain_cince.CinceEmbeddings(embedding.model)
    bridged = bridge.LangchainEmbedding(embeddings)
    assert bridged.model_name == embedding.model_name
    assert await bridged.aget_query_embedding(QUERY) == embedding.get_query_embedding(QUERY)
    for index in (
        VectorStoreIndex(nodes, embed_model=bridged),
        indexed(nodes, CinceVectorStore(bridged), bridged),
    ):
        assert index.as_retriever().retrieve(QUERY)[0].node_id == "theft"


# Encoding once


@pytest.mark.parametrize("way", ["the store's", "its own", "a fitted index", "a growing index", "a pipeline"])
def test_each_text_and_query_is_encoded_once(way, embedding, default_model, encoded):
    nodes = [node(str(number), f"Spoke {number} was laced in {way} way.", n=number) for number in range(30)]
    nodes.append(node("long", "A long page about wheels. " * 150))
    if way == "a fitted index":
        store = CinceVectorStore(index=Index.create(default_model))
    elif way == "a growing index":
        store = CinceVectorStore(index=Index.open_or_create())
    else:
        store = CinceVectorStore()
    if way == "a pipeline":
        IngestionPipeline(transformations=[embedding], vector_store=store).run(nodes=nodes)
        index = VectorStoreIndex.from_vector_store(store, embedding)
    else:
        index = indexed(nodes, store, store.embed_model if way == "the store's" else embedding)
    assert times_encoded(encoded, nodes) == {1}
    assert store.index.info().refits_itself == (way == "a growing index")

    encoded.clear()
    assert index.as_retriever().retrieve("a page about wheels")[0].node_id == "long"
    assert set(encoded.values()) == {1}


def test_nodes_without_embeddings_are_encoded_once_and_rank_the_same(embedding, nodes, filled, encoded):
    store = CinceVectorStore(embedding)
    store.add(nodes)
    assert times_encoded(encoded, nodes) == {1}
    assert scored(store.index.search(QUERY)) == scored(filled.vector_store.index.search(QUERY))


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
    with pytest.raises(EncoderError, match=r"store\.embed_model"):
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


# Nodes


def test_nodes_come_back_whole(articles):
    document = Document(
        text=" ".join(articles.values()),
        metadata={"title": "Help", "tags": ["a", {"b": None}]},
        excluded_embed_metadata_keys=["tags"],
        excluded_llm_metadata_keys=["title"],
    )
    other = RelatedNodeInfo(node_id="other", metadata={"title": "Other"})
    nodes = [
        *HierarchicalNodeParser.from_defaults([256, 128]).get_nodes_from_documents([document]),
        document,
        Document(),
        node("padded", "\n  Text {with} braces\n\n", "without metadata", key=" Text"),
        node("blank", " ", key=1),
        node("empty", ""),
        TextNode(
            text="b", metadata={"k": 1}, text_template="{content} | {metadata_str}", metadata_separator=";"
        ),
        TextNode(text="left out", metadata={"k": 1}, text_template="{metadata_str}", mimetype="text/html"),
        TextNode(text="c", relationships={NodeRelationship.CHILD: [other, other]}, start_char_idx=0),
        IndexNode(text="d", index_id="inner", obj=node("inner", "e")),
        IndexNode(text="d", index_id="elsewhere"),
        ImageNode(text="f", image_path="cat.png"),
        Node(text_resource=MediaResource(text="g"), image_resource=MediaResource(path=Path("cat.png"))),
    ]
    before = [one.model_copy(deep=True) for one in nodes]
    store = CinceVectorStore(Letters())
    assert store.add(nodes) == ids(nodes)
    for back, original, unchanged in zip(store.get_nodes(ids(nodes)), nodes, before, strict=True):
        assert type(back) is type(original)
        assert back.to_dict() == original.to_dict() == unchanged.to_dict()


def test_a_document_s_numpy_metadata_comes_back_in_json_s_types():
    [split] = SentenceSplitter()(
        [Document(text="A bell.", metadata={"sizes": np.arange(2), "n": np.int64(3)})]
    )
    store = CinceVectorStore(Letters())
    store.add([split])
    [back] = store.get_nodes()
    assert back.metadata == back.source_node.metadata == {"sizes": [0, 1], "n": 3}


def test_another_writer_s_node_key_is_only_metadata():
    store = CinceVectorStore(Letters())
    store.index.add(["A bell."], metadatas=[{"_node": "rack 4"}])
    assert [(one.text, one.metadata) for one in store.get_nodes()] == [("A bell.", {"_node": "rack 4"})]


def test_a_record_holds_a_node_s_text_and_metadata_only_once(articles):
    document = Document(text=" ".join(articles.values()), metadata={"title": "A rare title"})
    nodes = SentenceSplitter(chunk_size=256, chunk_overlap=0)([document])
    store = CinceVectorStore(Letters())
    store.add(nodes)
    [record] = store.index.get([nodes[1].node_id])
    assert record.text == nodes[1].get_content(MetadataMode.EMBED)
    assert json.dumps(record.metadata).count("A rare title") == 1
    assert len(json.dumps(record.metadata)) < 700 < len(record.text)


def test_a_node_that_would_not_come_back_whole_is_refused_with_its_batch():
    class Mine(TextNode):
        colour: str = "red"

    store = CinceVectorStore(Letters())
    for bad, cause in [
        (Mine(text="a"), "A Mine can't be stored"),
        (node("a", "a", _node=1), "own key '_node'"),
        (node("a", "a", key={1}), "can't be stored"),
        (Node(image_resource=MediaResource(data=b"\x00\x01")), "binary data"),
    ]:
        with pytest.raises(InputError, match=cause):
            store.add([node("good", "b"), bad])
    assert store.get_nodes() == []


def test_deletes_take_what_they_name_and_no_more():
    store = CinceVectorStore(Letters())
    store.add([node(str(number), "a", f"doc-{number // 2}", n=number) for number in range(8)])
    store.delete("doc-0")
    store.delete_nodes([])
    store.delete_nodes(["2", "7"], where("n", "<", 5))
    store.delete_nodes(filters=where("n", "==", 4))
    for filters in None, MetadataFilters(filters=[]):
        with pytest.raises(InputError, match="Say what to delete"):
            store.delete_nodes(filters=filters)
    with pytest.raises(InputError, match="Unknown argument"):
        store.delete("doc-3", namespace="other")
    assert ids(store.get_nodes()) == ["3", "5", "6", "7"]
    assert ids(store.get_nodes(["7", "3", "0", "5"], where("n", "!=", 5))) == ["7", "3"]
    assert store.get_nodes([]) == []
    store.clear()
    assert store.get_nodes() == []


def test_get_nodes_reads_past_the_first_page():
    store = CinceVectorStore(Letters(width=2))
    store.add([TextNode(text="a", embedding=[1.0, 0.0]) for _ in range(1001)])
    assert len(set(ids(store.get_nodes()))) == 1001


def test_a_changed_document_replaces_its_nodes(embedding):
    store = CinceVectorStore(embedding)
    steps = [SentenceSplitter(), embedding]
    pipeline = IngestionPipeline(transformations=steps, vector_store=store, docstore=SimpleDocumentStore())
    pipeline.run(documents=[Document(id_="a", text="Old bell."), Document(id_="b", text="A lamp.")])
    pipeline.run(documents=[Document(id_="a", text="New bell.")])
    VectorStoreIndex.from_vector_store(store, embedding).update_ref_doc(Document(id_="b", text="A light."))
    assert sorted(one.text for one in store.get_nodes()) == ["A light.", "New bell."]


# Persisting and copying


def test_a_store_in_memory_is_persisted_and_goes_on_from_there(filled, tmp_path):
    for _ in range(2):
        filled.storage_context.persist(tmp_path)
    with CinceVectorStore.from_persist_dir(tmp_path) as store:
        storage = StorageContext.from_defaults(vector_store=store, persist_dir=tmp_path)
        index = load_index_from_storage(storage, embed_model=store.embed_model)
        assert index.as_retriever().retrieve(QUERY) == filled.as_retriever().retrieve(QUERY)
        index.insert(Document(text="A bell."))
        storage.persist(tmp_path)
    with CinceVectorStore.from_persist_dir(tmp_path) as store:
        assert len(store.index) == len(filled.vector_store.index) + 1


def test_what_cannot_be_persisted_copied_or_found_is_refused(filled, tmp_path):
    store = filled.vector_store
    with pytest.raises(StorageError, match="local disk"):
        store.persist("default__vector_store.json", fs=MemoryFileSystem())
    with pytest.raises(StorageError, match="holds no index"):
        CinceVectorStore.from_persist_dir(tmp_path)
    with pytest.raises(StorageError, match="holds no index"):
        CinceVectorStore.from_dict(store.to_dict())
    with pytest.raises(StorageError, match="in memory"):
        pickle.dumps(store)
    assert store.get_nodes()


def test_copies_of_a_store_open_its_folder(embedding, tmp_path):
    with CinceVectorStore(embedding, tmp_path) as store:
        for copy in pickle.loads(pickle.dumps(store)), CinceVectorStore.from_json(store.to_json()):
            with copy:
                copy.add([TextNode(text="A bell.")])
        assert len(store.get_nodes()) == 2


async def test_async_calls_do_their_work_off_the_loop(embedding, nodes, monkeypatch):
    threads = {}

    def watch(owner, name):
        original = getattr(owner, name)

        def watched(*args, **options):
            threads.setdefault(name, set()).add(threading.current_thread())
            return original(*args, **options)

        monkeypatch.setattr(owner, name, watched)

    store = CinceVectorStore(embedding)
    index = VectorStoreIndex.from_vector_store(store, embedding)
    for name in "add", "search", "get", "delete":
        watch(Index, name)
    for name in "encode_documents", "encode_queries":
        watch(CinceModel, name)

    await index.ainsert_nodes(nodes)
    await embedding.aget_query_embedding(QUERY)
    await embedding.aget_text_embedding(QUERY)
    searches = await asyncio.gather(*[index.as_retriever().aretrieve(QUERY) for _ in range(3)])
    assert {hits[0].node_id for hits in searches} == {"theft"}
    await index.adelete_ref_doc("doc-0")
    await store.adelete_nodes([nodes[1].node_id])
    assert await store.aget_nodes(ids(nodes[:3])) == [nodes[2]]
    await store.aclear()
    assert len(store.index) == 0
    assert len(threads) == 6
    assert threading.current_thread() not in set().union(*threads.values())


# The docs


def test_the_example_prints_the_right_answers(capsys):
    runpy.run_path(str(ROOT / "examples" / "llama_index_search.py"))
    assert re.findall(r"-> (\S+)", capsys.readouterr().out) == ["theft", "error-e21", "brakes-squeal"]


def test_the_manual_s_python_prints_what_its_comments_say(check_prints):
    page = (ROOT / "docs" / "llama-index.md").read_text("utf-8")
    check_prints("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
