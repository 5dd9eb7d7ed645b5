"""Chooses the runtime for a model, loads it once, and shares it within the process.

ONNX Runtime and torch are slow to import, so each is imported only when a model needs it.
"""

import platform
import shutil
from functools import cache
from typing import Literal, Protocol

from cince_index.arrays import Floats
from cince_index.errors import EncoderError
from cince_index.parallel import Lock
from cince_index.runtime.model_files import ModelFiles
from cince_index.texts import Role

# What runs a model on the CPU: ONNX Runtime with weights of that precision, or torch.
CpuRuntime = Literal["int8", "float32", "torch"]


class Runtime(Protocol):
    """Runs a loaded model. It is thread-safe, and `name` describes it to users, as in "onnx int8"."""

    name: str

    def encode(self, texts: list[str], role: Role, prompt: str) -> Floats:
        """Return (len(texts), width) unit vectors, with `prompt` put before each text."""


# Loaded models live here and not in the objects that use them, so that those can be pickled.
_runtimes: dict[tuple[str, str, str, str], Runtime] = {}
_loading_lock = Lock()


def shared_runtime(files: ModelFiles, device: str, cpu_runtime: CpuRuntime) -> Runtime:
    """Return the process's one runtime for these files and settings, loading it on first use."""
    key = (files.digest, files.pooling, device, cpu_runtime)
    if key not in _runtimes:
        with _loading_lock:
            if key not in _runtimes:  # Another thread may have loaded it while this one waited.
                _runtimes[key] = _load(files, device, cpu_runtime)
    return _runtimes[key]


@cache
def fastest_device() -> str:
    """Return "cuda" or "mps" if torch can use such a GPU, and "cpu" otherwise."""
    is_apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if not shutil.which("nvidia-smi") and not is_apple_silicon:
        return "cpu"  # There is surely no GPU, so don't import torch to ask.

    import torch

    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    return "cpu"


def _load(files: ModelFiles, device: str, cpu_runtime: CpuRuntime) -> Runtime:
    """Load the model in ONNX Runtime where that is wanted and possible, and in torch otherwise."""
    if device != "cpu" or cpu_runtime == "torch":
        return _load_in_torch(files, device)

    from cince_index.runtime.onnx_cache import ConversionError, load_converted

    try:
        return load_converted(files, precision=cpu_runtime)
    except ConversionError as error:
        reason = str(error)
    runtime = _load_in_torch(files, device)
    runtime.name += f" ({reason})"
    return runtime


def _load_in_torch(files: ModelFiles, device: str) -> Runtime:
    if files.have_changed():
        raise EncoderError(
            f"The files of the encoder {files.name} have changed since it was chosen. "
            "Restore them, or fit again."
        )

    from cince_index.runtime.torch_runtime import TorchRuntime, load_model

    try:
        return TorchRuntime(load_model(files.folder, device, files.pooling))
    except Exception as error:
        raise EncoderError(f"Can't load the encoder {files.name!r} on {device!r}: {error}") from error
