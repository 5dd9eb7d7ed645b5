"""Offers CINCE as LangChain's embeddings, vector store, retriever, loader and self-query translator."""

from langchain_cince.embeddings import CinceEmbeddings
from langchain_cince.loader import CinceLoader
from langchain_cince.retriever import CinceRetriever
from langchain_cince.translator import CinceTranslator
from langchain_cince.vector_store import CinceVectorStore

__all__ = ["CinceEmbeddings", "CinceLoader", "CinceRetriever", "CinceTranslator", "CinceVectorStore"]
