"""A fitted CINCE: two means and one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from cince_index.arrays import Floats, Ints, unit
from cince_index.errors import InputError
from cince_index.texts import FIT_SAMPLE_SIZE

MAX_TOTAL_WIDTH = 16_384

# How many of the user's texts a prior's means and its covariance are worth.
_PRIOR_MEAN_TEXTS, _PRIOR_COVARIANCE_TEXTS = 20, 200


class Moments(NamedTuple):
    """Of unit views side by side."""

    mean: Floats
    query_mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, documents: Floats, queries: Floats) -> Self:
        mean = documents.sum(axis=0, dtype=np.float64) / max(len(documents), 1)
        centred = documents - mean
        query_mean = queries.mean(axis=0) if len(queries) else mean
        return cls(mean, query_mean, centred.T @ centred / max(len(documents), 1))  # type: ignore[arg-type, unused-ignore]

    def leaning_on(self, prior: Self, count: int, mean_texts: int, covariance_texts: int) -> Self:
        worths = mean_texts, mean_texts, covariance_texts
        blends = (
            (count * a + worth * b) / (count + worth) for a, b, worth in zip(self, prior, worths, strict=True)
        )
        return type(self)(*blends)


@dataclass(frozen=True, eq=False)
class Combiner:
    """Maps several views of the same items, such as several encoders' vectors, into one common space."""

    widths: Ints
    mean: Floats
    query_mean: Floats
    projection: Floats  # (sum of widths, dim)
    gains: Floats  # (dim,): what `sharpened` multiplied each of the projection's columns by
    unmixing: Floats  # (sum of widths, components): centred views to independent components
    mixing: Floats  # (components, sum of widths): what each component stands for in the views

    @classmethod
    def fit(
        cls,
        views: Sequence[ArrayLike],
        dim: int | None = None,
        *,
        ridge: float = 7.0,
        query_views: Sequence[ArrayLike] | None = None,
        prior: Moments | None = None,
    ) -> Self:
        """`views` are (n, any width) arrays; a seeded sample of their rows is used.

        `dim` defaults to the widest. `ridge=0` is plain GCCA. `query_views` give queries a mean of their own.
        Few rows lean on `prior`.
        """
        arrays = _arrays(views)
        widths = np.array([array.shape[1] for array in arrays])
        dim = int(widths.max()) if dim is None else dim
        if widths.sum() > MAX_TOTAL_WIDTH:
            raise InputError(f"The views are {widths.sum():,} wide in all; the limit is {MAX_TOTAL_WIDTH:,}.")
        if not isinstance(dim, int | np.integer) or not 0 < dim <= widths.sum():
            raise InputError(
                f"dim={dim!r} isn't possible: it must be from 1 to the total width, {widths.sum()}."
            )
        if not ridge >= 0:
            raise InputError(f"ridge={ridge!r} isn't possible: it must be 0 or more.")
        if len(arrays[0]) > FIT_SAMPLE_SIZE:
            sample = np.random.default_rng(0).choice(len(arrays[0]), FIT_SAMPLE_SIZE, replace=False)
            arrays = [array[sample] for array in arrays]
        rows = _whole(_joined(arrays, widths), widths)
        queries = rows[:0] if query_views is None else _whole(_joined(_arrays(query_views), widths), widths)
        moments = Moments.of(rows, queries)
        if prior:
            moments = moments.leaning_on(prior, len(rows), _PRIOR_MEAN_TEXTS, _PRIOR_COVARIANCE_TEXTS)
        elif ridge:
            moments = moments.leaning_on(_featureless(moments, widths, len(rows)), len(rows), 1, 10)
        try:
            unmixing, mixing, projection = _solve(rows, moments, widths, int(dim), ridge)
        except np.linalg.LinAlgError as error:
            raise InputError(
                f"These rows don't span {dim} dimensions. Use a ridge, or a lower dim."
            ) from error
        fitted = moments.mean, moments.query_mean, projection, np.ones(dim), unmixing, mixing
        return cls(widths, *(np.ascontiguousarray(array, dtype=np.float32) for array in fitted))

    @property
    def dim(self) -> int:
        return len(self.gains)

    def transform(self, views: Sequence[ArrayLike], *, queries: bool = False) -> Floats:
        """(n, dim) unit vectors. A row of zeros in a view means that the view is missing for that item."""
        return unit(self.centred(_joined(_arrays(views), self.widths), queries=queries) @ self.projection)

    def components(self, views: Sequence[ArrayLike]) -> Floats:
        """(n, components): the independent components of each view in turn."""
        return self.centred(_joined(_arrays(views), self.widths)) @ self.unmixing

    def centred(self, rows: Floats, *, queries: bool = False, weights: ArrayLike = 1) -> Floats:
        """Unit views side by side, less their mean, each times its weight. A missing view stays zero."""
        scales = np.repeat(
            _present(rows, self.widths) * np.asarray(weights, dtype=np.float32), self.widths, axis=1
        )
        centred: Floats = (rows - (self.query_mean if queries else self.mean)) * scales
        return centred

    def sharpened(self, rows: Floats, strength: float = 1.2) -> Self:
        """Stretch the directions that near neighbours among `rows` share: their subject, not wording."""
        from cince_index.model.steps import neighbour_axes

        if len(rows := _whole(rows, self.widths)) < 10:
            return self
        rotation, agreements = neighbour_axes(unit(self.centred(rows) @ self.projection))
        gains = 1 + strength * len(rows) / (len(rows) + 500) * agreements  # Few texts are little evidence.
        projection = self.projection @ rotation * gains
        return replace(self, projection=projection.astype(np.float32), gains=gains.astype(np.float32))


