"""Offers a CinceModel as a LlamaIndex embedding model."""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Self

from llama_index.core.base.embeddings.base import BaseEmbedding, Embedding
from llama_index.core.bridge.pydantic import Field, PrivateAttr
from llama_index.core.callbacks import CallbackManager

from cince_index import CinceModel, EncoderError, InputError, Weights, find_model
from llama_index_cince.component import PickledWhole, refuse_unknown

_LARGEST_BATCH = 2048  # LlamaIndex allows no more.
_BASE_OPTIONS = ["embed_batch_size", "callback_manager", "num_workers", "embeddings_cache", "rate_limiter"]


class CinceEmbedding(PickledWhole, BaseEmbedding):
    """Gives one vector for each text, for any vector store. An object's vectors never change.

    Args:
        model: A preset or edition as for `CinceModel.general`, a saved model's folder, or a `CinceModel`.
        device: As for `CinceModel.fit`. A model that is loaded already has its own.
        query_encoders: The names of the encoders to run on queries, or a preset's. By default all run.
        **options: Those of LlamaIndex's `BaseEmbedding`, such as `embed_batch_size` and `callback_manager`.

    Attributes:
        model_name: A name for these vectors. It holds the model's fingerprint.
        source: The edition or the absolute folder that loads the model, or None if it has neither.

    Raises:
        CinceError: The model can't be loaded or has no such query encoder, or an option is unknown.
    """

    source: str | None = Field(default=None, frozen=True)
    device: str | None = Field(default=None, frozen=True)
    query_encoders: list[str] | None = Field(default=None, frozen=True)
    weights: dict[str, Any] = Field(default_factory=dict, frozen=True)  # The fingerprint leaves them out.
    _model: CinceModel = PrivateAttr()

    def __init__(
        self,
        model: CinceModel | str | os.PathLike[str] = "default",
        *,
        device: str | None = None,
        query_encoders: Iterable[str] | None = None,
        **options: Any,
    ) -> None:
        refuse_unknown(options, _BASE_OPTIONS)
        loaded, source = _load(model, device)
        fields: dict[str, Any] = {
            "model_name": f"cince-{loaded.fingerprint}",
            "embed_batch_size": _LARGEST_BATCH,
            "source": source,
            "device": device,
            "query_encoders": None if query_encoders is None else loaded.encoders.select(query_encoders),
            "weights": asdict(loaded.weights),
        }
        super().__init__(**fields | options)
        self._model = loaded

    @classmethod
    def class_name(cls) -> str:
        """Return the name under which LlamaIndex serialises this class."""
        return "CinceEmbedding"

    @classmethod
    def from_dict(cls, data: dict[str, Any], **options: Any) -> Self:
        """Return an embedding model with the very same vectors as the one that `to_dict` described.

        Args:
            data: What `to_dict` gave.
            **options: Arguments of the constructor to replace, such as `model` if its folder has moved.

        Raises:
            InputError: The model was never saved, and `model` isn't given.
            EncoderError: The model is another one by now.
        """
        arguments = {"model": data["source"], **data, **options}
        name = arguments.pop("model_name")
        weights = arguments.pop("weights")
        del arguments["source"]
        arguments.pop("class_name", None)
        if arguments["model"] is None:
            raise InputError(
                f"The model {name} has no folder. Save it, and pass it or its folder as `model`."
            )
        embedding = cls(**arguments)
        if embedding.model_name != name:
            raise EncoderError(
                f"The vectors were made by {name}, but {arguments['model']} is {embedding.model_name}. "
                "Pass the first model as `model`, or embed the texts again."
            )
        restored = embedding.model_copy(update={"weights": weights})
        restored._model = embedding.model.with_weights(Weights(**weights))  # noqa: SLF001
        return restored

    @property
    def model(self) -> CinceModel:
        """Return the model that makes the vectors."""
        return self._model

    def _get_query_embedding(self, query: str) -> Embedding:
        vectors = self._model.encode_queries([query], query_encoders=self.query_encoders)
        vector: Embedding = vectors[0].tolist()
        return vector

    def _get_text_embedding(self, text: str) -> Embedding:
        return self._get_text_embeddings([text])[0]

    def _get_text_embeddings(self, texts: list[str]) -> list[Embedding]:
        # LlamaIndex embeds nodes before it gives them to a store, and ours needs each encoder's output.
        vectors: list[Embedding] = self._model.encode_documents(texts, keep=True).tolist()
        return vectors

    async def _aget_query_embedding(self, query: str) -> Embedding:
        return await asyncio.to_thread(self._get_query_embedding, query)

    async def _aget_text_embedding(self, text: str) -> Embedding:
        return await asyncio.to_thread(self._get_text_embedding, text)

    async def _aget_text_embeddings(self, texts: list[str]) -> list[Embedding]:
        return await asyncio.to_thread(self._get_text_embeddings, texts)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # Handlers stay in their process.
        fields = state["__dict__"] | {"callback_manager": CallbackManager()}
        return state | {"__dict__": fields}


def _load(model: object, device: str | None) -> tuple[CinceModel, str | None]:
    """Return the model, and the edition or folder that loads it again."""
    if isinstance(model, CinceModel):
        if device is not None:
            raise InputError(
                "This model is loaded already. Pass `device` to CinceModel.fit or CinceModel.load."
            )
        return model, model.preset
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"`model` must be a preset, a folder or a CinceModel, not a {type(model).__name__}.")
    return find_model(model, device=device)
