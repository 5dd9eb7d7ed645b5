"""Finds which few of many vectors add up to a target, for CoSal's unembedding and summaries.

This is orthogonal least squares with a beam search: each step adds to a subset the candidate that leaves the
shortest residual, and keeps the best few subsets.
"""

from typing import NamedTuple

import numpy as np

from cince_index.arrays import Floats, unit
from cince_index.errors import InputError

_BEAM_WIDTH = 16
_SHORTLIST_SIZE = _BEAM_WIDTH**2  # That is enough to fill the beam even if all subsets lead to the same ones.
_NEGLIGIBLE = 1e-4
_MIN_RELATIVE_WEIGHT = 0.01


class _Beam(NamedTuple):
    """Holds the best subsets of candidates so far, best first.

    Attributes:
        subsets: The rows of the candidates in each subset.
        bases: Orthonormal vectors that span each subset, as (subsets, rows in a subset, width).
        residuals: The part of the target outside each span, as (subsets, width).
        novelty: The squared length of each candidate's part outside each span, as (subsets, candidates).
    """

    subsets: list[list[int]]
    bases: Floats
    residuals: Floats
    novelty: Floats


def sparse_approximation(target: Floats, candidates: Floats, *, max_rows: int, radius: float) -> list[int]:
    """Return rows of the (n, width) unit `candidates` whose weighted sum points at the (width,) `target`.

    The largest weight comes first. The search ends with `max_rows` rows, or once the sum is within a cosine
    distance of `radius` from the target.
    """
    if max_rows < 1 or not 0 <= radius < 1:
        raise InputError("Ask for at least one word or sentence, within a radius from 0 to below 1.")
    target = unit(target)
    width = len(target)
    max_squared_residual = 1 - (1 - radius) ** 2
    beam = _Beam(
        subsets=[[]],
        bases=np.zeros((1, 0, width), dtype=np.float32),
        residuals=target[None],
        novelty=np.ones((1, len(candidates)), dtype=np.float32),
    )
    for _ in range(min(max_rows, width)):
        if np.square(beam.residuals[0]).sum() <= max_squared_residual:
            break
        steps = _best_steps(_step_errors(beam, candidates), beam.subsets)
        if not steps:
            break
        beam = _extend(beam, steps, candidates)
    return _by_weight(beam.subsets[0], candidates, target)


def _step_errors(beam: _Beam, candidates: Floats) -> Floats:
    """Return the (subsets, candidates) squared residuals after each step, or infinity if it doesn't help."""
    overlaps = beam.residuals @ candidates.T
    helps = (overlaps > _NEGLIGIBLE) & (beam.novelty > _NEGLIGIBLE)
    gains = np.square(overlaps) / np.maximum(beam.novelty, _NEGLIGIBLE)
    current_errors = np.square(beam.residuals).sum(axis=1, keepdims=True)
    return np.where(helps, current_errors - gains, np.inf)


def _best_steps(errors: Floats, subsets: list[list[int]]) -> list[tuple[int, int]]:
    """Return the (subset, row to add) with the least errors, best first, each giving a different subset."""
    flat_errors = errors.ravel()
    shortlist = np.argpartition(flat_errors, min(_SHORTLIST_SIZE, flat_errors.size - 1))[:_SHORTLIST_SIZE]
    best_first = shortlist[np.argsort(flat_errors[shortlist], kind="stable")]
    steps: dict[frozenset[int], tuple[int, int]] = {}
    for index in best_first:
        if np.isfinite(flat_errors[index]):
            parent, row = divmod(int(index), errors.shape[1])
            steps.setdefault(frozenset([*subsets[parent], row]), (parent, row))
    return list(steps.values())[:_BEAM_WIDTH]


def _extend(beam: _Beam, steps: list[tuple[int, int]], candidates: Floats) -> _Beam:
    """Return the beam that results from the steps."""
    parents = [parent for parent, _ in steps]
    added = candidates[[row for _, row in steps]]
    bases = beam.bases[parents]
    residuals = beam.residuals[parents]

    # Gram-Schmidt gives each added candidate's direction outside the span of its subset.
    coordinates = np.einsum("skw,sw->sk", bases, added)
    directions = unit(added - np.einsum("skw,sk->sw", bases, coordinates))
    explained = directions * (residuals * directions).sum(axis=1, keepdims=True)
    return _Beam(
        subsets=[[*beam.subsets[parent], row] for parent, row in steps],
        bases=np.concatenate([bases, directions[:, None]], axis=1),
        residuals=residuals - explained,
        novelty=beam.novelty[parents] - np.square(directions @ candidates.T),
    )


def _by_weight(rows: list[int], candidates: Floats, target: Floats) -> list[int]:
    """Sort rows by their least-squares weight, dropping early guesses that later rows made needless."""
    if not rows:
        return []
    weights = np.linalg.lstsq(candidates[rows].T, target)[0]
    min_weight = _MIN_RELATIVE_WEIGHT * weights.max()
    return [rows[index] for index in np.argsort(-weights) if weights[index] > min_weight]
