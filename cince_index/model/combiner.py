"""Fits and applies CINCE, which folds into two means and one matrix. steps.py has the mathematics."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cince_index.arrays import Floats, Ints, unit
from cince_index.errors import InputError
from cince_index.model.moments import Moments
from cince_index.model.views import checked_views, complete_rows, joined, present_views
from cince_index.parallel import one_blas_thread
from cince_index.texts import FIT_SAMPLE_SIZE

MAX_TOTAL_WIDTH = 16_384

_WIDEST_FOR_ONE_THREAD = 2048
_FEWEST_ROWS_TO_SHARPEN = 10
_ROWS_FOR_HALF_SHARPENING = 500  # Few texts are little evidence.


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
        """Fit PCA, ICA and GCCA on a seeded sample of up to 5,000 rows.

        Args:
            views: One (n, any width) array for each encoder, with the same item in the same row.
            dim: The width of the result. By default it is that of the widest view.
            ridge: How much to damp directions of little variance. 0 is plain GCCA.
            query_views: The same encoders' vectors for some queries, which then get a mean of their own.
            prior: Means and a covariance to shrink towards. `CinceModel` passes the general fit's.

        Returns:
            The fitted combiner.

        Raises:
            InputError: The views don't fit together, or `dim` or `ridge` isn't possible with them.
        """
        from cince_index.model import steps

        arrays = checked_views(views)
        widths = np.array([array.shape[1] for array in arrays])
        dim = _checked_dim(dim, widths)
        if not ridge >= 0:
            raise InputError(f"ridge={ridge!r} isn't possible: it must be 0 or more.")
        rows = complete_rows(joined(_sampled(arrays), widths), widths)
        queries = rows[:0] if query_views is None else complete_rows(joined(query_views, widths), widths)

        moments = Moments.of(rows, queries)
        if prior:
            moments = moments.shrunk(prior, len(rows), mean_rows=20, covariance_rows=200)
        elif ridge:
            isotropic = moments.isotropic_prior(widths, len(rows))
            moments = moments.shrunk(isotropic, len(rows), mean_rows=1, covariance_rows=10)
        try:
            with one_blas_thread() if widths.sum() <= _WIDEST_FOR_ONE_THREAD else nullcontext():
                solution = steps.solve(rows, moments, widths, dim, ridge)
        except np.linalg.LinAlgError as error:
            raise InputError(
                f"These rows don't span {dim} dimensions. Use a ridge, or a lower dim."
            ) from error
        return cls(
            widths=widths,
            mean=_float32(moments.mean),
            query_mean=_float32(moments.query_mean),
            projection=_float32(solution.projection),
            gains=np.ones(dim, dtype=np.float32),
            unmixing=_float32(solution.unmixing),
            mixing=_float32(solution.mixing),
        )

    @property
    def dim(self) -> int:
        """Return the width of the common space."""
        return len(self.gains)

    def transform(self, views: Sequence[ArrayLike], *, queries: bool = False) -> Floats:
        """Map items into the common space.

        Args:
            views: As for `fit`. A row of zeros means that this view is missing for that item.
            queries: Whether to subtract the queries' mean, not the documents'.

        Returns:
            An (n, dim) array of float32 unit vectors.

        Raises:
            InputError: The views' widths are not those of the fit.
        """
        return unit(self.centred(joined(views, self.widths), queries=queries) @ self.projection)

    def components(self, views: Sequence[ArrayLike]) -> Floats:
        """Return an (n, components) array: the independent components of each view in turn.

        Args:
            views: As for `transform`.
        """
        return self.centred(joined(views, self.widths)) @ self.unmixing

    def centred(self, rows: Floats, *, queries: bool = False, weights: ArrayLike = 1) -> Floats:
        """Return joined views less their mean, which is the first step of `transform`.

        Args:
            rows: Each view's unit vectors, side by side. A missing view is all zeros, and stays so.
            queries: As for `transform`.
            weights: What to multiply each view by.
        """
        view_scales = present_views(rows, self.widths) * np.asarray(weights, dtype=np.float32)
        column_scales = np.repeat(view_scales, self.widths, axis=1)
        mean = self.query_mean if queries else self.mean
        return np.asarray((rows - mean) * column_scales)

    def sharpened(self, rows: Floats, strength: float = 1.2) -> Self:
        """Return a combiner that stretches the directions which near neighbours share: their subject.

        Args:
            rows: As for `centred`. The neighbours are found among these.
            strength: A direction is stretched by up to 1 + `strength` times.
        """
        from cince_index.model import steps

        rows = complete_rows(rows, self.widths)
        if len(rows) < _FEWEST_ROWS_TO_SHARPEN:
            return self
        rotation, agreements = steps.neighbour_axes(unit(self.centred(rows) @ self.projection))
        gains = 1 + strength * len(rows) / (len(rows) + _ROWS_FOR_HALF_SHARPENING) * agreements
        projection = self.projection @ rotation * gains
        return replace(self, projection=_float32(projection), gains=_float32(gains))


def _checked_dim(dim: int | None, widths: Ints) -> int:
    total = widths.sum()
    if total > MAX_TOTAL_WIDTH:
        raise InputError(f"The views are {total:,} wide in all; the limit is {MAX_TOTAL_WIDTH:,}.")
    if dim is None:
        return int(widths.max())
    if not isinstance(dim, int | np.integer) or not 0 < dim <= total:
        raise InputError(f"dim={dim!r} isn't possible: it must be from 1 to the total width, {total}.")
    return int(dim)


def _sampled(views: list[np.ndarray]) -> list[np.ndarray]:
    if len(views[0]) <= FIT_SAMPLE_SIZE:
        return views
    rows = np.random.default_rng(0).choice(len(views[0]), FIT_SAMPLE_SIZE, replace=False)
    return [view[rows] for view in views]


def _float32(array: ArrayLike) -> Floats:
    return np.ascontiguousarray(array, dtype=np.float32)
