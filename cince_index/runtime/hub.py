"""The source files of a sentence-transformers model, found without importing torch."""

import io
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from cince_index.errors import EncoderError
from cince_index.files import files_digest
from cince_index.progress import report

_DOWNLOADS = ["*.json", "*.txt", "*.model", "*.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]
_WEIGHTED_MODULES = ("Transformer", "Dense", "StaticEmbedding")
_SETTINGS = ["modules.json", "config.json", "sentence_bert_config.json", "tokenizer_config.json"]

# Families that were trained with prompts which their configuration doesn't declare: query, document.
_UNDECLARED_PROMPTS = {
    r"(?<![a-z0-9])e5[-_](small|base|large)(?![-_]instruct)": ("query: ", "passage: "),
    r"(?<![a-z0-9])bge[-_](small|base|large)[-_]en": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}


def model_folder(name: str, revision: str | None = None) -> Path:
    """The snapshot of a Hugging Face model. One that is already cached costs no request."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from tqdm import tqdm

    fetch = partial(snapshot_download, name, revision=revision, ignore_patterns=_OTHER_RUNTIMES)
    with suppress(Exception):
        folder = Path(str(fetch(allow_patterns=_DOWNLOADS, local_files_only=True)))
        # Without a listing, the snapshot may be the part of the model that plain transformers fetched.
        if not _lacking_weights(folder) and (
            (folder / "modules.json").exists() or get_cached_repo_tree(name)
        ):
            return folder

    class Silent(tqdm):  # type: ignore[misc, type-arg, unused-ignore]
        def __init__(self, *args: object, **kwargs: object) -> None:
            super().__init__(*args, **{**kwargs, "file": io.StringIO()})

    report(f"Downloading {name}", 0)
    try:
        folder = Path(str(fetch(allow_patterns=_DOWNLOADS, tqdm_class=Silent)))
        if older := [str(PurePosixPath(path, "pytorch_model*.bin")) for path in _lacking_weights(folder)]:
            fetch(allow_patterns=older, tqdm_class=Silent)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise EncoderError(
            f"Can't get the model {name!r} from Hugging Face ({cause}). "
            "Check its name and your connection, or pass a folder that holds it."
        ) from error
    return folder


def source_digest(folder: Path) -> str:
    """A digest of the files that decide a model's vectors, whatever else lies in its folder."""
    modules = _modules(folder)
    if any(module["type"].endswith(("Router", "Asym")) for module in modules):
        raise EncoderError(
            f"The model in {folder} has a Router, whose files can't be checked on loading. "
            "In Python, pass it as a SentenceTransformer."
        )
    parts = sorted({folder, *(folder / module["path"] for module in modules)})
    if not any(_weights(part) for part in parts):
        raise EncoderError(f"{folder} holds no model weights. Pass a sentence-transformers model's folder.")
    files = []
    for part in parts:
        vocabulary = "tokenizer.json" if (part / "tokenizer.json").exists() else "vocab.txt"
        files += [part / name for name in [*_SETTINGS, vocabulary] if (part / name).exists()]
        files += _weights(part)
    return files_digest(files)


def folder_prompts(name: str, folder: Path) -> tuple[str, str]:
    """A model's query and document prompts. A copy under another name is known by its card's title."""
    declared = (_read_json(folder / "config_sentence_transformers.json") or {}).get("prompts") or {}
    card = folder / "README.md"
    title = re.search(r"^#+ .*", card.read_text("utf-8", "replace"), re.MULTILINE) if card.exists() else None
    return prompts(f"{Path(name).name} {title[0] if title else ''}", declared)


def prompts(name: str, declared: Mapping[str, str | None]) -> tuple[str, str]:
    query = declared.get("query") or ""
    document = declared.get("document") or declared.get("passage") or declared.get("corpus") or ""
    if not (query or document):
        for family, known in _UNDECLARED_PROMPTS.items():
            if re.search(family, name.lower()):
                return known
    return query, document


def _modules(folder: Path) -> list[dict[str, str]]:
    return _read_json(folder / "modules.json") or [{"path": "", "type": "Transformer"}]


def _lacking_weights(folder: Path) -> list[str]:
    weighted = (module for module in _modules(folder) if module["type"].endswith(_WEIGHTED_MODULES))
    return [module["path"] for module in weighted if not _weights(folder / module["path"])]


def _weights(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.exists() else None
    except ValueError as error:
        raise EncoderError(f"{path} is damaged ({error}). Get the model again.") from error
