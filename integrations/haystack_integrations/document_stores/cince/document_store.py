"""Defines the document store. It only translates names and types."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from haystack import Document, default_from_dict, default_to_dict, logging
from haystack.core.errors import SerializationError
from haystack.document_stores.errors import DuplicateDocumentError
from haystack.document_stores.types import DuplicatePolicy
from haystack.errors import FilterError

from cince_index import Index, InputError, StorageError
from haystack_integrations.common.cince.documents import (
    checked_documents,
    checked_meta,
    to_document,
    to_metadata,
)
from haystack_integrations.common.cince.filters import EVERYTHING, Filter, translate
from haystack_integrations.common.cince.models import NamedModel, PathLike
from haystack_integrations.common.cince.threads import in_thread
from haystack_integrations.document_stores.cince.statistics import MetaCalls

logger = logging.getLogger(__name__)

_ON_DUPLICATE: dict[DuplicatePolicy, Literal["replace", "skip", "fail"]] = {
    DuplicatePolicy.NONE: "fail",
    DuplicatePolicy.FAIL: "fail",
    DuplicatePolicy.SKIP: "skip",
    DuplicatePolicy.OVERWRITE: "replace",
}


class CinceDocumentStore(MetaCalls):
    """Opens the index in a folder, or creates one. It encodes documents itself, so it needs no embedder.

    Each call that reads or writes documents has a twin whose name ends in `_async`.

    Args:
        path: The index's folder. Without one, it lives in memory, and its pipeline can't be saved.
        encoders: As for `CinceModel.fit`, for a store that fits its own model as it grows. By default
            "default", or those that the index has.
        model: In place of `encoders`, a model to keep: a preset's name for its general model, or a folder.
        fingerprint: The fingerprint that `model` must have. A saved pipeline sets it.
        device: As for `CinceModel.fit`.
        create: Whether to create the index if there is none. A saved pipeline sets it to False.

    Raises:
        InputError: The arguments contradict each other.
        EncoderError: The index has other encoders or another model, or `model` another fingerprint.
        StorageError: The index is damaged, or is missing and may not be created.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        encoders: str | Sequence[Any] | None = None,
        model: PathLike | None = None,
        fingerprint: str | None = None,
        device: str | None = None,
        create: bool = True,
    ) -> None:
        if model is None and fingerprint is not None:
            raise InputError("`fingerprint` is that of `model`. Pass both, or neither.")
        self.path = None if path is None else Path(path).absolute()
        self.encoders = encoders
        self.model = model
        self.device = device
        self._named_model = None if model is None else NamedModel(model, fingerprint, device)
        self._index: Index | None = self._open(create=create)
        self._has_warned = False

    @property
    def index(self) -> Index:
        """Return the `Index` beneath. After `close`, this opens it again."""
        if self._index is None:
            self._index = self._open(create=False)
        return self._index

    def close(self) -> None:
        """Let go of every file, until the store is used again. A store in memory keeps its documents."""
        if self.path is not None and (index := self._index) is not None:
            self._index = None
            index.close()

    def to_dict(self) -> dict[str, Any]:
        """Return the settings that open this store again. The documents stay in its folder.

        Raises:
            SerializationError: The store lives in memory, or an encoder is an object.
        """
        if self.path is None:
            raise SerializationError(
                "A CinceDocumentStore in memory can't be saved with a pipeline, as its documents would be "
                "lost. Give it a `path`. `store.index.save(path)` copies what it has to one."
            )
        return default_to_dict(
            self,
            path=str(self.path),
            encoders=_names(self.encoders),
            device=self.device,
            create=False,
            **(self._named_model.parameters() if self._named_model else {}),
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Return the store that `to_dict` described.

        Args:
            data: What `to_dict` returned.
        """
        return default_from_dict(cls, data)

    def write_documents(
        self, documents: list[Document], policy: DuplicatePolicy = DuplicatePolicy.NONE
    ) -> int:
        """Encode and store documents, all or none, and return how many were written.

        Args:
            documents: Their `content` is searched. An `embedding` is kept, but is not searched.
            policy: What to do with an id that is taken. `NONE` means `FAIL`.

        Raises:
            DuplicateDocumentError: An id is stored or comes twice, and the policy is to fail.
            InputError: A document is malformed, or past one of the index's limits.
        """
        if policy not in _ON_DUPLICATE:
            raise InputError(f"`policy` must be a DuplicatePolicy, not {policy!r:.60}.")
        on_duplicate = _ON_DUPLICATE[policy]
        ids = [document.id for document in checked_documents(documents)]
        texts = [document.content or "" for document in documents]
        metadatas = [to_metadata(document) for document in documents]
        self._warn_of_embeddings(documents)
        try:
            return len(self.index.add(texts, ids, metadatas, on_duplicate=on_duplicate))
        except InputError as error:
            if on_duplicate == "fail" and (len(set(ids)) < len(ids) or self.index.get(ids)):
                raise DuplicateDocumentError(f"{error} Nothing was written, as the policy is FAIL.") from None
            raise

    def filter_documents(self, filters: Filter | None = None) -> list[Document]:
        """Return the documents that pass some filters, in the order in which they were last written.

        Args:
            filters: Conditions in Haystack's form. Without any, all documents pass.

        Raises:
            FilterError: The filters are malformed, or compare values that have no order.
        """
        return [to_document(record) for record in self.index.select(translate(self.index, filters))]

    def count_documents(self) -> int:
        """Return the number of documents."""
        return len(self.index)

    def count_documents_by_filter(self, filters: Filter) -> int:
        """Return the number of documents that pass some filters.

        Args:
            filters: As for `filter_documents`.
        """
        return self.index.count(translate(self.index, filters))

    def update_by_filter(self, filters: Filter, meta: dict[str, Any]) -> int:
        """Change the meta of the documents that pass some filters, and return how many there were.

        Args:
            filters: As for `filter_documents`, but not empty.
            meta: The keys to set. A document's other keys stay.
        """
        return self.index.update(filter=self._required(filters), metadata=checked_meta(meta))

    def delete_documents(self, document_ids: list[str]) -> None:
        """Delete documents by id.

        Args:
            document_ids: Unknown ones are passed over.
        """
        self.index.delete(document_ids)

    def delete_by_filter(self, filters: Filter) -> int:
        """Delete the documents that pass some filters, and return how many there were.

        Args:
            filters: As for `filter_documents`, but not empty.
        """
        return self.index.delete(filter=self._required(filters))

    def delete_all_documents(self) -> None:
        """Delete every document. The model stays."""
        self.index.delete(filter=EVERYTHING)

    close_async = in_thread(close)
    write_documents_async = in_thread(write_documents)
    filter_documents_async = in_thread(filter_documents)
    count_documents_async = in_thread(count_documents)
    count_documents_by_filter_async = in_thread(count_documents_by_filter)
    update_by_filter_async = in_thread(update_by_filter)
    delete_documents_async = in_thread(delete_documents)
    delete_by_filter_async = in_thread(delete_by_filter)
    delete_all_documents_async = in_thread(delete_all_documents)

    def _open(self, *, create: bool) -> Index:
        if not create and (self.path is None or not Index.exists(self.path)):
            raise StorageError(
                f"There is no index in {self.path}. Correct `path`, or set `create` to start an empty one."
            )
        model = self._named_model.load() if self._named_model else None
        return Index.open_or_create(self.path, self.encoders, model=model, device=self.device)

    def _required(self, filters: Filter) -> Filter:
        translated = translate(self.index, filters)
        if translated is None or not _has_comparison(filters):
            raise FilterError("Empty filters would change every document. Give at least one condition.")
        return translated

    def _warn_of_embeddings(self, documents: list[Document]) -> None:
        if not self._has_warned and any(one.embedding or one.sparse_embedding for one in documents):
            self._has_warned = True
            logger.warning(
                "CinceDocumentStore keeps these documents' embeddings, but searches by vectors that it makes "
                "itself. Leave the embedder out of the pipeline, unless something else needs them."
            )


def _has_comparison(filters: Filter) -> bool:
    return "field" in filters or any(_has_comparison(one) for one in filters["conditions"])


def _names(encoders: str | Sequence[Any] | None) -> str | list[str] | None:
    if encoders is None or isinstance(encoders, str):
        return encoders
    if isinstance(encoders, Sequence) and all(isinstance(one, str | os.PathLike) for one in encoders):
        return [os.fspath(encoder) for encoder in encoders]
    raise SerializationError("An encoder object can't be saved with a pipeline. Pass its name or folder.")
