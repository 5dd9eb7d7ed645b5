"""Calls each feature through each interface, for features.py.

An interface has a method for each feature that it offers. `index` fills a new folder, as its manual shows.
`open` yields while the other features are called on a folder that is full.
"""

import json
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection

import faiss
import haystack
import mteb
from common import K
from langchain_core.documents import Document
from llama_index.core import StorageContext, VectorStoreIndex
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from server import CINCE, running

import langchain_cince
import llama_index_cince
from cince_index import Index
from cince_index.evaluation import evaluate
from cince_mteb import CinceSearch, beir_task
from haystack_integrations.components.retrievers.cince import CinceRetriever
from haystack_integrations.document_stores.cince import CinceDocumentStore

FILTER = {"tenth": 0}
HALF = {"tenth": {"$lt": 5}}  # The server finds duplicates among 5,000 records at most.
OFFSET = 50
RECORDS_PER_REQUEST = 2048


class Python:
    def index(self, corpus, folder):
        with Index.open_or_create(folder) as index:
            index.add(corpus.texts, corpus.ids, corpus.metadatas)

    @contextmanager
    def open(self, folder):
        with Index.open(folder) as self._index:
            yield

    def search(self, query):
        return self._index.search(query, K)

    def filter(self, query):
        return self._index.search(query, K, FILTER)

    def page(self, query):
        return self._index.search(query, K, offset=OFFSET)

    def explain(self, query):
        return self._index.explain(query, "0")

    def paraphrases(self, text):
        return self._index.paraphrases(text)

    def sync(self, file):
        self._index.sync(file)

    def duplicates(self):
        self._index.duplicates(filter=HALF)

    def refit(self):
        self._index.refit()

    def export(self, folder):
        vectors, ids = self._index.to_faiss()
        self._index.model.save(folder / "model")
        faiss.write_index(vectors, str(folder / "index.faiss"))
        (folder / "ids.json").write_text(json.dumps(ids))

    def eval(self, folder):
        evaluate(folder, methods=["cince-search"])


class Command:
    """Each call starts a process."""

    def index(self, corpus, folder):
        _run("index", folder, corpus.file)

    @contextmanager
    def open(self, folder):
        self._folder = folder
        yield

    def search(self, query):
        return _run("search", self._folder, "--", query)

    def filter(self, query):
        return _run("search", self._folder, "--filter", json.dumps(FILTER), "--", query)

    def page(self, query):
        return _run("search", self._folder, "--offset", OFFSET, "--", query)

    def explain(self, query):
        return _run("explain", self._folder, "--", query, "0")

    def paraphrases(self, text):
        return _run("search", self._folder, "--paraphrases", "--", text)

    def sync(self, file):
        _run("index", self._folder, file)

    def duplicates(self):
        _run("duplicates", self._folder, "--filter", json.dumps(HALF))

    def refit(self):
        _run("refit", self._folder)

    def export(self, folder):
        _run("export", self._folder, folder)

    def eval(self, folder):
        _run("eval", folder, "--methods", "cince-search")


class LangChain:
    def index(self, corpus, folder):
        documents = [Document(text, id=id, metadata=metadata) for id, text, metadata in corpus.rows]
        langchain_cince.CinceVectorStore.from_documents(documents, path=folder).close()

    @contextmanager
    def open(self, folder):
        with langchain_cince.CinceVectorStore(path=folder) as store:
            self.search = store.as_retriever(k=K).invoke
            self.filter = store.as_retriever(k=K, filter=FILTER).invoke
            self.page = store.as_retriever(search_kwargs={"k": K, "offset": OFFSET}).invoke
            yield


class LlamaIndex:
    def index(self, corpus, folder):
        nodes = [
            TextNode(id_=id, text=text, metadata=metadata, excluded_embed_metadata_keys=list(metadata))
            for id, text, metadata in corpus.rows
        ]
        with llama_index_cince.CinceVectorStore(path=folder) as store:
            storage = StorageContext.from_defaults(vector_store=store)
            VectorStoreIndex(nodes, storage_context=storage, embed_model=store.embed_model)

    @contextmanager
    def open(self, folder):
        filters = MetadataFilters(filters=[MetadataFilter(key="tenth", value=0)])
        with llama_index_cince.CinceVectorStore(path=folder) as store:
            index = VectorStoreIndex.from_vector_store(store, embed_model=store.embed_model)
            self.search = index.as_retriever(similarity_top_k=K).retrieve
            self.filter = index.as_retriever(similarity_top_k=K, filters=filters).retrieve
            self.page = index.as_retriever(
                similarity_top_k=K, vector_store_kwargs={"offset": OFFSET}
            ).retrieve
            yield


class Haystack:
    def index(self, corpus, folder):
        store = CinceDocumentStore(folder)
        store.write_documents([haystack.Document(id, text, meta=meta) for id, text, meta in corpus.rows])
        store.close()

    @contextmanager
    def open(self, folder):
        store = CinceDocumentStore(folder)
        filters = {"field": "meta.tenth", "operator": "==", "value": 0}
        self.search = CinceRetriever(store, top_k=K).run
        self.filter = CinceRetriever(store, top_k=K, filters=filters).run
        self.page = CinceRetriever(store, top_k=K, search_options={"offset": OFFSET}).run
        yield
        store.close()


class Http:
    """One client keeps its connection open."""

    def add(self, corpus):
        records = [{"id": id, "text": text, "metadata": metadata} for id, text, metadata in corpus.rows]
        for start in range(0, len(records), RECORDS_PER_REQUEST):
            self._post("add", records=records[start : start + RECORDS_PER_REQUEST])

    @contextmanager
    def open(self, folder):
        self._name = folder.name
        with running(*CINCE, "serve", folder, "--write") as (port, _):
            self._connection = HTTPConnection("127.0.0.1", port)
            yield

    def search(self, query):
        return self._post("search", query=query)

    def filter(self, query):
        return self._post("search", query=query, filter=FILTER)

    def page(self, query):
        return self._post("search", query=query, offset=OFFSET)

    def explain(self, query):
        return self._post("explain", query=query, id="0")

    def paraphrases(self, text):
        return self._post("paraphrases", text=text)

    def duplicates(self):
        self._post("duplicates", filter=HALF)

    def _post(self, route, **body):
        request = ("POST", f"/indexes/{self._name}/{route}", json.dumps(body).encode())
        try:
            reply = self._send(request)
        except ConnectionError:  # The server closes a connection that was idle.
            self._connection.close()
            reply = self._send(request)
        content = json.load(reply)
        assert reply.status == 200, content
        return content

    def _send(self, request):
        self._connection.request(*request, {"Content-Type": "application/json"})
        return self._connection.getresponse()


class Mteb:
    def eval(self, folder):
        mteb.evaluate(CinceSearch(), beir_task(folder), cache=None, show_progress_bar=False)


def _run(*arguments):
    return subprocess.run([*CINCE, *map(str, arguments)], check=True, capture_output=True).stdout
