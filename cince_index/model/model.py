"""Defines CinceModel: some encoders, and a fit of how to fuse them."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cince_index.arrays import Floats, angular_similarity, checked_unit_vectors, unit
from cince_index.encoders.encoded import Encoded, TextViews
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.kept import KEPT_VIEWS
from cince_index.encoders.specs import Encoders
from cince_index.errors import InputError, StorageError
from cince_index.files import PathLike, staged
from cince_index.keywords.frequencies import Frequencies
from cince_index.keywords.sparse import SparseVector, sparse_documents, sparse_queries
from cince_index.keywords.terms import Terms, terms
from cince_index.model import general
from cince_index.model.fusion import Fusion, divide_width
from cince_index.model.identity import new_fingerprint
from cince_index.model.manifest import FILE, SavedModel
from cince_index.model.stand_ins import encode_stand_ins
from cince_index.model.weights import Weights, default_weights
from cince_index.progress import report
from cince_index.texts import checked_texts, fit_sample

_TEXTS_PER_BATCH = 4096


class CinceModel:
    """Turns each text into one unit vector. A model never changes: other vectors mean another model.

    Get one from `fit`, `load`, `general` or `passthrough`.

    Attributes:
        encoders: The model's `EncoderSet`.
        weights: The `Weights` of a query's parts.
    """

    def __init__(
        self,
        encoders: EncoderSet,
        fusion: Fusion,
        weights: Weights | None = None,
        *,
        parent: str | None = None,
        fingerprint: str | None = None,
        fitted_views: dict[str, TextViews] | None = None,
    ) -> None:
        self.encoders = encoders
        self.fusion = fusion
        self.weights = weights or default_weights(encoders)
        self._parent = parent
        self._fingerprint = fingerprint
        self._fitted_views = fitted_views or {}  # A fit's texts are often indexed next.

    @classmethod
    def fit(
        cls,
        texts: Iterable[str],
        encoders: Encoders | EncoderSet = "default",
        dim: int | None = None,
        *,
        device: str | None = None,
    ) -> Self:
        """Learn how to fuse the encoders from up to 5,000 of the texts, without labels.

        Args:
            texts: Documents like those that will be searched.
            encoders: A preset's name, or a list of model names, folders and encoder objects.
            dim: The width of the vectors. The presets with keywords default to 1024.
            device: "cpu", "cuda" or "mps". By default, documents go to a GPU if there is one.

        Returns:
            The fitted model.

        Raises:
            InputError: There are no texts, or `dim` isn't possible with these encoders.
            EncoderError: An encoder can't be had, or fails.
        """
        sample = fit_sample(texts)
        if not sample:
            raise InputError("There are no texts to fit on. Pass some, or use CinceModel.general().")
        loaded = EncoderSet.load(encoders, device=device)
        divide_width(loaded, dim)  # Refuses a bad `dim` before the long part.
        encoded = loaded.encode(sample, "document")
        fusion = cls.fit_encoded(sample, encoded, loaded, dim).fusion
        return cls(loaded, fusion, fitted_views=encoded.by_text(sample))

    @classmethod
    def fit_encoded(
        cls,
        sample: Sequence[str],
        encoded: Encoded,
        encoders: EncoderSet,
        dim: int | None = None,
        *,
        parent: str | None = None,
        queries: Encoded | None = None,
    ) -> Self:
        """Fit on texts that are encoded already, for example by a cluster.

        Args:
            sample: The texts, as `fit_sample` chose them.
            encoded: What `encoders.encode(sample, "document")` gives.
            encoders: The encoders that made `encoded`.
            dim: As for `fit`.
            parent: The fingerprint of a model that this one replaces. The new fingerprint then differs.
            queries: Encoded texts that stand in for queries. By default they are spans of the sample.

        Returns:
            The fitted model.

        Raises:
            InputError: `dim` isn't possible with these encoders.
        """
        report("Fitting", 0)
        fusion = Fusion.fit(
            encoders,
            encoded,
            queries or encode_stand_ins(encoders, sample),
            dim,
            prior_moments=general.prior_moments(encoders),
            prior_sketch=general.prior_sketch(encoders.rules),
        )
        return cls(encoders, fusion, parent=parent)

    @classmethod
    def general(cls, preset: str = general.FIRST_EDITION, *, device: str | None = None) -> Self:
        """Return a model that was fitted on general English.

        Args:
            preset: "default", "fast" or "best" for that preset's newest edition; or an edition, such as
                "default-2", whose vectors are the same in every release.
            device: As for `fit`.

        Raises:
            InputError: The preset has no general fit.
            EncoderError: An encoder can't be had.
        """
        return cls.load(general.FOLDER / general.edition_for(preset), device=device)

    @property
    def preset(self) -> str | None:
        """Return the edition, such as "default-2", for which `general` gives this model, if there is one."""
        return general.edition_with(self.fingerprint)

    @classmethod
    def passthrough(cls, encoder: object, *, device: str | None = None) -> Self:
        """Return a model whose vectors are one encoder's own, scaled to unit length.

        Args:
            encoder: A model's name or folder, or an encoder object.
            device: As for `fit`.

        Raises:
            InputError: `encoder` is not exactly one dense encoder.
        """
        encoders = EncoderSet.load([encoder], device=device)
        if len(encoders.dense) != 1 or encoders.keywords:
            raise InputError(
                f"Only one dense encoder can be passed through, not {encoders.names}. Fit a model."
            )
        return cls(encoders, Fusion(encoders.widths[0], combiner=None, sketch=None))

    @classmethod
    def load(
        cls, path: PathLike, encoders: Encoders | EncoderSet | None = None, *, device: str | None = None
    ) -> Self:
        """Return the model that `save` wrote.

        Args:
            path: The model's folder.
            encoders: The fit's list again. It is needed if it held objects, or if a folder has moved.
            device: As for `fit`.

        Raises:
            StorageError: The file is missing, damaged, or from a newer release.
            EncoderError: An encoder can't be had, or is not the one that the model was fitted with.
        """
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
        """Return the model that `to_bytes` wrote. It raises what `load` raises.

        Args:
            data: The bytes of a model's file.
            encoders: As for `load`.
            device: As for `fit`.
            place: Where the bytes are from, for error messages.
        """
        saved = SavedModel.from_bytes(data, place)
        restored = EncoderSet.restore(saved.encoders, encoders, device)
        return cls(restored, saved.fusion, saved.weights, parent=saved.parent, fingerprint=saved.fingerprint)

    @staticmethod
    def exists(path: PathLike) -> bool:
        """Return whether a model is saved in a folder.

        Args:
            path: The folder.
        """
        return (Path(path) / FILE).exists()

    def to_bytes(self) -> bytes:
        """Return the contents of the file that `save` writes."""
        saved = SavedModel(self.fingerprint, self.encoders.record, self.fusion, self._parent, self.weights)
        return saved.to_bytes()

    def save(self, path: PathLike) -> None:
        """Write the model as one file. The encoders' own weights are not in it.

        Args:
            path: A folder. A model that is there is replaced.

        Raises:
            StorageError: The file can't be written.
        """
        data = self.to_bytes()
        try:
            with staged(Path(path) / FILE) as draft:
                draft.write_bytes(data)
        except OSError as error:
            raise StorageError(f"Can't save the model in {path}: {error.strerror}.") from error

    @property
    def dim(self) -> int:
        """Return the width of the vectors."""
        return self.fusion.dim

    @property
    def fingerprint(self) -> str:
        """Return the model's name. Compare vectors only if their models' fingerprints are equal."""
        if self._fingerprint is None:
            self._fingerprint = new_fingerprint(self.encoders.record, self.fusion, self._parent)
        return self._fingerprint

    @property
    def is_passthrough(self) -> bool:
        """Return whether the model only passes one encoder's vectors through."""
        return self.fusion.is_passthrough

    def encode_documents(self, texts: Iterable[str], *, keep: bool = False) -> Floats:
        """Return an (n, dim) array with a float32 unit vector for each document.

        Args:
            texts: The documents.
            keep: Whether to keep the encoders' output, so that an index in this process that has the same
                encoders can add these texts without encoding them again. The latest 128 MB are kept.

        Raises:
            InputError: A text is no string, or is too long.
            EncoderError: An encoder fails.
        """
        documents = list(checked_texts(texts))
        encoded = self.run_encoders(documents)
        if keep:
            KEPT_VIEWS.keep(self.encoders, encoded.by_text(documents))
        return self._in_batches(self.fusion.document_vectors, encoded)

    def encode_queries(self, texts: Iterable[str], *, query_encoders: Iterable[str] | None = None) -> Floats:
        """Return a vector for each query, as `encode_documents` does for documents.

        Args:
            texts: The queries.
            query_encoders: The names of the encoders to run, or a preset's name. By default all run.
        """
        encoded = self.encoders.encode(list(checked_texts(texts)), "query", only=query_encoders)
        return self._in_batches(partial(self.fusion.query_vectors, weights=self.weights), encoded)

    def encode_sparse_documents(self, texts: Iterable[str]) -> list[SparseVector]:
        """Return each document's exact keywords, for a store that takes sparse vectors. No encoder runs.

        Args:
            texts: The documents.

        Raises:
            InputError: The model has no keywords, or a text is no string or is too long.
        """
        return sparse_documents(self._terms(texts), self._frequencies(), self.encoders.rules)

    def encode_sparse_queries(self, texts: Iterable[str]) -> list[SparseVector]:
        """Return each query's exact keywords, weighted to be added to the cosine of the `meanings`.

        Args:
            texts: The queries.
        """
        return sparse_queries(self._terms(texts), self._frequencies(), self.weights.sparse)

    def meanings(self, vectors: ArrayLike) -> Floats:
        """Return only the meaning of each portable vector, at unit length, to store beside sparse vectors.

        Args:
            vectors: An (n, dim) array from `encode_documents` or `encode_queries`.

        Raises:
            InputError: The array has another shape.
        """
        count = len(vectors) if isinstance(vectors, Sized) else 1
        return unit(checked_unit_vectors(vectors, count, self.dim)[:, : self.fusion.meaning_width])

    def similarity(self, texts_a: Iterable[str], texts_b: Iterable[str]) -> NDArray[np.float64]:
        """Return how alike each pair of texts is: 1 for the same text, about 0.5 for unrelated ones.

        Args:
            texts_a: The first text of each pair.
            texts_b: The second text of each pair.

        Raises:
            InputError: The two lists differ in length.
        """
        left = list(checked_texts(texts_a, "texts_a"))
        right = list(checked_texts(texts_b, "texts_b"))
        if len(left) != len(right):
            raise InputError(f"Texts are compared pair by pair, but there are {len(left)} and {len(right)}.")
        vectors = self.fusion.for_similarity(self.encode_documents(left + right))
        return angular_similarity(vectors[: len(left)], vectors[len(left) :])

    def with_weights(self, weights: Weights) -> Self:
        """Return a model that weighs queries differently, with the same document vectors and fingerprint.

        Args:
            weights: The new weights.

        Raises:
            InputError: They don't have one weight for each dense encoder.
        """
        if len(weights.encoders) != len(self.encoders.dense):
            raise InputError(f"Pass {len(self.encoders.dense)} encoder weights, not {len(weights.encoders)}.")
        return type(self)(
            self.encoders,
            self.fusion,
            weights,
            parent=self._parent,
            fingerprint=self._fingerprint,
            fitted_views=self._fitted_views,
        )

    def run_encoders(self, texts: Sequence[str], known: Mapping[str, TextViews] | None = None) -> Encoded:
        """Return what each encoder makes of some documents, before it is fused.

        Args:
            texts: The documents.
            known: What `Encoded.by_text` gave for texts that need not be encoded again.
        """
        at_hand = ChainMap(dict(known or {}), self._fitted_views, KEPT_VIEWS.take(self.encoders, texts))
        return self.encoders.encode(texts, "document", known=at_hand)

    def _terms(self, texts: Iterable[str]) -> list[Terms]:
        return [terms(text, self.encoders.rules) for text in checked_texts(texts)]

    def _frequencies(self) -> Frequencies:
        if not self.fusion.sketch:
            raise InputError('This model has no keywords. Fit one with "keywords" among its encoders.')
        return self.fusion.sketch.frequencies

    def _in_batches(self, fuse: Callable[[Encoded], Floats], encoded: Encoded) -> Floats:
        vectors = np.empty((len(encoded.views), self.dim), dtype=np.float32)
        for start in range(0, len(vectors), _TEXTS_PER_BATCH):
            batch = slice(start, start + _TEXTS_PER_BATCH)
            vectors[batch] = fuse(encoded.take(batch))
        return vectors

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_fitted_views": {}}  # A worker needs the model, not the texts of its fit.

    def __repr__(self) -> str:
        return f"CinceModel({self.encoders.names}, dim={self.dim}, fingerprint={self.fingerprint!r})"
