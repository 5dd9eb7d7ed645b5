"""Other libraries' objects as encoders."""

import sys
from typing import Any

from numpy.typing import ArrayLike

from cince_index.encoders.protocol import Encoder
from cince_index.encoders.scripts import knows_only_latin
from cince_index.errors import InputError
from cince_index.runtime import hub


def adapt(source: object) -> Encoder:
    if isinstance(source, Encoder):
        return source
    # Whoever holds a SentenceTransformer has imported its package already.
    if isinstance(source, getattr(sys.modules.get("sentence_transformers"), "SentenceTransformer", ())):
        return _SentenceTransformerAdapter(source)
    if hasattr(source, "embed_documents") and hasattr(source, "embed_query"):
        return _LangChainAdapter(source)
    raise InputError(
        f"A {type(source).__name__} is no encoder. Pass a model's name or folder, a SentenceTransformer, "
        "LangChain Embeddings, or an object with `encode_documents` and `encode_queries`."
    )


class _LangChainAdapter:
    def __init__(self, embeddings: Any) -> None:
        self._embeddings = embeddings

    def encode_documents(self, texts: list[str]) -> ArrayLike:
        return self._embeddings.embed_documents(texts)  # type: ignore[no-any-return]

    def encode_queries(self, texts: list[str]) -> ArrayLike:
        return [self._embeddings.embed_query(text) for text in texts]


class _SentenceTransformerAdapter:
    """Runs the caller's model as it is and where it is, with its prompts, over the whole of long texts."""

    def __init__(self, model: Any) -> None:
        from cince_index.runtime.torch_runtime import TorchRuntime, plain_tokenizer

        self._model, self._runtime = model, TorchRuntime(model)
        self.runtime = self._runtime.name
        self.reads_only_latin = knows_only_latin(plain_tokenizer(model).to_str())
        name = getattr(model.tokenizer, "name_or_path", "")
        self._query_prompt, self._document_prompt = hub.prompts(name, model.prompts)

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return type(self), (self._model,)

    def encode_documents(self, texts: list[str]) -> ArrayLike:
        return self._runtime.encode(texts, "document", self._document_prompt)

    def encode_queries(self, texts: list[str]) -> ArrayLike:
        return self._runtime.encode(texts, "query", self._query_prompt)
