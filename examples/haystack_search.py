"""Index a help centre and search it with Haystack. It needs the `haystack` extra, and no API key.

Haystack sends usage statistics unless HAYSTACK_TELEMETRY_ENABLED is False.
"""

import json
from pathlib import Path

from haystack import Document, Pipeline

from haystack_integrations.components.retrievers.cince import CinceRetriever
from haystack_integrations.document_stores.cince import CinceDocumentStore

lines = Path(__file__).with_name("help-centre.jsonl").read_text("utf-8").splitlines()
documents = [
    Document(id=row["id"], content=f"{row['title']}. {row['text']}", meta={"section": row["section"]})
    for row in map(json.loads, lines)
]
store = CinceDocumentStore()  # Give it a folder to keep the index.
store.write_documents(documents)

pipeline = Pipeline()
pipeline.add_component("retriever", CinceRetriever(store, top_k=3))

filters = {"field": "meta.section", "operator": "==", "value": "battery"}
result = pipeline.run({"query": "it is empty again by the morning", "filters": filters})
for document in result["retriever"]["documents"]:
    print(f"{document.score:.2f}  {document.content[:80]}")
