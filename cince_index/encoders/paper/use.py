"""Google's Universal Sentence Encoder (Cer et al., 2018), run by TensorFlow."""

import gzip
import re
import tarfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from cince_index.arrays import Floats
from cince_index.encoders.paper.download import (
    check_unchanged,
    download,
    locate,
    obtain,
    require,
    visible_files,
)
from cince_index.errors import EncoderError
from cince_index.files import files_digest

HUB = "https://tfhub.dev/google/"
DEFAULT_HANDLE = "universal-sentence-encoder/4"

_SHORT_HANDLE = re.compile(r"universal-sentence-encoder[\w-]*/\d+")
# About a hundred words, cut at a space if there is one. The transformer's memory is quadratic in this.
_WINDOW = re.compile(r".{1,500}(?:\s|\Z)|.{500}", re.DOTALL)
_BATCH_WINDOWS = 64


class UseEncoder:
    """Either variant of USE, from a SavedModel's folder or a TensorFlow Hub handle.

    A text longer than one window gets the mean of its windows' vectors, weighted by their lengths.
    """

    runtime = "tensorflow"

    def __init__(self, source: str | None = None) -> None:
        handle = DEFAULT_HANDLE if source is None else source
        if _SHORT_HANDLE.fullmatch(handle) and (source is None or not Path(handle).is_dir()):
            handle = HUB + handle
        location = locate(handle, kind="use")
        require("tensorflow", extra="use")  # first, since tensorflow_hub prints when it is missing
        require("tensorflow_hub", extra="use")
        self._model, self._width, digest = obtain(location, kind="use", fetch=_fetch, load=_load)
        self._source = None if source is None else location
        self.spec = "use" if source is None else f"use:{location}"
        self.identity = {"digest": digest}

    def encode_documents(self, texts: list[str]) -> Floats:
        """(len(texts), 512) for the official models."""
        windows = [
            (row, window) for row, text in enumerate(texts) for window in _WINDOW.findall(text) or [""]
        ]
        windows.sort(key=lambda pair: len(pair[1]))  # the transformer pads a batch to its longest text
        vectors = np.zeros((len(texts), self._width), dtype=np.float32)
        for start in range(0, len(windows), _BATCH_WINDOWS):
            batch = windows[start : start + _BATCH_WINDOWS]
            embedded = _embed(self._model, [window for _, window in batch])
            for (row, window), vector in zip(batch, embedded, strict=True):
                vectors[row] += vector * (len(window) / len(texts[row]) if window else 1)
        return vectors

    def encode_queries(self, texts: list[str]) -> Floats:
        return self.encode_documents(texts)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source,), self.identity

    def __setstate__(self, identity: dict[str, str]) -> None:
        check_unchanged(self.spec, self.identity, identity)


def _embed(model: Any, texts: list[str]) -> Floats:
    import tensorflow as tf

    return np.asarray(model(tf.constant(texts, dtype=tf.string)), dtype=np.float32)


def _load(folder: Path) -> tuple[Any, int, str]:
    """The model, the width of its vectors, and a digest of its files."""
    import tensorflow_hub

    graph = folder / "saved_model.pb"
    if not graph.is_file():
        raise EncoderError(f"{folder} has no saved_model.pb. Pass the folder of the unpacked model.")
    try:
        model = tensorflow_hub.load(str(folder))
        _, width = _embed(model, ["A first text."]).shape
    except Exception as error:  # TensorFlow's errors have no common base
        raise EncoderError(
            f"{folder} is damaged, or is not a TensorFlow 2 model from texts to vectors ({error}). "
            f"Get a fresh copy of {DEFAULT_HANDLE} or universal-sentence-encoder-large/5."
        ) from error
    files = [graph, *visible_files(folder / "variables"), *visible_files(folder / "assets")]
    return model, width, files_digest(files)


def _fetch(handle: str, folder: Path) -> None:
    """Download by Hub's protocol. Its own client reports no progress to us and never mends its cache."""
    parts = urlsplit(handle)
    query = f"{parts.query}&tf-hub-format=compressed".lstrip("&")
    archive = folder / ".archive"
    download(parts._replace(query=query).geturl(), archive, has_checksum=True)
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:  # `extractall` can refuse these itself only from Python 3.11.4 on
            target = (folder / member.name).resolve()
            if not (member.isfile() or member.isdir()) or not target.is_relative_to(folder.resolve()):
                raise tarfile.ExtractError(f"its entry {member.name!r} is a link or lies outside the model")
            tar.extract(member, folder, set_attrs=False)
        while stream.read(1 << 20):  # gzip tests its checksum only at the very end
            pass
    archive.unlink()
