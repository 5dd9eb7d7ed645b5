"""Holds what the embedders share: their model, their settings, and the text that stands for a document."""

from typing import Any, Self

from haystack import Document, default_from_dict, default_to_dict

from cince_index import InputError
from haystack_integrations.common.cince.documents import checked_documents
from haystack_integrations.common.cince.models import NamedModel, PathLike


class Embedder:
    def __init__(
        self, model: PathLike = "default", *, fingerprint: str | None = None, device: str | None = None
    ) -> None:
        self.device = device
        self._model = NamedModel(model, fingerprint, device)

    def warm_up(self) -> None:
        """Load the model, unless it is loaded already. The first `run` does this too."""
        self._model.load()

    def to_dict(self) -> dict[str, Any]:
        """Return the settings, with the model's edition or folder and its fingerprint. It loads the model."""
        return default_to_dict(self, **self._model.parameters(), device=self.device, **self._settings())

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """Return the embedder that `to_dict` described.

        Args:
            data: What `to_dict` returned.
        """
        return default_from_dict(cls, data)

    def _settings(self) -> dict[str, Any]:
        return {}


class DocumentEmbedder(Embedder):
    def __init__(
        self,
        model: PathLike = "default",
        *,
        fingerprint: str | None = None,
        device: str | None = None,
        meta_fields_to_embed: list[str] | None = None,
        embedding_separator: str = "\n",
    ) -> None:
        if isinstance(meta_fields_to_embed, str):
            raise InputError(f"`meta_fields_to_embed` takes a list, such as [{meta_fields_to_embed!r}].")
        super().__init__(model, fingerprint=fingerprint, device=device)
        self.meta_fields_to_embed = list(meta_fields_to_embed or [])
        self.embedding_separator = embedding_separator

    def _settings(self) -> dict[str, Any]:
        return {
            "meta_fields_to_embed": self.meta_fields_to_embed,
            "embedding_separator": self.embedding_separator,
        }

    def _texts(self, documents: list[Document]) -> list[str]:
        return [self._text(document) for document in checked_documents(documents)]

    def _text(self, document: Document) -> str:
        values = [document.meta.get(key) for key in self.meta_fields_to_embed]
        parts = [str(value) for value in values if value is not None]
        return self.embedding_separator.join([*parts, document.content or ""])
