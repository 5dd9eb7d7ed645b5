"""Converts a model to ONNX once, and keeps the result in the user's cache.

Each conversion leaves a verdict in its folder: either the model's `window` and a `digest` of the converted
files, or the `refusal` that says why the model can't be converted.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock

from cince_index.files import cache_folder, files_digest, staged
from cince_index.progress import report
from cince_index.runtime.model_files import ModelFiles
from cince_index.runtime.onnx_runtime import GRAPH, TOKENIZER, OnnxRuntime

VERDICT = "verdict.json"
_CONVERTER_VERSION = 1  # Raise this when convert.py's output changes, so that models are converted again.

Verdict = dict[str, Any]


class ConversionError(Exception):
    """The model has to run in torch. The message says why."""


def load_converted(files: ModelFiles, precision: str) -> OnnxRuntime:
    """Return the model in ONNX Runtime, converting it unless this or another process did so before."""
    source = files.folder
    folder = cache_folder("onnx") / f"{files.digest}-{precision}-{files.pooling}-{_CONVERTER_VERSION}"
    try:
        verdict = read_verdict(folder)
        if verdict is None:
            if files.have_changed():  # The cache must never hold one model under another's digest.
                raise ConversionError("its files have changed")
            report(f"Converting {files.name} (once)", 0)
            verdict = _convert_once(source, folder, precision, files.pooling)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ConversionError(f"the conversion could not run: {error}") from error
    if "refusal" in verdict:
        raise ConversionError(verdict["refusal"])
    return OnnxRuntime(folder, int(verdict["window"]), precision)


def read_verdict(folder: Path) -> Verdict | None:
    """Return the verdict of the conversion in `folder`, or None if its files are missing or damaged."""
    try:
        verdict: Verdict = json.loads((folder / VERDICT).read_bytes())
        is_intact = "refusal" in verdict or verdict["digest"] == converted_digest(folder)
    except (OSError, ValueError):
        return None
    return verdict if is_intact else None


def converted_digest(folder: Path) -> str:
    """Return a digest of the graph and the tokenizer in `folder`."""
    return files_digest([folder / GRAPH, folder / TOKENIZER])


def _convert_once(source: Path, folder: Path, precision: str, pooling: str) -> Verdict:
    """Convert the model into `folder`, unless another process does so first."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        verdict = read_verdict(folder)
        if verdict is not None:
            return verdict
        shutil.rmtree(folder, ignore_errors=True)
        with staged(folder) as draft:
            # A process of its own keeps torch's memory, warnings and OpenMP runtime out of this one.
            converter = [sys.executable, "-P", "-m", "cince_index.runtime.convert"]
            arguments = [str(source), str(draft), precision, pooling]
            subprocess.run([*converter, *arguments], check=True, capture_output=True)
        new_verdict: Verdict = json.loads((folder / VERDICT).read_bytes())
        return new_verdict
