"""A transformer in ONNX Runtime, converted once into the user's cache."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock
from tokenizers import Tokenizer

from cince_index.arrays import Floats
from cince_index.files import cache_folder, files_digest, staged
from cince_index.parallel import usable_cores
from cince_index.progress import report
from cince_index.runtime.hub import source_digest
from cince_index.runtime.windows import encode_windows
from cince_index.texts import Role

GRAPH, TOKENIZER, VERDICT = "model.onnx", "tokenizer.json", "verdict.json"
_RECIPE = 1  # Raise this when convert.py changes, so that cached models are converted again.


class NotConverted(Exception):
    """The model has to run in torch. The message says why."""


class OnnxRuntime:
    """Runs one text a call, on one thread each.

    Dynamic int8 scales activations per call, so in a batch a text's vector would depend on its neighbours.
    A session without threads of its own also survives a fork, and lets a query pass a bulk job.
    """

    def __init__(self, folder: Path, window: int, precision: str) -> None:
        self.name = f"onnx {precision}"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(folder / GRAPH),
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # That kernel is 7 times slower than its two parts.
        )
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._window = window

    def encode(self, texts: list[str], role: Role, prompt: str) -> Floats:
        return encode_windows(texts, self._tokenizer, self._window, prompt, partial(self._run_all, prompt))

    def _run_all(self, prompt: str, pieces: Iterable[str]) -> Floats:
        prompted = (prompt + piece for piece in pieces)
        first = list(islice(prompted, 2))
        if len(first) == 1:
            return self._run(first[0])
        pool = ThreadPoolExecutor(usable_cores())
        try:
            return np.concatenate(list(pool.map(self._run, chain(first, prompted))))
        finally:
            pool.shutdown(cancel_futures=True)

    def _run(self, text: str) -> Floats:
        ids = self._tokenizer.encode(text).ids
        if len(ids) > self._window:
            del ids[self._window - 1 : -1]
        vector: Floats = self._session.run(None, {"ids": np.array([ids], dtype=np.int64)})[0]
        return vector


def converted(name: str, source: Path, digest: str, precision: str, pooling: str) -> OnnxRuntime:
    """The model in `source`, converted now unless this or another process did so before."""
    folder = cache_folder("onnx") / f"{digest}-{precision}-{pooling}-{_RECIPE}"
    try:
        if (verdict := _verdict(folder)) is None:
            if source_digest(source) != digest:  # Or the cache would hold one model under another's digest.
                raise NotConverted("its files have changed")
            report(f"Converting {name} (once)", 0)
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                verdict = _verdict(folder) or _convert(source, folder, precision, pooling)
    except (OSError, subprocess.CalledProcessError) as error:
        raise NotConverted(f"the conversion could not run: {error}") from error
    if "refusal" in verdict:
        raise NotConverted(verdict["refusal"])
    return OnnxRuntime(folder, int(verdict["window"]), precision)


def _verdict(folder: Path) -> dict[str, str] | None:
    """What the conversion found, or None if its files are missing or damaged."""
    try:
        verdict: dict[str, str] = json.loads((folder / VERDICT).read_bytes())
        whole = "refusal" in verdict or verdict["digest"] == files_digest(
            [folder / GRAPH, folder / TOKENIZER]
        )
    except (OSError, ValueError):
        return None
    return verdict if whole else None


def _convert(source: Path, folder: Path, precision: str, pooling: str) -> dict[str, str]:
    # A process of its own keeps torch's memory, warnings and OpenMP runtime out of this one.
    shutil.rmtree(folder, ignore_errors=True)
    with staged(folder) as draft:
        command = [sys.executable, "-P", "-m", "cince_index.runtime.convert", str(source), str(draft)]
        subprocess.run([*command, precision, pooling], check=True, capture_output=True)
    verdict: dict[str, str] = json.loads((folder / VERDICT).read_bytes())
    return verdict
