"""A sentence-transformers model by name or folder, on the best runtime for this machine."""

import platform
import shutil
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, Protocol

from cince_index.arrays import Floats
from cince_index.encoders.scripts import knows_only_latin
from cince_index.errors import EncoderError, InputError
from cince_index.files import PathLike
from cince_index.parallel import Lock
from cince_index.runtime import hub
from cince_index.texts import Role


class _Runtime(Protocol):
    name: str

    def encode(self, texts: list[str], role: Role, prompt: str) -> Floats: ...


# Loaded models, shared by every encoder in the process. Encoders hold none, so they can be pickled.
_runtimes: dict[tuple[object, ...], _Runtime] = {}
_loading = Lock()


class TransformerEncoder:
    """What a spec string such as "intfloat/e5-small-v2" stands for. Make one to set its options.

    With no `device`, documents go to a GPU if there is one, and queries stay on the CPU, which starts
    sooner. `runtime` is what runs it on the CPU: ONNX Runtime with "int8" or "float32" weights, or "torch".
    """

    def __init__(
        self,
        model: PathLike,
        *,
        device: str | None = None,
        runtime: Literal["int8", "float32", "torch"] = "int8",
        revision: str | None = None,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
    ) -> None:
        if runtime not in ("int8", "float32", "torch"):
            raise InputError(f"Unknown runtime {runtime!r}: pass 'int8', 'float32' or 'torch'.")
        self._device, self._cpu_runtime = device, runtime
        self._folder = Path(model).expanduser().absolute()
        self.identity: dict[str, str] = {}
        if self._folder.is_dir():
            self.spec = str(self._folder)
        elif not isinstance(model, str) or model.startswith((".", "~")) or Path(model).is_absolute():
            raise EncoderError(f"The encoder's folder {model} doesn't exist.")
        else:
            self.spec = model if "/" in model else f"sentence-transformers/{model}"
            self._folder = hub.model_folder(self.spec, revision)
            self.identity["revision"] = self._folder.name
        query, document = hub.folder_prompts(self.spec, self._folder)
        self.identity |= {
            "digest": hub.source_digest(self._folder),
            "query_prompt": query if query_prompt is None else query_prompt,
            "document_prompt": document if document_prompt is None else document_prompt,
        }
        # DiffCSE's published checkpoints don't declare their pooling, and the usual mean is wrong for them.
        if "diffcse" in Path(self.spec).name.lower() and not (self._folder / "modules.json").exists():
            self.identity["pooling"] = "cls"

    @property
    def runtime(self) -> str:
        documents, queries = self._runtime("document").name, self._runtime("query").name
        return documents if documents == queries else f"{documents}; queries: {queries}"

    @cached_property
    def reads_only_latin(self) -> bool:
        tokenizer = self._source() / "tokenizer.json"
        return tokenizer.exists() and knows_only_latin(tokenizer.read_bytes())

    def encode_documents(self, texts: list[str]) -> Floats:
        return self._runtime("document").encode(texts, "document", self.identity["document_prompt"])

    def encode_queries(self, texts: list[str]) -> Floats:
        return self._runtime("query").encode(texts, "query", self.identity["query_prompt"])

    def _source(self) -> Path:
        if not self._folder.is_dir():  # This encoder was pickled on another machine.
            if "revision" not in self.identity:
                raise EncoderError(f"The encoder's folder {self.spec} doesn't exist on this machine.")
            self._folder = hub.model_folder(self.spec, self.identity["revision"])
        return self._folder

    def _runtime(self, role: Role) -> _Runtime:
        return self._on(self._device or (_document_device() if role == "document" else "cpu"))

    def _on(self, device: str) -> _Runtime:
        key = self.identity["digest"], self.identity.get("pooling"), device, self._cpu_runtime
        if key not in _runtimes:
            with _loading:
                if key not in _runtimes:
                    _runtimes[key] = self._load(device)
        return _runtimes[key]

    def _load(self, device: str) -> _Runtime:
        from cince_index.runtime.onnx_runtime import NotConverted, converted

        pooling, why_torch = self.identity.get("pooling", "own"), ""
        if device == "cpu" and self._cpu_runtime != "torch":
            try:
                return converted(
                    self.spec, self._source(), self.identity["digest"], self._cpu_runtime, pooling
                )
            except NotConverted as refusal:
                why_torch = f" ({refusal})"
        if hub.source_digest(self._source()) != self.identity["digest"]:
            raise EncoderError(
                f"The files of the encoder {self.spec} have changed since it was chosen. "
                "Restore them, or fit again."
            )

        from cince_index.runtime.torch_runtime import TorchRuntime, load_model

        try:
            runtime = TorchRuntime(load_model(self._source(), device, pooling))
        except Exception as error:
            raise EncoderError(f"Can't load the encoder {self.spec!r} on {device!r}: {error}") from error
        runtime.name += why_torch
        return runtime


@cache
def _document_device() -> str:
    """Only torch knows whether it can use a GPU, but it is slow to import where there is surely none."""
    if not shutil.which("nvidia-smi") and (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return "cpu"
    from cince_index.runtime.torch_runtime import best_device

    return best_device()
