"""Each framework's default store is given the same documents, and must find what `Index.search` finds."""

import haystack
import pytest
from langchain_core.documents import Document
from llama_index.core import StorageContext, VectorStoreIndex
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

import langchain_cince
import llama_index_cince
from cince_index import Index
from haystack_integrations.components.retrievers.cince import CinceRetriever
from haystack_integrations.document_stores.cince import CinceDocumentStore

QUERIES = ["someone took my bike", "what does E21 mean", "sqeualing brakes", "can I get my money back"]
K = 5


def through_langchain(rows):
    documents = [Document(text, id=id, metadata=metadata) for id, text, metadata in rows]
    store = langchain_cince.CinceVectorStore.from_documents(documents)

    def search(query, least):
        scored = store.similarity_search_with_score(query, K, filter={"number": {"$gte": least}})
        return [(document.id, document.page_content, score) for document, score in scored]

    return search


def through_llama_index(rows):
    nodes = [
        TextNode(id_=id, text=text, metadata=metadata, excluded_embed_metadata_keys=["number"])
        for id, text, metadata in rows
    ]
    store = llama_index_cince.CinceVectorStore()
    storage = StorageContext.from_defaults(vector_store=store)
    index = VectorStoreIndex(nodes, storage_context=storage, embed_model=store.embed_model)

    def search(query, least):
        filters = MetadataFilters(filters=[MetadataFilter(key="number", operator=">=", value=least)])
        hits = index.as_retriever(similarity_top_k=K, filters=filters).retrieve(query)
        return [(hit.node_id, hit.text, hit.score) for hit in hits]

    return search


def through_haystack(rows):
    store = CinceDocumentStore()
    store.write_documents([haystack.Document(id, text, meta=metadata) for id, text, metadata in rows])
    retriever = CinceRetriever(store, top_k=K)

    def search(query, least):
        found = retriever.run(query, {"field": "meta.number", "operator": ">=", "value": least})
        return [(document.id, document.content, document.score) for document in found["documents"]]

    return search


@pytest.mark.parametrize("through", [through_langchain, through_llama_index, through_haystack])
def test_a_framework_gives_the_hits_of_the_index(through, articles):
    metadatas = [{"number": number} for number in range(len(articles))]
    index = Index.build(articles.values(), articles.keys(), metadatas)
    search = through(list(zip(articles, articles.values(), metadatas, strict=True)))
    for query in QUERIES:
        for least in (0, 12):
            hits = index.search(query, K, {"number": {"$gte": least}})
            assert search(query, least) == [(hit.id, hit.text, pytest.approx(hit.score)) for hit in hits]
