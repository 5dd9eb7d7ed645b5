"""The retrievers and embedders with real models, in pipelines that are saved and loaded."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from haystack import Document, Pipeline
from haystack.components.writers import DocumentWriter
from haystack.core.errors import DeserializationError
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack.telemetry import _telemetry
from langchain_core.embeddings import DeterministicFakeEmbedding
from store.kit import ids

from cince_index import CinceModel, EncoderError, Index, InputError
from haystack_integrations.components.embedders.cince import (
    CinceDocumentEmbedder,
    CinceSparseDocumentEmbedder,
    CinceSparseTextEmbedder,
    CinceTextEmbedder,
)
from haystack_integrations.components.retrievers.cince import CinceEmbeddingRetriever, CinceRetriever
from haystack_integrations.document_stores.cince import CinceDocumentStore
from langchain_cince import CinceVectorStore

ROOT = Path(__file__).parents[2]
QUERY = "my batery is empty after one night"
ODD = {"field": "meta.odd", "operator": "==", "value": 1}
EARLY = {"field": "meta.number", "operator": "<", "value": 6}


def pipeline_of(**components):
    pipeline = Pipeline()
    for name, one in components.items():
        pipeline.add_component(name, one)
    return pipeline


def reloaded(component):
    return Pipeline.loads(pipeline_of(it=component).dumps()).get_component("it")


def found(result):
    return [(one.id, one.content, one.meta, one.score) for one in result["documents"]]


def expected(hits):
    assert hits
    return [(hit.id, hit.text, hit.metadata, hit.score) for hit in hits]


@pytest.fixture(scope="module")
def model_folder(default_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    default_model.save(folder)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("index")


@pytest.fixture(scope="module")
def index(articles, default_model, folder):
    metadatas = [{"number": number, "odd": number % 2} for number in range(len(articles))]
    with Index.create(default_model, folder) as index:
        index.add(articles.values(), list(articles), metadatas)
        yield index


@pytest.fixture(scope="module")
def store(index, folder):
    return CinceDocumentStore(folder)


def test_telemetry_is_off():
    assert _telemetry.telemetry is None


@pytest.mark.parametrize(
    "options",
    [{}, {"typos": False}, {"vector_only": True}, {"diversity": 0.5}, {"offset": 2}, {"group_by": "odd"}],
)
def test_the_retriever_gives_the_hits_and_scores_of_the_index(store, index, options):
    hits = expected(index.search(QUERY, 4, **options))
    assert found(CinceRetriever(store, top_k=4, search_options=options).run(QUERY)) == hits
    assert found(CinceRetriever(store).run(QUERY, top_k=4, search_options=options)) == hits


@pytest.mark.parametrize(
    ("policy", "filter"),
    [("replace", {"number": {"$lt": 6}}), ("merge", {"odd": 1, "number": {"$lt": 6}})],
)
async def test_a_loaded_retriever_keeps_its_documents_and_settings(store, index, policy, filter):
    options = {"diversity": 0.5}
    retriever = CinceRetriever(store, filters=ODD, top_k=4, filter_policy=policy, search_options=options)
    loaded = Pipeline.loads(pipeline_of(it=retriever).dumps())
    assert found(loaded.run({"query": QUERY})["it"]) == expected(
        index.search(QUERY, 4, {"odd": 1}, **options)
    )
    result = await loaded.run_async({"query": QUERY, "filters": EARLY})
    assert found(result["it"]) == expected(index.search(QUERY, 4, filter, **options))


@pytest.mark.parametrize(
    ("own", "given", "filter"),
    [
        (ODD, {"operator": "OR", "conditions": [EARLY]}, {"odd": 1, "number": {"$lt": 6}}),
        ({"operator": "OR", "conditions": [ODD]}, EARLY, {"odd": 1, "number": {"$lt": 6}}),
        (ODD, {"operator": "NOT", "conditions": [EARLY]}, {"odd": 1, "number": {"$gte": 6}}),
    ],
)
def test_a_merge_with_or_or_not_keeps_the_retriever_s_filters(store, index, own, given, filter):
    retriever = CinceRetriever(store, filters=own, filter_policy="merge")
    assert found(retriever.run(QUERY, given)) == expected(index.search(QUERY, 10, filter))


def test_a_new_process_loads_a_pipeline_with_haystack_s_default_settings(store, index):
    saved = pipeline_of(it=CinceRetriever(store, top_k=1), embedder=CinceTextEmbedder()).dumps()
    code = (
        "import sys\n"
        "from haystack import Pipeline\n"
        "result = Pipeline.loads(sys.argv[1]).run({'query': sys.argv[2], 'text': sys.argv[2]})\n"
        "print(result['it']['documents'][0].id, len(result['embedder']['embedding']))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, saved, QUERY], text=True)
    assert printed.split() == [index.search(QUERY)[0].id, "1024"]


def test_a_loaded_pipeline_refuses_to_start_an_empty_store_where_its_index_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = CinceDocumentStore("help", model="fast")
    saved = pipeline_of(it=DocumentWriter(store)).dumps()
    assert store.to_dict()["init_parameters"]["model"] == CinceModel.general("fast").preset != "fast"
    store.close()
    shutil.rmtree("help")
    with pytest.raises(DeserializationError, match=re.escape(f"no index in {tmp_path / 'help'}")):
        Pipeline.loads(saved)
    assert not Index.exists("help")


def test_a_langchain_store_with_other_embeddings_can_be_searched(tmp_path, articles):
    embeddings = DeterministicFakeEmbedding(size=16)
    with CinceVectorStore.from_texts(articles.values(), embeddings, path=tmp_path) as made:
        retriever = CinceRetriever(CinceDocumentStore(tmp_path, encoders=[embeddings]))
        assert found(retriever.run(QUERY)) == expected(made.index.search(QUERY))


def test_a_search_by_vector_survives_saving(index, folder, model_folder, default_model):
    store = CinceDocumentStore(folder, model=model_folder)
    pipeline = pipeline_of(embedder=CinceTextEmbedder(model_folder), it=CinceEmbeddingRetriever(store))
    pipeline.connect("embedder.embedding", "it.query_embedding")
    result = Pipeline.loads(pipeline.dumps()).run({"text": QUERY, "filters": ODD})
    [vector] = default_model.encode_queries([QUERY])
    assert found(result["it"]) == expected(index.search_by_vector(vector, filter={"odd": 1}))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda store: CinceRetriever(InMemoryDocumentStore()), "must be a CinceDocumentStore"),
        (lambda store: CinceRetriever(store, top_k=0), "top_k"),
        (lambda store: CinceRetriever(store).run(QUERY, top_k=0), "whole number"),
        (lambda store: CinceRetriever(store, search_options={"treshold": 1}), "'treshold'"),
        (lambda store: CinceRetriever(store).run(QUERY, search_options={"filter": {}}), "'filter'"),
        (lambda store: CinceEmbeddingRetriever(store), "same `model`"),
        (lambda store: CinceDocumentStore(fingerprint="abc"), "Pass both"),
        (lambda store: CinceDocumentStore(model="fast", encoders="fast"), "only one"),
        (lambda store: CinceTextEmbedder(object()), "model.save"),
        (lambda store: CinceTextEmbedder("defualt").warm_up(), "No model is saved in a folder 'defualt'"),
        (lambda store: CinceTextEmbedder().run([Document(content="a")]), "must be a string"),
        (lambda store: CinceDocumentEmbedder().run(["a"]), "list of Haystack Documents"),
        (lambda store: CinceDocumentEmbedder(meta_fields_to_embed="title"), "takes a list"),
    ],
)
def test_a_mistake_is_named(store, make, message):
    with pytest.raises(InputError, match=message):
        make(store)


def test_loaded_embedders_give_the_model_s_vectors(model_folder, default_model):
    settings = {"meta_fields_to_embed": ["title", "absent", "year"], "embedding_separator": " | "}
    documents = [Document(content="Use alcohol.", meta={"title": "Brakes", "year": 0}), Document()]
    texts = ["Brakes | 0 | Use alcohol.", ""]

    dense = reloaded(CinceDocumentEmbedder(model_folder, **settings)).run(documents)["documents"]
    assert [one.embedding for one in dense] == default_model.encode_documents(texts).tolist()
    assert ids(dense) == ids(documents)
    assert documents[0].embedding is None
    assert CinceDocumentEmbedder(model_folder).run([]) == {"documents": []}

    sparse = reloaded(CinceSparseDocumentEmbedder(model_folder, **settings)).run(documents)["documents"]
    vectors = default_model.encode_sparse_documents(texts)
    assert [one.sparse_embedding.to_dict() for one in sparse] == [vector._asdict() for vector in vectors]

    query = reloaded(CinceSparseTextEmbedder(model_folder)).run(QUERY)["sparse_embedding"]
    assert query.to_dict() == default_model.encode_sparse_queries([QUERY])[0]._asdict()


def test_a_saved_preset_is_pinned_to_its_edition():
    model = CinceModel.general("default")
    saved = CinceTextEmbedder().to_dict()["init_parameters"]
    assert saved == {"model": model.preset, "fingerprint": model.fingerprint, "device": None}
    assert reloaded(CinceTextEmbedder()).run(QUERY)["embedding"] == model.encode_queries([QUERY])[0].tolist()


def test_a_folder_whose_model_was_replaced_is_refused(default_model, tmp_path):
    default_model.save(tmp_path)
    loaded = reloaded(CinceTextEmbedder(tmp_path))
    CinceModel.general("default").save(tmp_path)
    with pytest.raises(EncoderError, match=f"not {default_model.fingerprint}"):
        loaded.warm_up()


def test_the_manual_s_python_prints_what_its_comments_say(check_prints):
    page = (ROOT / "docs" / "haystack.md").read_text("utf-8")
    check_prints("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))


def test_the_example_finds_the_answer(capsys):
    runpy.run_path(str(ROOT / "examples" / "haystack_search.py"))
    assert "The battery runs flat quickly" in capsys.readouterr().out.splitlines()[0]
