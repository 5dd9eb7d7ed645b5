"""Wraps one encoder, to check its output and to recognise it again when a saved model is loaded."""

from typing import Any, Self

import numpy as np

from cince_index.arrays import Floats, unit
from cince_index.encoders.adapters import adapt
from cince_index.encoders.protocol import Encoder
from cince_index.encoders.specs import load_encoder
from cince_index.encoders.writing_systems import WritingSystems
from cince_index.errors import CinceError, EncoderError
from cince_index.texts import Role

# A caller's object is recognised by its vectors for these texts. Saved models hold those vectors.
_PROBES = ["How long should bread dough rise?", "The committee postponed its vote on the 2019 budget."]
_MAX_PROBE_DISTANCE = 0.12  # That is a cosine of 0.993. A service's vectors can vary from call to call.


class CheckedEncoder:
    """Gives unit vectors of one width from a spec or from any kind of encoder object.

    Attributes:
        name: The encoder's spec, or the class name of a caller's object.
        identity: All that decides the vectors, or None for a caller's object, which doesn't tell.
    """

    def __init__(self, source: object, *, device: str | None = None) -> None:
        encoder: Any = load_encoder(source, device=device) if isinstance(source, str) else adapt(source)
        has_spec = _is_spec_encoder(encoder)
        self.name: str = encoder.spec if has_spec else type(source).__name__
        self.identity: dict[str, str] | None = encoder.identity if has_spec else None
        self._encoder: Encoder = encoder
        self._width: int | None = None
        self._record: dict[str, Any] | None = None

    @classmethod
    def restore(cls, record: dict[str, Any], device: str | None = None) -> Self:
        """Load the encoder that a `record` with an identity names, and check that it hasn't changed."""
        encoder = cls(load_encoder(record["name"], device=device, saved_identity=record["identity"]))
        encoder.stand_in_for(record)
        return encoder

    @property
    def runtime(self) -> str:
        return str(getattr(self._encoder, "runtime", "the caller's object"))

    @property
    def takes_queries_singly(self) -> bool:
        return bool(getattr(self._encoder, "takes_queries_singly", False))

    @property
    def writing_systems(self) -> WritingSystems:
        encoder: Any = self._encoder
        # `getattr` with a default would hide an AttributeError from within the encoder's own property.
        known: WritingSystems = (
            encoder.writing_systems if "writing_systems" in dir(encoder) else WritingSystems.ANY
        )
        return known

    @property
    def width(self) -> int:
        """Return the width of the vectors, encoding one text if it isn't known yet."""
        return self._width or self.encode(_PROBES[:1], "query").shape[1]

    @property
    def record(self) -> dict[str, Any]:
        """Return what a saved model keeps: the name, the width, and the identity or else probe vectors."""
        if self._record is None:
            evidence = {"identity": self.identity} if self.identity else {"probes": self._probe().tolist()}
            self._record = {"name": self.name, "width": self.width, **evidence}
        return self._record

    def encode(self, texts: list[str], role: Role) -> Floats:
        """Return (len(texts), width) unit vectors, or raise EncoderError if the encoder misbehaves."""
        if not texts:
            return np.empty((0, self.width), dtype=np.float32)
        try:
            vectors = self._to_array(self._call_encoder(texts, role), len(texts))
        except CinceError:
            raise
        except Exception as error:
            raise EncoderError(f"The encoder {self.name} failed: {type(error).__name__}: {error}") from error

        bad_rows = np.count_nonzero(~np.isfinite(vectors).all(axis=1))
        if bad_rows:
            raise EncoderError(
                f"The encoder {self.name} returned NaN or infinity in {bad_rows} of {len(texts)} rows."
            )
        self._width = vectors.shape[1]
        return unit(vectors)

    def stand_in_for(self, record: dict[str, Any]) -> None:
        """Take the place of a recorded encoder, or raise EncoderError if this is not the same one."""
        if "identity" in record:
            difference = self._identity_difference(record["identity"])
        else:
            difference = self._probe_difference(record["probes"])
        if difference:
            raise EncoderError(
                f"The encoder {self.name} is not the {record['name']} that this model was fitted with: "
                f"{difference}. Pass the same encoders in the same order, or fit again."
            )
        self._width = record["width"]
        if "probes" in record:
            self._record = record  # Probe vectors vary a little from run to run, and a fingerprint must not.

    def _call_encoder(self, texts: list[str], role: Role) -> Any:
        # Tokenizers and web services refuse lone surrogates, so those become question marks.
        valid_texts = [text.encode("utf-8", "replace").decode() for text in texts]
        if role == "query":
            return self._encoder.encode_queries(valid_texts)
        return self._encoder.encode_documents(valid_texts)

    def _to_array(self, rows: Any, text_count: int) -> Floats:
        """Return the encoder's output as a (text_count, width) array, refusing any other shape."""
        row_widths = {len(row) for row in rows}
        expected_width = self._width or max([1, *row_widths])
        if len(row_widths) == 1:
            vectors = np.asarray(rows, dtype=np.float32)
            if vectors.shape == (text_count, expected_width):
                return vectors
        listed_widths = " and ".join(map(str, row_widths))
        raise EncoderError(
            f"The encoder {self.name} returned {len(rows)} rows of width {listed_widths}; "
            f"expected {text_count} rows of {expected_width} numbers."
        )

    def _identity_difference(self, saved: dict[str, str]) -> str | None:
        """Say how this encoder's identity differs from a saved one, or return None if it doesn't."""
        if not self.identity:
            return "that one was given by name or folder"
        # Two revisions with the same files give the same vectors.
        keys = (self.identity.keys() | saved.keys()) - {"revision"}
        changed = [key for key in sorted(keys) if self.identity.get(key) != saved.get(key)]
        if not changed:
            return None
        return "they differ in " + " and ".join(changed).replace("digest", "their files")

    def _probe_difference(self, saved: list[list[float]]) -> str | None:
        """Say how this encoder's probe vectors differ from saved ones, or return None if they don't."""
        actual = self._probe()
        expected = np.array(saved)
        if actual.shape != expected.shape:
            return f"it is {actual.shape[1]} wide, not {expected.shape[1]}"
        if np.linalg.norm(actual - expected, axis=1).max() > _MAX_PROBE_DISTANCE:
            return "it gives other vectors for the same texts"
        return None

    def _probe(self) -> Floats:
        """Return the (3, width) vectors of both probe texts as documents, and of the first as a query."""
        return np.concatenate([self.encode(_PROBES, "document"), self.encode(_PROBES[:1], "query")])


def _is_spec_encoder(encoder: object) -> bool:
    # `isinstance(encoder, SpecEncoder)` would read `runtime`, which loads the model.
    return {"spec", "identity", "runtime"} <= set(dir(encoder))
