"""Packs an encoder for a worker process that may share no disk with this one."""

import io
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cince_index.encoders.checked import CheckedEncoder
from cince_index.encoders.specs import Spec

PackedEncoder = Callable[[], CheckedEncoder]


def pack_encoder(encoder: CheckedEncoder) -> PackedEncoder:
    """Return a function that can be pickled, and that gives this encoder on any machine."""
    # A caller's object travels as it is. So does a Hugging Face model, which can download its revision again.
    if not encoder.identity or "revision" in encoder.identity:
        return partial(_unchanged, encoder)
    folder = Spec.parse(encoder.name).folder
    if folder is None:  # USE or LASER from the web downloads its own files.
        return partial(CheckedEncoder.restore, encoder.record)
    return partial(_restore_from_archive, encoder.record, _archive(folder), folder.name)


def _unchanged(encoder: CheckedEncoder) -> CheckedEncoder:
    return encoder


def _archive(folder: Path) -> bytes:
    """Return a tar archive of a folder, with each symbolic link replaced by what it points to."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", dereference=True) as archive:
        archive.add(folder, folder.name)
    return buffer.getvalue()


def _restore_from_archive(record: dict[str, Any], archive_bytes: bytes, folder_name: str) -> CheckedEncoder:
    """Load an encoder from a temporary copy of its folder, and check it against its record."""
    with TemporaryDirectory(prefix="cince-") as scratch:
        with tarfile.open(fileobj=io.BytesIO(archive_bytes)) as archive:
            archive.extractall(scratch, filter="data")
        spec = Spec.parse(record["name"]).moved_to(str(Path(scratch, folder_name)))
        encoder = CheckedEncoder.restore({**record, "name": spec})
        # The weights and the vocabulary are read on first use, and the copy is about to be deleted.
        encoder.encode(["text"], "document")
        _ = encoder.reads_only_latin
    return encoder
