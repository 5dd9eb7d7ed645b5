"""Offers a search as a LangChain retriever."""

from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables.config import run_in_executor

from cince_index import Hit


class PostgresRetriever(BaseRetriever):
    """Passes the options of `invoke` on to the search. LangChain would drop them, a filter too."""

    search: Callable[..., list[Hit]]

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return self._documents(query, **options)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return await run_in_executor(None, self._documents, query, **options)

    def _documents(self, query: str, **options: Any) -> list[Document]:
        # A chain may pass filter=None for "not set", which must not lift the retriever's own filter.
        if options.get("filter") is None:
            options.pop("filter", None)
        return [Document(hit.text, id=hit.id, metadata=hit.metadata) for hit in self.search(query, **options)]
