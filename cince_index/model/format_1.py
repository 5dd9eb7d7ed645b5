"""Upgrades a manifest of model format 1, whose fingerprint also covered the weights."""

from cince_index.model.identity import Arrays, Json, digest, encoder_identity

_FINGERPRINTED = ["dim", "weights", "combiner", "sketch", "parent"]


def upgraded(manifest: Json, arrays: Arrays) -> Json:
    """Return the manifest as format 2 has it. It keeps its fingerprint, which users name tables by."""
    if _fingerprint(manifest, arrays) != manifest["fingerprint"]:
        raise ValueError("it doesn't match its fingerprint")
    return {
        "fingerprint": manifest["fingerprint"],
        "identity": {name: manifest[name] for name in ("dim", "sketch", "parent")},
        "encoders": manifest["encoders"],
        "weights": manifest["weights"],
    }


def passthrough_fingerprint(encoders: Json, dim: int) -> str:
    """Name a pass-through model as format 1 did, because programs make one anew and don't load it."""
    weights = {"encoders": [1.0], "sketch": 0.09, "keywords": 0.9, "feedback": 0.8}
    manifest = {"encoders": encoders, "dim": dim, "weights": weights}
    return _fingerprint(manifest | {"combiner": None, "sketch": None, "parent": None}, {})


def _fingerprint(manifest: Json, arrays: Arrays) -> str:
    encoders = manifest["encoders"] | {"dense": list(map(encoder_identity, manifest["encoders"]["dense"]))}
    return digest({"encoders": encoders} | {name: manifest[name] for name in _FINGERPRINTED}, arrays)
