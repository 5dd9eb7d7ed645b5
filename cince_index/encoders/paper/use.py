"""Runs Google's Universal Sentence Encoder (Cer et al., 2018) in TensorFlow."""

import gzip
import re
import tarfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from cince_index.arrays import Floats
from cince_index.encoders.paper.download import (
    CHUNK_BYTES,
    HUB_FORMAT_QUERY,
    check_unchanged,
    download,
    load_from,
    resolve_location,
    visible_files,
)
from cince_index.encoders.paper.extras import require
from cince_index.encoders.paper.windows import split_into_windows
from cince_index.errors import EncoderError
from cince_index.files import files_digest

HUB = "https://tfhub.dev/google/"
DEFAULT_HANDLE = "universal-sentence-encoder/4"

_SHORT_HANDLE = re.compile(r"universal-sentence-encoder[\w-]*/\d+")
_WINDOW_CHARACTERS = 500  # That is about a hundred words. The transformer's memory is quadratic in this.
_BATCH_SIZE = 64


class UseEncoder:
    """Encodes texts with either variant of USE, from a SavedModel's folder or a TensorFlow Hub handle.

    A text longer than one window gets the mean of its windows' vectors, weighted by their lengths.
    """

    runtime = "tensorflow"

    def __init__(self, source: str | None = None) -> None:
        location = resolve_location(_full_handle(source), kind="use")
        require("tensorflow", extra="use")  # This comes first: tensorflow_hub prints when it is missing.
        require("tensorflow_hub", extra="use")
        self._model, self._width, digest = load_from(location, kind="use", fetch=_fetch, load=_load)
        self._source = None if source is None else location
        self.spec = "use" if source is None else f"use:{location}"
        self.identity = {"digest": digest}

    def encode_documents(self, texts: list[str]) -> Floats:
        """Return (len(texts), width) vectors. The official models are 512 wide."""
        windows = split_into_windows(texts, _WINDOW_CHARACTERS)
        windows.sort(key=lambda window: len(window.text))  # The transformer pads a batch to its longest text.
        vectors = np.zeros((len(texts), self._width), dtype=np.float32)
        for start in range(0, len(windows), _BATCH_SIZE):
            batch = windows[start : start + _BATCH_SIZE]
            batch_vectors = _embed(self._model, [window.text for window in batch])
            for window, vector in zip(batch, batch_vectors, strict=True):
                whole_text = texts[window.row]
                weight = len(window.text) / len(whole_text) if whole_text else 1
                vectors[window.row] += vector * weight
        return vectors

    def encode_queries(self, texts: list[str]) -> Floats:
        return self.encode_documents(texts)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy loads the model again from its source, and `__setstate__` checks that it is the same.
        return type(self), (self._source,), self.identity

    def __setstate__(self, identity: dict[str, str]) -> None:
        check_unchanged(self.spec, self.identity, identity)


def _full_handle(source: str | None) -> str:
    """Return the web address that a short handle stands for, and any other source as it is."""
    if source is None:
        return HUB + DEFAULT_HANDLE
    if _SHORT_HANDLE.fullmatch(source) and not Path(source).is_dir():
        return HUB + source
    return source


def _embed(model: Any, texts: list[str]) -> Floats:
    import tensorflow as tf

    return np.asarray(model(tf.constant(texts, dtype=tf.string)), dtype=np.float32)


def _load(folder: Path) -> tuple[Any, int, str]:
    """Return the model, the width of its vectors, and a digest of its files."""
    import tensorflow_hub

    graph = folder / "saved_model.pb"
    if not graph.is_file():
        raise EncoderError(f"{folder} has no saved_model.pb. Pass the folder of the unpacked model.")
    try:
        model = tensorflow_hub.load(str(folder))
        _, width = _embed(model, ["A first text."]).shape
    except Exception as error:  # TensorFlow's errors have no common base.
        raise EncoderError(
            f"{folder} is damaged, or is not a TensorFlow 2 model from texts to vectors ({error}). "
            f"Get a fresh copy of {DEFAULT_HANDLE} or universal-sentence-encoder-large/5."
        ) from error
    files = [graph, *visible_files(folder / "variables"), *visible_files(folder / "assets")]
    return model, width, files_digest(files)


def _fetch(handle: str, folder: Path) -> None:
    """Download by Hub's protocol. Its own client reports no progress to us and never mends its cache."""
    url = urlsplit(handle)
    query = f"{url.query}&{HUB_FORMAT_QUERY}" if url.query else HUB_FORMAT_QUERY
    archive = folder / ".archive"
    download(url._replace(query=query).geturl(), archive, has_checksum=True)
    _extract(archive, folder)
    archive.unlink()


def _extract(archive: Path, folder: Path) -> None:
    """Unpack a .tar.gz into `folder`, refusing links and entries that would land outside it."""
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:  # `extractall` can refuse such entries itself only from Python 3.11.4 on.
            is_plain = member.isfile() or member.isdir()
            is_inside = (folder / member.name).resolve().is_relative_to(folder.resolve())
            if not (is_plain and is_inside):
                raise tarfile.ExtractError(f"its entry {member.name!r} is a link or lies outside the model")
            tar.extract(member, folder, set_attrs=False)
        while stream.read(CHUNK_BYTES):  # gzip tests its checksum only at the very end.
            pass
