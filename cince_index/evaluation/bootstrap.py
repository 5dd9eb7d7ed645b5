"""Compares two methods' outcomes with a paired bootstrap."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cince_index.texts import text_digest

Numbers = NDArray[np.float64]
# A statistic returns a metric's value on each resample. It takes `counts`, which is (resamples, items) and
# says how often each item (a query, pair or text) was drawn, and `items`, which is (items, columns).
Statistic = Callable[[Numbers, Numbers], Numbers]

RESAMPLES = 1000
LEAST_ITEMS = 20  # With fewer, the bootstrap's intervals are too narrow, and find gains that aren't there.
LEAST_SPREAD = 1e-9  # A smaller standard deviation is rounding noise.

_RESAMPLES_PER_BATCH = 20
_INTERVAL_PERCENTILES = (2.5, 97.5)
_LEAST_POINTS = 0.005  # A smaller difference prints as 0.00.


@dataclass(frozen=True, eq=False)
class Outcome:
    """Holds how one method did on one data set.

    Attributes:
        dataset: The data set's name.
        metrics: Each metric's value, from 0 to 100. Methods are compared by the first.
        subsets: For each part of the data set, an (items, columns) array. Most sets have one part.
        statistic: Computes the first metric, from 0 to 1, on resamples of a subset.
    """

    dataset: str
    metrics: dict[str, float]
    subsets: list[Numbers]
    statistic: Statistic

    @property
    def main_metric(self) -> str:
        return next(iter(self.metrics))

    @property
    def score(self) -> float:
        return self.metrics[self.main_metric]

    @property
    def item_count(self) -> int:
        return sum(len(items) for items in self.subsets)

    @cached_property
    def resampled(self) -> Numbers:
        """Return the score on each resample."""
        # The seed is the data set's, so that all methods meet the same resamples.
        rng = np.random.default_rng(text_digest(self.dataset))
        subset_scores = []
        for items in self.subsets:
            batches = [self.statistic(counts, items) for counts in _resample_counts(len(items), rng)]
            subset_scores.append(np.concatenate(batches))
        return np.asarray(100 * np.mean(subset_scores, axis=0))


class Gain(NamedTuple):
    """Holds one method's lead over another.

    Attributes:
        points: The difference between their scores.
        low: The lower end of its 95% interval.
        high: The upper end of that interval.
        items: The number of queries, pairs or texts that it rests on.
    """

    points: float
    low: float
    high: float
    items: int

    @property
    def is_clear(self) -> bool:
        """Return whether the whole interval is above zero, on enough items."""
        return self.items >= LEAST_ITEMS and self.low > _LEAST_POINTS

    @property
    def is_loss(self) -> bool:
        """Return whether the whole interval is below zero, on enough items."""
        return self.items >= LEAST_ITEMS and self.high < -_LEAST_POINTS

    def __str__(self) -> str:
        return f"{self.points:+z.2f} (95% interval {self.low:+z.2f} to {self.high:+z.2f})"


def gain(ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> Gain:
    """Return the mean lead of `ours` over the same data sets. Their items are resampled; the sets are not."""
    pairs = list(zip(ours, theirs, strict=True))
    points = np.mean([our.score - their.score for our, their in pairs])
    resampled_points = np.mean([our.resampled - their.resampled for our, their in pairs], axis=0)
    low, high = np.percentile(resampled_points, _INTERVAL_PERCENTILES)
    items = sum(outcome.item_count for outcome in ours)
    return Gain(float(points), float(low), float(high), items)


def mean(counts: Numbers, items: Numbers) -> Numbers:
    """Return the mean of the first column on each resample."""
    return counts @ items[:, 0] / len(items)


def pearson(counts: Numbers, items: Numbers) -> Numbers:
    """Return the two columns' correlation on each resample, or 0 where one of them doesn't vary."""
    x, y = (items - items.mean(axis=0)).T
    moments = np.array([x, y, x * x, y * y, x * y]) @ counts.T / len(items)
    mean_x, mean_y, mean_xx, mean_yy, mean_xy = moments
    variance_x = mean_xx - mean_x**2
    variance_y = mean_yy - mean_y**2
    covariance = mean_xy - mean_x * mean_y
    spread = np.sqrt(np.maximum(variance_x * variance_y, 0))
    return np.asarray(covariance / np.where(spread > LEAST_SPREAD, spread, np.inf))


def average_precision(counts: Numbers, items: Numbers) -> Numbers:
    """Return the average precision on each resample. The columns are scores, and labels of 1 or 0."""
    best_first = np.argsort(-items[:, 0])
    scores, labels = items[best_first].T
    counts = counts[:, best_first]
    # Equal scores pass a threshold together, so only the last of them is a point on the curve.
    thresholds = np.flatnonzero(np.diff(scores, append=-np.inf))
    passed = np.cumsum(counts, axis=1)[:, thresholds]
    true_positives = np.cumsum(counts * labels, axis=1)[:, thresholds]
    new_positives = np.diff(true_positives, prepend=0)
    weighted_precisions = new_positives * true_positives / np.maximum(passed, 1)
    all_positives = true_positives[:, -1]
    return np.asarray(weighted_precisions.sum(axis=1) / np.maximum(all_positives, 1))


def _resample_counts(size: int, rng: np.random.Generator) -> Iterator[Numbers]:
    """Yield (resamples, size) arrays of how often each item was drawn, in batches to bound the memory."""
    for _ in range(RESAMPLES // _RESAMPLES_PER_BATCH):
        resamples = rng.integers(size, size=(_RESAMPLES_PER_BATCH, size))
        yield np.array([np.bincount(drawn, minlength=size) for drawn in resamples], dtype=np.float64)
