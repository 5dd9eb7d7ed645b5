import pickle
from dataclasses import replace

import pytest
from frameworks.llama.kit import QUERY, ROOT, indexed, node, scored, times_encoded
from llama_index.core import VectorStoreIndex
from llama_index.core.ingestion import IngestionCache, IngestionPipeline

import langchain_cince
from cince_index import CinceModel, EncoderError, Index, InputError, StorageError
from cince_index.encoders.kept import KEPT_VIEWS
from llama_index_cince import CinceEmbedding, CinceVectorStore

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
    assert store.index.info().refits_itself == (way != "a fitted index")

    encoded.clear()
    assert index.as_retriever().retrieve("a page about wheels")[0].node_id == "long"
    assert set(encoded.values()) == {1}


def test_nodes_without_embeddings_are_encoded_once_and_rank_the_same(embedding, nodes, filled, encoded):
    store = CinceVectorStore(embedding)
    store.add(nodes)
    assert times_encoded(encoded, nodes) == {1}
    assert scored(store.index.search(QUERY)) == scored(filled.vector_store.index.search(QUERY))
