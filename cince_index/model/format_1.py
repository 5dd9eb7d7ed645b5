"""Upgrades a manifest of model format 1, whose fingerprint covered the search settings too."""

from cince_index.model.identity import Arrays, Json, describe, digest, restore_fusion


def upgraded(manifest: Json, arrays: Arrays) -> Json:
    """Return the manifest as format 2 has it. It keeps its fingerprint, which users name tables by."""
    identity = describe(manifest["encoders"], restore_fusion(manifest, arrays), manifest["parent"])
    if digest(identity | {"weights": manifest["weights"]}, arrays) != manifest["fingerprint"]:
        raise ValueError("it doesn't match its fingerprint")
    return manifest | {"identity": identity}
