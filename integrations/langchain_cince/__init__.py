"""Offers CINCE as LangChain's embeddings, vector store and retriever."""

from langchain_cince.embeddings import CinceEmbeddings
from langchain_cince.retriever import CinceRetriever
from langchain_cince.vector_store import CinceVectorStore

__all__ = ["CinceEmbeddings", "CinceRetriever", "CinceVectorStore"]
