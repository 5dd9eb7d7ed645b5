import asyncio
import json
import pickle
import re
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest
from frameworks.llama.kit import QUERY, ROOT, Letters, ids, node, where
from fsspec.implementations.memory import MemoryFileSystem
from llama_index.core import Document, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import VectorMemoryBlock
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
    MetadataFilters,
)

from cince_index import CinceModel, Index, InputError, StorageError
from llama_index_cince import CinceVectorStore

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


def test_a_document_that_was_never_split_is_deleted_by_its_id():
    store = CinceVectorStore(Letters())
    pipeline = IngestionPipeline(
        transformations=[Letters()],
        vector_store=store,
        docstore=SimpleDocumentStore(),
        docstore_strategy="upserts_and_delete",
    )
    documents = [Document(id_="a", text="A bell."), Document(id_="b", text="A lamp.")]
    pipeline.run(documents=documents)
    pipeline.run(documents=documents[:1])
    assert ids(store.get_nodes()) == ["a"]


@pytest.mark.parametrize("old", ["A bell.", ""])
def test_a_text_that_another_writer_replaced_comes_back_whole(old):
    store = CinceVectorStore(Letters())
    store.add([node("a", old, "doc", team="parts")])
    [record] = store.index
    store.index.add(["A much louder bell than before."], ["a"], [record.metadata])
    [back] = store.get_nodes()
    assert back.text == back.get_content(MetadataMode.EMBED) == "A much louder bell than before."
    assert (back.ref_doc_id, back.metadata) == ("doc", {"team": "parts"})


def test_haystack_s_packed_fields_stay_out_of_prompts():
    store = CinceVectorStore(Letters())
    store.index.add(["A bell."], metadatas=[{"$haystack": {"blob": {"data": "AAAA"}}, "team": "parts"}])
    [back] = store.get_nodes()
    assert back.get_content(MetadataMode.LLM) == "team: parts\n\nA bell."


async def test_an_agent_s_memory_recalls_its_own_session(embedding):
    memory = VectorMemoryBlock(vector_store=CinceVectorStore(embedding), embed_model=embedding)
    await memory.aput([ChatMessage(content="My dog is Rex")], session_id="first")
    await memory.aput([ChatMessage(content="My dog is Bob")], session_id="second")
    recalled = await memory.aget([ChatMessage(content="dog")], session_id="first")
    assert "Rex" in recalled
    assert "Bob" not in recalled


# Persisting and copying


def test_a_persisted_folder_is_not_taken_for_a_new_store(filled, tmp_path):
    filled.storage_context.persist(tmp_path)
    with pytest.raises(StorageError, match="from_persist_dir"):
        CinceVectorStore(path=tmp_path)
    assert not Index.exists(tmp_path)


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
