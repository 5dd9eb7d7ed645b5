"""One encoder, with its output checked and its identity on record."""

from functools import cached_property
from typing import Any

import numpy as np

from cince_index.arrays import Floats, unit
from cince_index.encoders.adapters import adapt
from cince_index.encoders.protocol import Encoder
from cince_index.encoders.specs import load_encoder
from cince_index.errors import CinceError, EncoderError
from cince_index.texts import Role

_PROBES = ["How long should bread dough rise?", "The committee postponed its vote on the 2019 budget."]
_MOST_PROBE_DISTANCE = 0.05  # A cosine of 0.9988: room for another processor's or service's rounding.


class CheckedEncoder:
    def __init__(
        self, source: object, *, device: str | None = None, like: dict[str, str] | None = None
    ) -> None:
        encoder: Any = (
            load_encoder(source, device=device, like=like) if isinstance(source, str) else adapt(source)
        )
        # Not isinstance(encoder, SpecEncoder): that would read `runtime`, which loads the model.
        has_spec = {"spec", "identity", "runtime"} <= set(dir(encoder))
        self.name: str = encoder.spec if has_spec else type(source).__name__
        self.identity: dict[str, str] | None = encoder.identity if has_spec else None
        self._encoder: Encoder = encoder
        self._width = 0

    @property
    def runtime(self) -> str:
        return str(getattr(self._encoder, "runtime", "the caller's object"))

    @property
    def reads_only_latin(self) -> bool:
        return bool(getattr(self._encoder, "reads_only_latin", False))

    @property
    def width(self) -> int:
        return self._width or self.encode(_PROBES[:1], "query").shape[1]

    def encode(self, texts: list[str], role: Role) -> Floats:
        """(len(texts), width) unit vectors."""
        if not texts:
            return np.empty((0, self.width), dtype=np.float32)
        encode = self._encoder.encode_queries if role == "query" else self._encoder.encode_documents
        try:
            rows: Any = encode(
                [text.encode("utf-8", "replace").decode() for text in texts]
            )  # No lone surrogates.
            widths = {len(row) for row in rows}
            vectors = np.asarray(rows, dtype=np.float32) if len(widths) == 1 else np.empty(0)
        except CinceError:
            raise
        except Exception as error:
            raise EncoderError(f"The encoder {self.name} failed: {type(error).__name__}: {error}") from error
        expected = len(texts), self._width or max(widths, default=0) or 1
        if vectors.shape != expected:
            found = " and ".join(map(str, widths))
            raise EncoderError(
                f"The encoder {self.name} returned {len(rows)} rows of width {found}; "
                f"expected {expected[0]} rows of {expected[1]} numbers."
            )
        if bad := int((~np.isfinite(vectors).all(axis=1)).sum()):
            raise EncoderError(
                f"The encoder {self.name} returned NaN or infinity in {bad} of {len(texts)} rows."
            )
        self._width = expected[1]
        return unit(vectors)

    @cached_property
    def record(self) -> dict[str, Any]:
        """What a saved model keeps. Of a caller's object, that is its vectors for the probes and no more."""
        known_by = {"identity": self.identity} if self.identity else {"probes": self._probe().tolist()}
        return {"name": self.name, "width": self.width, **known_by}

    def require(self, record: dict[str, Any]) -> None:
        """Refuse to stand in for the recorded encoder unless this is the same one."""
        if difference := self._difference(record):
            raise EncoderError(
                f"The encoder {self.name} is not the {record['name']} that this model was fitted with: "
                f"{difference}. Pass the same encoders in the same order, or fit again."
            )
        self._width = record["width"]
        # Probes vary a little from run to run, and a fingerprint must not.
        self.__dict__["record"] = record if "probes" in record else self.record

    def _difference(self, record: dict[str, Any]) -> str | None:
        if "identity" in record:
            if not self.identity:
                return "that one was given by name or folder"
            names = sorted((self.identity.keys() | record["identity"].keys()) - {"revision"})
            changed = [name for name in names if self.identity.get(name) != record["identity"].get(name)]
            return (
                f"they differ in {' and '.join(changed).replace('digest', 'their files')}"
                if changed
                else None
            )
        found, expected = self._probe(), np.array(record["probes"])
        if found.shape != expected.shape:
            return f"it is {found.shape[1]} wide, not {expected.shape[1]}"
        if np.linalg.norm(found - expected, axis=1).max() > _MOST_PROBE_DISTANCE:
            return "it gives other vectors for the same texts"
        return None

    def _probe(self) -> Floats:
        return np.concatenate([self.encode(_PROBES, "document"), self.encode(_PROBES[:1], "query")])
