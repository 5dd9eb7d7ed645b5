"""Searches a help centre in Qdrant, by meaning and exact keywords together. It needs the `qdrant` extra."""

from pathlib import Path

from langchain_qdrant import RetrievalMode

from cince_index import CinceModel
from langchain_cince import CinceLoader
from langchain_cince.qdrant import CinceMeanings, CinceQdrantStore, CinceSparseEmbeddings

articles = CinceLoader(Path(__file__).with_name("help-centre.jsonl")).load()
texts = [article.page_content for article in articles]
model = CinceModel.fit(texts)

store = CinceQdrantStore.from_texts(
    texts,
    CinceMeanings(model),
    [{"article": article.id} for article in articles],  # Qdrant's own ids must be UUIDs or numbers.
    sparse_embedding=CinceSparseEmbeddings(model),
    retrieval_mode=RetrievalMode.HYBRID,
    location=":memory:",
)

for query in ["someone took my bike", "what does E21 mean"]:
    [best] = store.similarity_search(query, k=1)
    print(query, "->", best.metadata["article"])
