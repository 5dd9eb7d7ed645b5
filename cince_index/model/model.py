"""CinceModel: encoders, and a fit of how to fuse them."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, angular_similarity
from cince_index.encoders.encoder_set import Encoded, EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import InputError, StorageError
from cince_index.files import PathLike, staged
from cince_index.model import general
from cince_index.model.fusion import Fusion, Weights, divide_width
from cince_index.model.manifest import FILE, Saved
from cince_index.progress import report
from cince_index.texts import Role, checked_texts, fit_sample, query_like_spans

_TEXTS_PER_STEP = 4096


class CinceModel:
    """Turns texts into one unit vector each. It never changes: other vectors mean another model."""

    def __init__(self, encoders: EncoderSet, fusion: Fusion, parent: str | None = None) -> None:
        """Use `fit`, `load`, `general` or `passthrough`."""
        self.encoders, self.fusion, self._parent = encoders, fusion, parent
        self._fitted_views: dict[str, Floats] = {}

    @classmethod
    def fit(
        cls,
        texts: Iterable[str],
        encoders: Encoders | EncoderSet = "default",
        dim: int | None = None,
        *,
        device: str | None = None,
    ) -> Self:
        """Learn the fusion from a bounded sample of `texts`, without labels. `dim` is the vectors' width."""
        if not (sample := fit_sample(texts)):
            raise InputError("There are no texts to fit on. Pass some, or use CinceModel.general().")
        loaded = EncoderSet.load(encoders, device=device)
        divide_width(loaded, dim)  # Refuses a bad `dim` before the long part.
        encoded = loaded.encode(sample, "document")
        model = cls.fit_encoded(sample, encoded, loaded, dim)
        model._fitted_views = dict(zip(sample, encoded.views, strict=True))  # They are often indexed next.
        return model

    @classmethod
    def fit_encoded(
        cls,
        sample: Sequence[str],
        encoded: Encoded,
        encoders: EncoderSet,
        dim: int | None = None,
        *,
        parent: str | None = None,
    ) -> Self:
        """`fit`, for a `fit_sample` that `encoders` have already encoded as documents."""
        report("Fitting", 0)
        queries = encoders.encode(query_like_spans(sample), "query")
        return cls(encoders, Fusion.fit(encoders, encoded, queries, dim, general.priors(encoders)), parent)

    @classmethod
    def general(cls, *, device: str | None = None) -> Self:
        """The default encoders, fitted on general English. Its vectors are the same in every release."""
        return cls.load(general.FOLDER, device=device)

    @classmethod
    def passthrough(cls, encoder: object, *, device: str | None = None) -> Self:
        """A model whose vectors are one encoder's own, scaled to unit length."""
        encoders = EncoderSet.load([encoder], device=device)
        if len(encoders.dense) != 1 or encoders.keywords:
            raise InputError(
                f"Only one dense encoder can be passed through, not {encoders.names}. Fit a model."
            )
        return cls(encoders, Fusion(encoders.widths[0], None, None, Weights((1.0,))))

    @classmethod
    def load(
        cls, path: PathLike, encoders: Encoders | EncoderSet | None = None, *, device: str | None = None
    ) -> Self:
        """`encoders` is the fit's list again: needed if it held objects, or if a model's folder has moved."""
        try:
            data = (Path(path) / FILE).read_bytes()
        except OSError as error:
            raise StorageError(
                f"{path} holds no model that can be read ({FILE}: {error.strerror})."
            ) from error
        return cls.from_bytes(data, encoders, device=device, place=str(path))

    @classmethod
    def from_bytes(
        cls,
        data: bytes,
        encoders: Encoders | EncoderSet | None = None,
        *,
        device: str | None = None,
        place: str = "these bytes",
    ) -> Self:
        saved = Saved.from_bytes(data, place)
        return cls(EncoderSet.restore(saved.encoders, encoders, device), saved.fusion, saved.parent)

    def to_bytes(self) -> bytes:
        return self._saved.to_bytes()

    def save(self, path: PathLike) -> None:
        """Write one file into the folder `path`, in place of any model there."""
        data = self.to_bytes()
        try:
            with staged(Path(path) / FILE) as draft:
                draft.write_bytes(data)
        except OSError as error:
            raise StorageError(f"Can't save the model in {path}: {error.strerror}.") from error

    @property
    def dim(self) -> int:
        return self.fusion.dim

    @cached_property
    def fingerprint(self) -> str:
        """Vectors may be compared only if their models' fingerprints are equal."""
        return self._saved.fingerprint()

    @property
    def is_passthrough(self) -> bool:
        return not (self.fusion.combiner or self.fusion.sketch)

    def encode_documents(self, texts: Iterable[str]) -> Floats:
        """(n, dim) float32 unit vectors."""
        return self._vectors(texts, "document", None)

    def encode_queries(self, texts: Iterable[str], *, query_encoders: Iterable[str] | None = None) -> Floats:
        """As `encode_documents`, for queries. `query_encoders` names those to run, if not all."""
        return self._vectors(
            texts, "query", None if query_encoders is None else self.encoders.select(query_encoders)
        )

    def similarity(self, texts_a: Iterable[str], texts_b: Iterable[str]) -> NDArray[np.float64]:
        """How alike each pair of texts is: 1 for the same, about 0.5 for unrelated."""
        left, right = list(checked_texts(texts_a, "texts_a")), list(checked_texts(texts_b, "texts_b"))
        if len(left) != len(right):
            raise InputError(f"Texts are compared pair by pair, but there are {len(left)} and {len(right)}.")
        vectors = self.fusion.for_similarity(self.encode_documents(left + right))
        return angular_similarity(vectors[: len(left)], vectors[len(left) :])

    def with_weights(self, weights: Weights) -> Self:
        """A new model that weighs queries differently, and gives documents the same vectors."""
        if len(weights.encoders) != len(self.encoders.dense):
            raise InputError(f"Pass {len(self.encoders.dense)} encoder weights, not {len(weights.encoders)}.")
        per_encoder, *others = astuple(weights)
        weights = Weights(tuple(map(float, per_encoder)), *map(float, others))  # NumPy's can't be saved.
        model = type(self)(self.encoders, replace(self.fusion, weights=weights), self._parent)
        model._fitted_views = self._fitted_views
        return model

    def encode_parts(self, texts: Sequence[str], known: Mapping[str, Floats] | None = None) -> Encoded:
        """What each encoder makes of these documents, before it is fused."""
        return self.encoders.encode(texts, "document", known=ChainMap(dict(known or {}), self._fitted_views))

    def _vectors(self, texts: Iterable[str], role: Role, only: list[str] | None) -> Floats:
        listed = list(checked_texts(texts))
        encoded = (
            self.encode_parts(listed) if role == "document" else self.encoders.encode(listed, role, only=only)
        )
        vectors = np.empty((len(listed), self.dim), dtype=np.float32)
        for start in range(0, len(listed), _TEXTS_PER_STEP):
            step = slice(start, start + _TEXTS_PER_STEP)
            vectors[step] = self.fusion.vectors(encoded.take(step), role)
        return vectors

    @property
    def _saved(self) -> Saved:
        return Saved(self.encoders.record, self.fusion, self._parent)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_fitted_views": {}}  # A worker needs the model, not the texts of its fit.

    def __repr__(self) -> str:
        return f"CinceModel({self.encoders.names}, dim={self.dim}, fingerprint={self.fingerprint!r})"
