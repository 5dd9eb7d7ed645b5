"""A sentence-transformers model in torch: on a GPU, or on the CPU if it can't be converted."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
from tokenizers import Tokenizer
from transformers.utils import logging as transformers_logging

from cince_index.arrays import Floats
from cince_index.errors import EncoderError
from cince_index.parallel import Lock
from cince_index.runtime.windows import encode_windows
from cince_index.texts import Role

# A forked child has none of its parent's OpenMP threads, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))

_loading = Lock()


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def load_model(folder: Path, device: str, pooling: str) -> SentenceTransformer:
    """`pooling` is "cls", or "own" for what the folder declares."""
    with _loading:
        showed_bars = transformers_logging.is_progress_bar_enabled()
        transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call, unused-ignore]
        try:
            if pooling == "cls":
                body = Transformer(str(folder))
                head = Pooling(body.get_embedding_dimension(), pooling_mode="cls")
                model = SentenceTransformer(modules=[body, head], device=device)
            else:
                model = SentenceTransformer(str(folder), device=device, local_files_only=True)
        finally:
            if showed_bars:
                transformers_logging.enable_progress_bar()
    return model.float() if device == "cpu" else model.half()  # Whatever precision it was saved in.


def plain_tokenizer(model: SentenceTransformer) -> Tokenizer:
    """A copy of the model's tokenizer that neither truncates nor pads."""
    own = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if not isinstance(own, Tokenizer):
        raise EncoderError(
            f"A {type(own).__name__} can't cut long texts into windows; that takes a fast tokenizer. "
            "Wrap the model in an object with `encode_documents` and `encode_queries`."
        )
    tokenizer = Tokenizer.from_str(own.to_str())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


class TorchRuntime:
    def __init__(self, model: SentenceTransformer) -> None:
        self._model = model
        self._tokenizer = plain_tokenizer(model)
        self._window = int(min(model.max_seq_length or 1 << 30, 1 << 30))
        self._batch = 16 if model.device.type == "cpu" else 256
        self._lock = Lock()
        self.name = f"torch {str(next(model.parameters()).dtype).removeprefix('torch.')} on {model.device}"

    def encode(self, texts: list[str], role: Role, prompt: str) -> Floats:
        encode = partial(self._encode_pieces, role=role, prompt=prompt)
        return encode_windows(texts, self._tokenizer, self._window, prompt, encode)

    def _encode_pieces(self, pieces: Iterable[str], role: Role, prompt: str) -> Floats:
        encode = self._model.encode_query if role == "query" else self._model.encode_document
        by_length = sorted(enumerate(pieces), key=lambda numbered: len(numbered[1]))
        vectors = []
        for start in range(0, len(by_length), self._batch):
            batch = [piece for _, piece in by_length[start : start + self._batch]]
            with self._lock:  # The model isn't thread-safe. A query gets its turn between two batches.
                vectors.append(encode(batch, prompt=prompt, batch_size=len(batch), show_progress_bar=False))
        in_order: Floats = np.concatenate(vectors)[np.argsort([number for number, _ in by_length])]
        return in_order
