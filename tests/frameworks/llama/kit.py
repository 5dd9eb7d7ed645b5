from pathlib import Path

from llama_index.core import StorageContext, VectorStoreIndex
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.schema import (
    MetadataMode,
    NodeRelationship,
    RelatedNodeInfo,
    TextNode,
)
from llama_index.core.vector_stores import (
    MetadataFilter,
    MetadataFilters,
)

ROOT = Path(__file__).parents[3]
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
