"""Estimates the means and the covariance that a fit starts from, with shrinkage for small samples."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints

Estimate = NDArray[np.floating]


class Moments(NamedTuple):
    """Describes rows that hold each view's unit vector, side by side."""

    mean: Estimate
    query_mean: Estimate
    covariance: Estimate

    @classmethod
    def of(cls, documents: Floats, queries: Floats) -> Self:
        count = max(len(documents), 1)
        mean = documents.sum(axis=0, dtype=np.float64) / count
        query_mean = queries.mean(axis=0) if len(queries) else mean
        centred = documents - mean
        return cls(mean, query_mean, centred.T @ centred / count)

    def shrunk(self, prior: Self, count: int, *, mean_rows: int, covariance_rows: int) -> Self:
        """Average these moments, from `count` rows, with a prior's that count as so many further rows."""

        def average(own: Estimate, other: Estimate, other_rows: int) -> Estimate:
            return (count * own + other_rows * other) / (count + other_rows)

        return type(self)(
            average(self.mean, prior.mean, mean_rows),
            average(self.query_mean, prior.query_mean, mean_rows),
            average(self.covariance, prior.covariance, covariance_rows),
        )

    def isotropic_prior(self, widths: Ints, count: int) -> Self:
        """Return a prior that favours no direction, which leaves room for subjects that the fit lacks."""
        view_variances = np.add.reduceat(self.covariance.diagonal(), np.cumsum(widths) - widths)
        smoothed = (count * view_variances + 1) / (count + 1)
        column_variances = np.repeat(smoothed / widths, widths)
        return type(self)(np.zeros_like(self.mean), np.zeros_like(self.mean), np.diag(column_variances))
