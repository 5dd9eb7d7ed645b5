"""A model as bytes: safetensors arrays, and one JSON manifest among them. docs/format.md describes it."""

import json
from dataclasses import asdict, fields
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import xxhash

from cince_index.errors import StorageError
from cince_index.keywords.sketch import Sketch
from cince_index.model.combiner import Combiner
from cince_index.model.fusion import Fusion, Weights

FILE = "cince-model.safetensors"
FORMAT_VERSION = 1


class Saved(NamedTuple):
    encoders: dict[str, Any]  # An EncoderSet's record.
    fusion: Fusion
    parent: str | None  # The fingerprint of the model that this one is a refit of.

    def fingerprint(self) -> str:
        """Of all that decides the vectors. Where an encoder is found, and how it runs, play no part."""
        manifest, arrays = self._parts()
        manifest["encoders"] = {**self.encoders, "dense": list(map(_without_place, self.encoders["dense"]))}
        digest = xxhash.xxh3_128(json.dumps(manifest, sort_keys=True).encode())
        for name in sorted(arrays):
            digest.update(arrays[name].tobytes())
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        manifest, arrays = self._parts()
        text = json.dumps({**manifest, "format": FORMAT_VERSION, "fingerprint": self.fingerprint()})
        return safetensors.numpy.save({**arrays, "manifest": np.frombuffer(text.encode(), dtype=np.uint8)})

    @classmethod
    def from_bytes(cls, data: bytes, place: str) -> "Saved":
        try:
            arrays = safetensors.numpy.load(data)
            manifest = json.loads(arrays["manifest"].tobytes())
            if manifest["format"] > FORMAT_VERSION:
                raise StorageError(
                    f"The model in {place} has format version {manifest['format']}, but this release reads "
                    f"up to {FORMAT_VERSION}. Upgrade cince-index."
                )
            combiner, sketch = (_restore(kind, manifest, arrays) for kind in (Combiner, Sketch))
            weights = Weights(**{**manifest["weights"], "encoders": tuple(manifest["weights"]["encoders"])})
            saved = cls(
                manifest["encoders"], Fusion(manifest["dim"], combiner, sketch, weights), manifest["parent"]
            )
            if saved.fingerprint() != manifest["fingerprint"]:
                raise ValueError("it doesn't match its fingerprint")
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise StorageError(
                f"The model in {place} is damaged ({error}). Restore it, or fit again."
            ) from error
        return saved

    def _parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        fusion, arrays = self.fusion, dict[str, np.ndarray]()
        manifest = {"encoders": self.encoders, "dim": fusion.dim, "weights": asdict(fusion.weights)}
        for name, part in {"combiner": fusion.combiner, "sketch": fusion.sketch}.items():
            values = vars(part) if part else {}
            arrays |= {f"{name}.{key}": np.ascontiguousarray(v) for key, v in values.items() if np.ndim(v)}
            manifest[name] = {key: v for key, v in values.items() if not np.ndim(v)} if part else None
        return {**manifest, "parent": self.parent}, arrays


def _restore(kind: Any, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    name = {Combiner: "combiner", Sketch: "sketch"}[kind]
    if (numbers := manifest[name]) is None:
        return None
    return kind(
        **numbers, **{f.name: arrays[f"{name}.{f.name}"] for f in fields(kind) if f.name not in numbers}
    )


def _without_place(encoder: dict[str, Any]) -> object:
    return encoder.get("probes") or {
        key: value for key, value in encoder["identity"].items() if key != "revision"
    }
