"""What the document store promises beyond Haystack's own suites."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from haystack import Document, Pipeline
from haystack.components.preprocessors import DocumentSplitter
from haystack.components.retrievers import SentenceWindowRetriever
from haystack.components.writers import DocumentWriter
from haystack.core.errors import SerializationError
from haystack.dataclasses import ByteStream, SparseEmbedding
from haystack.document_stores.errors import DuplicateDocumentError
from haystack.document_stores.types import DuplicatePolicy
from haystack.errors import FilterError
from store.kit import Words

from cince_index import InputError, Record
from haystack_integrations.components.retrievers.cince import CinceRetriever
from haystack_integrations.document_stores.cince import CinceDocumentStore


def new_store(path=None, encoder=None):
    return CinceDocumentStore(path, encoders=[encoder or Words(), "keywords"])


def test_documents_come_back_whole_after_an_update_and_a_reopening(tmp_path):
    documents = [
        Document(),
        Document(id="blank", content=""),
        Document(content="Süß", meta={"id": 1, "content": [None], "nested": {"a": 1.5}}, score=0.0),
        Document(blob=ByteStream(bytes(range(256)), {"name": "a.png"}, "image/png")),
        Document(id="empty", blob=ByteStream(b""), embedding=[], sparse_embedding=SparseEmbedding([], [])),
        Document(content="a", embedding=[0.1, 1e300], sparse_embedding=SparseEmbedding([3, 9], [0.5, 0.25])),
    ]
    store = new_store(tmp_path)
    store.write_documents(documents)
    assert store.update_by_filter({"field": "id", "operator": "!=", "value": ""}, {"seen": 1}) == 6
    store.close()
    for document in documents:
        document.meta["seen"] = 1
    assert new_store(tmp_path).filter_documents() == documents
    assert store.get_metadata_fields_info().keys() == {"id", "content", "nested", "seen"}


def test_a_plain_document_is_a_plain_record():
    store = new_store()
    store.write_documents([Document(id="a", content="Text", meta={"year": 2020})])
    assert list(store.index) == [Record("a", "Text", {"year": 2020})]


def test_an_embedding_is_packed_and_the_log_says_once_that_it_is_not_searched(caplog):
    store = new_store()
    embedding = np.random.default_rng(0).random(1024, np.float32).tolist()
    for id in "ab":
        store.write_documents([Document(id=id, content="Text", embedding=embedding)])
    assert len(json.dumps(store.index.get(["a"])[0].metadata)) < 5.5 * 1024
    assert caplog.text.count("Leave the embedder out") == 1


@pytest.mark.parametrize(
    "bad",
    [Document(meta={"$haystack": 1}), Document(meta={"a": {1}}), Document(blob=ByteStream(bytes(800_000)))],
)
def test_a_document_that_can_t_be_stored_stops_the_whole_write(bad):
    store = new_store()
    with pytest.raises(InputError):
        store.write_documents([Document(content="Good"), bad])
    assert store.count_documents() == 0


def test_an_id_that_comes_twice_in_one_write_follows_the_policy():
    store = new_store()
    twins = [Document(id="a", content="first"), Document(id="a", content="second")]
    with pytest.raises(DuplicateDocumentError, match="'a'"):
        store.write_documents(twins)
    assert store.write_documents(twins, DuplicatePolicy.SKIP) == 1
    assert store.filter_documents() == twins[:1]
    assert store.write_documents(twins, DuplicatePolicy.OVERWRITE) == 2
    assert store.filter_documents() == twins[1:]
    with pytest.raises(InputError, match="DuplicatePolicy"):
        store.write_documents(twins, "ignore")


@pytest.mark.parametrize(("policy", "loser"), [(DuplicatePolicy.SKIP, 0), (DuplicatePolicy.FAIL, "refused")])
def test_of_two_writers_who_both_find_an_id_free_only_one_writes(tmp_path, policy, loser):
    both_are_encoding = Barrier(2, timeout=60)

    class Meeting(Words):
        def encode_documents(self, texts):
            if texts in (["left"], ["right"]):
                both_are_encoding.wait()
            return super().encode_documents(texts)

    def write(text):
        try:
            return stores[text].write_documents([Document(id="a", content=text)], policy)
        except DuplicateDocumentError:
            return "refused"

    stores = {text: new_store(tmp_path, Meeting()) for text in ("left", "right")}
    with ThreadPoolExecutor(2) as pool:
        text_by_outcome = dict(zip(pool.map(write, stores), stores, strict=True))
    assert text_by_outcome.keys() == {1, loser}
    assert stores["left"].filter_documents() == [Document(id="a", content=text_by_outcome[1])]


def test_each_text_is_encoded_once():
    encoder = Words()
    store = new_store(encoder=encoder)
    encoder.documents.clear()
    texts = [f"note {number}" for number in range(8)]
    for count in (2, 8):
        DocumentWriter(store, DuplicatePolicy.OVERWRITE).run([Document(content=one) for one in texts[:count]])
    encoder.query_calls.clear()
    CinceRetriever(store).run("note")
    assert sorted(encoder.documents) == texts
    assert encoder.query_calls == [["note"]]


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_pipeline_runs_again_after_it_is_closed(tmp_path, in_memory):
    store = new_store(None if in_memory else tmp_path)
    store.write_documents([Document(content="Text")])
    pipeline = Pipeline()
    pipeline.add_component("retriever", CinceRetriever(store))
    before = store.index
    pipeline.close()
    assert len(pipeline.run({"query": "text"})["retriever"]["documents"]) == 1
    assert (store.index is before) == in_memory


def test_a_store_that_could_not_be_opened_again_is_not_saved(tmp_path):
    with pytest.raises(SerializationError, match="Give it a `path`"):
        CinceRetriever(new_store()).to_dict()
    with pytest.raises(SerializationError, match="encoder object"):
        new_store(tmp_path).to_dict()


def test_haystack_s_window_retriever_finds_the_passages_around_a_hit():
    store = new_store()
    splitter = DocumentSplitter(split_by="word", split_length=2, split_overlap=1)
    store.write_documents(splitter.run([Document(content="one two three four five six seven")])["documents"])
    hits = CinceRetriever(store, top_k=1).run("three four")["documents"]
    windows = SentenceWindowRetriever(store, window_size=1).run(hits)["context_windows"]
    assert windows == ["two three four five "]


def test_a_field_with_several_types_is_described_by_all_its_values():
    store = new_store()
    metas = [{"size": 2.5, "page": "vii"}, {"size": 1, "page": 3}, {"page": 9, "tags": ["a", "b"]}]
    store.write_documents([Document(meta=meta) for meta in metas])
    types = {key: info["type"] for key, info in store.get_metadata_fields_info().items()}
    assert types == {"size": "float", "page": "keyword", "tags": "keyword"}
    assert store.get_metadata_field_min_max("page") == {"min": 3, "max": 9}
    assert store.get_metadata_field_unique_values("tags") == ([["a", "b"]], 1)
    with pytest.raises(InputError, match="0 or more"):
        store.get_metadata_field_unique_values("tags", from_=-1)


@pytest.mark.parametrize("conditions", [[], [{"operator": "AND", "conditions": []}]])
def test_filters_without_a_comparison_change_nothing(conditions):
    store = new_store()
    documents = [Document(content="A bell.")]
    store.write_documents(documents)
    filters = {"operator": "AND", "conditions": conditions}
    with pytest.raises(FilterError, match="at least one condition"):
        store.delete_by_filter(filters)
    with pytest.raises(FilterError, match="at least one condition"):
        store.update_by_filter(filters, {"seen": 1})
    assert store.filter_documents() == documents
