"""Saves a model as safetensors arrays with one JSON manifest among them. docs/format.md describes it."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Self

import numpy as np
import safetensors.numpy

from cince_index.errors import StorageError
from cince_index.model import format_1
from cince_index.model.fusion import Fusion
from cince_index.model.identity import Arrays, Json, describe, digest, fit_arrays, restore_fusion
from cince_index.model.weights import Weights

FILE = "cince-model.safetensors"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class SavedModel:
    """Holds what is in a model's file. Reading it loads no encoder."""

    fingerprint: str
    encoders: Json  # An EncoderSet's record, which also says where to find each encoder.
    fusion: Fusion
    parent: str | None  # The fingerprint of the model that this one is a refit of.
    weights: Weights

    def to_bytes(self) -> bytes:
        arrays = fit_arrays(self.fusion)
        manifest = {
            "format": FORMAT_VERSION,
            "fingerprint": self.fingerprint,
            "identity": describe(self.encoders, self.fusion, self.parent),
            "encoders": self.encoders,
            "weights": asdict(self.weights),
        }
        manifest["checksum"] = digest(manifest, arrays)
        encoded = np.frombuffer(json.dumps(manifest).encode(), dtype=np.uint8)
        return safetensors.numpy.save({**arrays, "manifest": encoded})

    @classmethod
    def from_bytes(cls, data: bytes, place: str) -> Self:
        """Read any released format. `place` says where the bytes are from, for error messages."""
        try:
            arrays = safetensors.numpy.load(data)
            manifest = _verified(json.loads(arrays.pop("manifest").tobytes()), arrays, place)
            return cls(
                fingerprint=manifest["fingerprint"],
                encoders=manifest["encoders"],
                fusion=restore_fusion(manifest["identity"], arrays),
                parent=manifest["identity"]["parent"],
                weights=_known_weights(manifest["weights"], place),
            )
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise StorageError(
                f"The model in {place} is damaged ({error}). Restore it, or fit again."
            ) from error


def _verified(manifest: Json, arrays: Arrays, place: str) -> Json:
    if manifest["format"] > FORMAT_VERSION:
        raise StorageError(
            f"The model in {place} has format version {manifest['format']}, but this release reads "
            f"up to {FORMAT_VERSION}. Upgrade cince-index."
        )
    if manifest["format"] == 1:
        return format_1.upgraded(manifest, arrays)
    checksum = manifest.pop("checksum")
    if checksum != digest(manifest, arrays):
        raise ValueError("it doesn't match its checksum")
    return manifest


def _known_weights(saved: Json, place: str) -> Weights:
    unknown = saved.keys() - {field.name for field in fields(Weights)}
    if unknown:
        raise StorageError(
            f"The model in {place} has the search setting {min(unknown)!r}, which this release lacks. "
            "Upgrade cince-index."
        )
    return Weights(**saved)
