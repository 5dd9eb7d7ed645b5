"""Runs a sentence-transformers model in torch: on a GPU, or on the CPU if it can't be converted."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
from tokenizers import Tokenizer

from cince_index.arrays import Floats
from cince_index.errors import EncoderError
from cince_index.parallel import Lock
from cince_index.runtime.quiet import no_progress_bars
from cince_index.runtime.windows import encode_windows, without_truncation
from cince_index.texts import Role

# A forked child has none of its parent's OpenMP threads, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))

_CPU_BATCH_SIZE = 16
_GPU_BATCH_SIZE = 256
_UNLIMITED_WINDOW = 2**30  # This stands in for a limit that a model gives as None or as infinity.

_loading_lock = Lock()


def load_model(folder: Path, device: str, pooling: str) -> SentenceTransformer:
    """Load a model in float32 on the CPU or float16 on a GPU, whatever precision it was saved in.

    `pooling` is "cls" for the first token, or "own" for what the folder declares.
    """
    with _loading_lock, no_progress_bars():
        if pooling == "cls":
            body = Transformer(str(folder))
            head = Pooling(body.get_embedding_dimension(), pooling_mode="cls")
            model = SentenceTransformer(modules=[body, head], device=device)
        else:
            model = SentenceTransformer(str(folder), device=device, local_files_only=True)
    return model.float() if device == "cpu" else model.half()


def plain_tokenizer(model: SentenceTransformer) -> Tokenizer:
    """Return a copy of the model's tokenizer that neither truncates nor pads."""
    tokenizer = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if not isinstance(tokenizer, Tokenizer):
        raise EncoderError(
            f"A {type(tokenizer).__name__} can't cut long texts into windows; that takes a fast tokenizer. "
            "Wrap the model in an object with `encode_documents` and `encode_queries`."
        )
    return without_truncation(tokenizer)


class TorchRuntime:
    """Runs a model on the device where it already is, in batches of texts of similar length."""

    def __init__(self, model: SentenceTransformer) -> None:
        self._model = model
        self._tokenizer = plain_tokenizer(model)
        self._window = int(min(model.max_seq_length or _UNLIMITED_WINDOW, _UNLIMITED_WINDOW))
        self._batch_size = _CPU_BATCH_SIZE if model.device.type == "cpu" else _GPU_BATCH_SIZE
        self._lock = Lock()
        precision = str(next(model.parameters()).dtype).removeprefix("torch.")
        self.name = f"torch {precision} on {model.device}"

    def encode(self, texts: list[str], role: Role, prompt: str) -> Floats:
        """Return (len(texts), width) unit vectors."""
        encode_pieces = partial(self._encode_pieces, role=role, prompt=prompt)
        return encode_windows(texts, self._tokenizer, self._window, prompt, encode_pieces)

    def _encode_pieces(self, pieces: Iterable[str], role: Role, prompt: str) -> Floats:
        encode = self._model.encode_query if role == "query" else self._model.encode_document
        texts = list(pieces)
        shortest_first = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        vectors = []
        for start in range(0, len(texts), self._batch_size):
            batch = [texts[index] for index in shortest_first[start : start + self._batch_size]]
            with self._lock:  # The model isn't thread-safe. A query gets its turn between two batches.
                vectors.append(encode(batch, prompt=prompt, batch_size=len(batch), show_progress_bar=False))
        in_original_order: Floats = np.concatenate(vectors)[np.argsort(shortest_first)]
        return in_original_order
