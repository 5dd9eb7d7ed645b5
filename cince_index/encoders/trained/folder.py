"""Reads and writes the folder of a word + trigram or CoSal encoder: a manifest, tokens, and plain arrays."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cince_index.arrays import Floats
from cince_index.encoders.trained import MANIFEST
from cince_index.encoders.trained.cosal import CoSal
from cince_index.encoders.trained.word_trigram import WordTrigram
from cince_index.errors import EncoderError
from cince_index.files import PathLike, files_digest

_TOKENS = "tokens.json"
_ARRAYS = "arrays.npz"
_FORMAT_VERSION = 1
_MODEL_CLASSES: dict[str, type[WordTrigram | CoSal]] = {WordTrigram.KIND: WordTrigram, CoSal.KIND: CoSal}


@dataclass(frozen=True, eq=False)
class TrainedEncoder:
    """Makes a trained model a `SpecEncoder`. Queries and documents are treated alike."""

    model: WordTrigram | CoSal
    spec: str
    identity: dict[str, str]
    runtime: str = "numpy"

    def encode_documents(self, texts: list[str]) -> Floats:
        return self.model.encode(texts)

    def encode_queries(self, texts: list[str]) -> Floats:
        return self.model.encode(texts)


def save_trained(model: WordTrigram | CoSal, folder: Path) -> None:
    """Write the model into an empty folder."""
    tokens, arrays = model.to_saved()
    (folder / _TOKENS).write_text(json.dumps(tokens), encoding="ascii")
    np.savez(folder / _ARRAYS, **arrays)
    manifest = {"kind": model.KIND, "format": _FORMAT_VERSION, "digest": _digest(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="ascii")


def load_trained(folder: PathLike) -> TrainedEncoder:
    """Return the encoder in a folder, or raise EncoderError if it is missing, damaged or too new."""
    folder = Path(folder).resolve()
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > _FORMAT_VERSION or manifest["kind"] not in _MODEL_CLASSES:
            raise EncoderError(f"The encoder in {folder} was written by a newer cince-index. Upgrade it.")
        if manifest["digest"] != _digest(folder):
            raise ValueError("its files changed after training")
        tokens = json.loads((folder / _TOKENS).read_bytes())
        with np.load(folder / _ARRAYS) as arrays:
            model = _MODEL_CLASSES[manifest["kind"]].from_saved(tokens, arrays)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EncoderError(
            f"The encoder in {folder} is missing or damaged ({error}). Restore it, or train it again."
        ) from error
    return TrainedEncoder(
        model, spec=str(folder), identity={"kind": model.KIND, "digest": manifest["digest"]}
    )


def load_cosal(folder: PathLike) -> CoSal:
    """Open a CoSal encoder for its other uses: salience, stop words, unembedding and summaries.

    Args:
        folder: A folder that `train_cosal` or `cince train cosal` wrote.

    Returns:
        The trained model.

    Raises:
        EncoderError: If the folder is missing or damaged, is from a newer release, or holds another kind of
            encoder.
    """
    model = load_trained(folder).model
    if not isinstance(model, CoSal):
        raise EncoderError(f"{folder} holds a {model.KIND} encoder. Pass a folder from `cince train cosal`.")
    return model


def _digest(folder: Path) -> str:
    return files_digest([folder / _TOKENS, folder / _ARRAYS])
