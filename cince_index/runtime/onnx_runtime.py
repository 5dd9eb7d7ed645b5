"""Runs a converted transformer in ONNX Runtime, on the CPU."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from cince_index.arrays import Floats
from cince_index.parallel import usable_cores
from cince_index.runtime.windows import encode_windows
from cince_index.texts import Role

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
_LOG_ONLY_FATAL_ERRORS = 4


class OnnxRuntime:
    """Runs the `GRAPH` in a folder on one text at a time, with a single thread for each text.

    Dynamic int8 scales activations per call, so in a batch a text's vector would depend on its neighbours.
    A session without threads of its own also survives a fork, and lets a query overtake a bulk job.
    """

    def __init__(self, folder: Path, window: int, precision: str) -> None:
        self.name = f"onnx {precision}"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _LOG_ONLY_FATAL_ERRORS
        self._session = onnxruntime.InferenceSession(
            str(folder / GRAPH),
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # That kernel is 7 times slower than its two parts.
        )
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._window = window

    def encode(self, texts: list[str], role: Role, prompt: str) -> Floats:
        """Return (len(texts), width) unit vectors. The graph is the same for both roles."""
        encode_pieces = partial(self._encode_pieces, prompt=prompt)
        return encode_windows(texts, self._tokenizer, self._window, prompt, encode_pieces)

    def _encode_pieces(self, pieces: Iterable[str], prompt: str) -> Floats:
        texts = (prompt + piece for piece in pieces)
        first_two = list(islice(texts, 2))
        if len(first_two) == 1:  # A single query needn't pay for starting a thread.
            return self._encode_text(first_two[0])
        pool = ThreadPoolExecutor(usable_cores())
        try:
            vectors = list(pool.map(self._encode_text, chain(first_two, texts)))
        finally:
            pool.shutdown(cancel_futures=True)  # After an interrupt, don't wait for the remaining texts.
        return np.concatenate(vectors)

    def _encode_text(self, text: str) -> Floats:
        """Return the (1, width) vector of a text."""
        ids = self._tokenizer.encode(text).ids
        if len(ids) > self._window:
            del ids[self._window - 1 : -1]  # The last token is the model's end marker, so it stays.
        outputs = self._session.run(None, {"ids": np.array([ids], dtype=np.int64)})
        vector: Floats = outputs[0]
        return vector
