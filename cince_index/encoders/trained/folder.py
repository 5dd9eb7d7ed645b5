"""The folder that the word + trigram and CoSal trainers write: a manifest, tokens as JSON, plain arrays."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cince_index.arrays import Floats
from cince_index.encoders.trained.cosal import CoSal
from cince_index.encoders.trained.word_trigram import WordTrigram
from cince_index.errors import EncoderError
from cince_index.files import PathLike, files_digest

MANIFEST = "cince_encoder.json"
_TOKENS, _ARRAYS = "tokens.json", "arrays.npz"
_FORMAT = 1
_KINDS: dict[str, type[WordTrigram | CoSal]] = {WordTrigram.KIND: WordTrigram, CoSal.KIND: CoSal}


@dataclass(frozen=True, eq=False)
class TrainedEncoder:
    """A trained folder as an encoder. Queries and documents are treated alike."""

    model: WordTrigram | CoSal
    spec: str
    identity: dict[str, str]
    runtime: str = "numpy"

    def encode_documents(self, texts: list[str]) -> Floats:
        return self.model.encode(texts)

    encode_queries = encode_documents


def save_trained(model: WordTrigram | CoSal, folder: Path) -> None:
    """Write the model into an empty folder."""
    tokens, arrays = model.to_saved()
    (folder / _TOKENS).write_text(json.dumps(tokens), encoding="ascii")
    np.savez(folder / _ARRAYS, **arrays)
    manifest = {"kind": model.KIND, "format": _FORMAT, "digest": _digest(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="ascii")


def load_trained(folder: PathLike) -> TrainedEncoder:
    folder = Path(folder).resolve()
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > _FORMAT or manifest["kind"] not in _KINDS:
            raise EncoderError(f"The encoder in {folder} was written by a newer cince-index. Upgrade it.")
        if manifest["digest"] != _digest(folder):
            raise ValueError("its files changed after training")
        with np.load(folder / _ARRAYS) as arrays:
            model = _KINDS[manifest["kind"]].from_saved(json.loads((folder / _TOKENS).read_bytes()), arrays)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EncoderError(
            f"The encoder in {folder} is missing or damaged ({error}). Restore it, or train it again."
        ) from error
    return TrainedEncoder(model, str(folder), {"kind": model.KIND, "digest": manifest["digest"]})


def load_cosal(folder: PathLike) -> CoSal:
    """Open a folder from the CoSal trainer, for salience, stop words, unembedding and summaries."""
    model = load_trained(folder).model
    if not isinstance(model, CoSal):
        raise EncoderError(f"{folder} holds a {model.KIND} encoder. Pass a folder from `cince train cosal`.")
    return model


def _digest(folder: Path) -> str:
    return files_digest([folder / _TOKENS, folder / _ARRAYS])
