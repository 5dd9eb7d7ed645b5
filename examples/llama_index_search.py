"""Search a made-up bicycle maker's help centre through LlamaIndex. It needs no API key."""

import json
from pathlib import Path

from llama_index.core import Document, StorageContext, VectorStoreIndex
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

from llama_index_cince import CinceVectorStore

lines = Path(__file__).with_name("help-centre.jsonl").read_text("utf-8").splitlines()
documents = [
    Document(id_=row["id"], text=row["text"], metadata={"title": row["title"], "section": row["section"]})
    for row in map(json.loads, lines)
]

store = CinceVectorStore()
storage = StorageContext.from_defaults(vector_store=store)
index = VectorStoreIndex.from_documents(documents, storage, embed_model=store.embed_model)

repairs = MetadataFilters(filters=[MetadataFilter(key="section", value="repairs")])
for query, filters in [
    ("someone took my bike", None),
    ("what does E21 mean", None),
    ("it makes a horrible noise", repairs),
]:
    [best] = index.as_retriever(similarity_top_k=1, filters=filters).retrieve(query)
    print(f"{query} -> {best.node.ref_doc_id} (score {best.score:.2f})")
