"""Wraps other libraries' objects so that they follow the `Encoder` protocol."""

import sys
from typing import Any

from numpy.typing import ArrayLike

from cince_index.encoders.protocol import Encoder
from cince_index.encoders.writing_systems import writing_systems_of
from cince_index.errors import InputError
from cince_index.runtime.prompts import basic_prompts
from cince_index.runtime.reading_options import ReadingOptions


def adapt(source: object) -> Encoder:
    """Return an encoder as it is, and wrap a SentenceTransformer or LangChain Embeddings as one."""
    if isinstance(source, Encoder):
        return source
    if _is_sentence_transformer(source):
        return _SentenceTransformerAdapter(source)
    if hasattr(source, "embed_documents") and hasattr(source, "embed_query"):
        return _LangChainAdapter(source)
    raise InputError(
        f"A {type(source).__name__} is no encoder. Pass a model's name or folder, a SentenceTransformer, "
        "LangChain Embeddings, or an object with `encode_documents` and `encode_queries`."
    )


def _is_sentence_transformer(source: object) -> bool:
    # The package is slow to import, and whoever holds a SentenceTransformer has imported it already.
    package = sys.modules.get("sentence_transformers")
    model_class = getattr(package, "SentenceTransformer", None)
    return model_class is not None and isinstance(source, model_class)


class _LangChainAdapter:
    takes_queries_singly = True

    def __init__(self, embeddings: Any) -> None:
        self._embeddings = embeddings

    def encode_documents(self, texts: list[str]) -> ArrayLike:
        vectors: list[list[float]] = self._embeddings.embed_documents(texts)
        return vectors

    def encode_queries(self, texts: list[str]) -> ArrayLike:
        return [self._embeddings.embed_query(text) for text in texts]


class _SentenceTransformerAdapter:
    """Runs the caller's model as it is and where it is, with its prompts, over the whole of long texts."""

    def __init__(self, model: Any) -> None:
        from cince_index.runtime.torch_runtime import TorchRuntime, tokenizer_json

        self._model = model
        self._runtime = TorchRuntime(model, ReadingOptions())
        self.runtime = self._runtime.name
        self.writing_systems = writing_systems_of(tokenizer_json(model))
        name = getattr(model.tokenizer, "name_or_path", "")
        self._query_prompt, self._document_prompt = basic_prompts(name, model.prompts)

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        # The runtime holds a lock, which can't be pickled, so a copy makes its own.
        return type(self), (self._model,)

    def encode_documents(self, texts: list[str]) -> ArrayLike:
        return self._runtime.encode(texts, "document", self._document_prompt)

    def encode_queries(self, texts: list[str]) -> ArrayLike:
        return self._runtime.encode(texts, "query", self._query_prompt)