def _solve(rows: Floats, moments: Moments, widths: Ints, dim: int, ridge: float) -> list[np.ndarray]:
    """The unmixing, mixing and projection matrices."""
    from scipy.linalg import block_diag

    from cince_index.model import steps

    covariance = moments.covariance.astype(np.float64)
    spans = np.split(np.arange(widths.sum()), np.cumsum(widths)[:-1])
    maps, unmixing, mixing = [], [], []
    for span in spans:
        own = covariance[np.ix_(span, span)]
        if not own.trace() > 0:
            raise InputError("All rows of a view are equal, which only a fit with a ridge can use.")
        whitening = steps.pca(own, least=int(np.ceil(dim * len(span) / widths.sum())))
        rotated, count = steps.ica(rows[:, span] - moments.mean[span].astype(np.float32), whitening)
        maps.append(rotated)
        unmixing.append(leading := rotated[:, :count])
        mixing.append(np.linalg.solve(leading.T @ own @ leading, leading.T @ own))
    # An order that depends on the data alone makes the fit the same for any order of the encoders.
    order = sorted(range(len(spans)), key=lambda view: rows[:16, spans[view]].tobytes())
    columns = np.concatenate([spans[view] for view in order])
    projection = steps.gcca(covariance[np.ix_(columns, columns)], [maps[view] for view in order], ridge, dim)
    return [block_diag(*unmixing), block_diag(*mixing), projection[np.argsort(columns)]]


def _featureless(moments: Moments, widths: Ints, count: int) -> Moments:
    """A prior that knows nothing: it keeps every direction open for texts on subjects that the fit lacks."""
    spreads = np.add.reduceat(moments.covariance.diagonal(), np.cumsum(widths) - widths)
    variances = np.repeat((count * spreads + 1) / (count + 1) / widths, widths)
    return Moments(np.zeros_like(moments.mean), np.zeros_like(moments.mean), np.diag(variances))


def _present(rows: Floats, widths: Ints) -> np.ndarray:
    """(n, views): whether each view of each row is there."""
    return np.logical_or.reduceat(rows != 0, np.cumsum(widths) - widths, axis=1)


def _whole(rows: Floats, widths: Ints) -> Floats:
    """The rows that miss no view."""
    whole: Floats = rows[_present(rows, widths).all(axis=1)]
    return whole


def _arrays(views: Sequence[ArrayLike]) -> list[np.ndarray]:
    try:
        arrays = [np.asarray(view) for view in views]
    except ValueError as error:
        raise InputError(f"Each view must be a 2-D array: {error}") from error
    shapes = [array.shape for array in arrays]
    if not shapes or any(len(shape) != 2 or shape[0] != shapes[0][0] or not shape[1] for shape in shapes):
        raise InputError(f"Pass a list of 2-D arrays with the same number of rows, not shapes {shapes[:8]}.")
    return arrays


def _joined(arrays: list[np.ndarray], widths: Ints) -> Floats:
    if (found := [array.shape[1] for array in arrays]) != widths.tolist():
        raise InputError(f"The views are {found} wide, but the fit's are {widths.tolist()}.")
    for at, array in enumerate(arrays):
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise InputError(f"views[{at}] holds NaN, infinity or something that isn't a number.")
    return np.hstack([unit(array) for array in arrays])
