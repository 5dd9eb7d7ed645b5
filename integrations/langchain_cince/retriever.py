"""Defines the retriever that `CinceVectorStore.as_retriever` returns."""

from typing import Any

from langchain_core.retrievers import BaseRetriever, LangSmithRetrieverParams
from langchain_core.vectorstores import VectorStoreRetriever
from pydantic import ConfigDict

from cince_index import InputError


class CinceRetriever(VectorStoreRetriever):
    """LangChain's own retriever drops unknown arguments, a filter too. This one uses or refuses them.

    Args:
        **options: Those of LangChain's `VectorStoreRetriever`, and `k` and `filter`.

    Raises:
        InputError: An option is unknown.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    def __init__(self, **options: Any) -> None:
        search_kwargs = dict(options.pop("search_kwargs", {}))
        for name in ("k", "filter"):
            if name in options:
                search_kwargs[name] = options.pop(name)
        unknown = options.keys() - type(self).model_fields.keys()
        if unknown:
            raise InputError(f"Unknown argument {sorted(unknown)}. Search options go in `search_kwargs`.")
        super().__init__(search_kwargs=search_kwargs, **options)

    def _get_ls_params(self, **options: Any) -> LangSmithRetrieverParams:
        # The parent's would read the store's `embeddings` in every search, and so stop its refits.
        names = BaseRetriever._get_ls_params(self, **options)  # noqa: SLF001
        names["ls_vector_store_provider"] = type(self.vectorstore).__name__
        return names
