"""Offers our readers of files as a LangChain document loader."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from langchain_core.document_loaders import BaseLoader
from langchain_core.documents import Document

from cince_index import read_files


class CinceLoader(BaseLoader):
    """Loads files as passages and rows, which need no splitter. Each has a stable id, and a `source`.

    Args:
        sources: A file or folder, or a list of them.
        **options: As for `cince_index.read_files`.
    """

    def __init__(
        self, sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], **options: Any
    ) -> None:
        self._sources = sources if isinstance(sources, str | os.PathLike) else list(sources)
        # An iterator, such as one for `exclude`, would be empty from the second load on.
        self._options: dict[str, Any] = {
            name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()
        }

    def lazy_load(self) -> Iterator[Document]:
        for record in read_files(self._sources, **self._options):
            yield Document(record.text, id=record.id, metadata=record.metadata)
