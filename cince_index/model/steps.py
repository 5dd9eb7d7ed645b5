"""The steps of a fit. Only a fit imports this module, as SciPy and scikit-learn are slow to load."""

import warnings
from collections.abc import Sequence

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

Matrix = NDArray[np.float64]

_KEPT_VARIANCE = 0.999
_MOST_TOPICS = 48
_TEXTS_PER_TOPIC = 10
_NEIGHBOURS = 3


def pca(covariance: Matrix, least: int) -> Matrix:
    """(width, kept): whitens, and drops the directions that carry little while `least` or more remain."""
    variances, directions = scipy.linalg.eigh(covariance)
    variances, directions = np.maximum(variances[::-1], variances[-1] * 1e-9), directions[:, ::-1]
    kept = max(int(np.searchsorted(np.cumsum(variances), _KEPT_VARIANCE * variances.sum())) + 1, least)
    whitening: Matrix = fix_signs(directions[:, :kept]) / np.sqrt(variances[:kept])
    return whitening


def ica(centred: NDArray[np.floating], whitening: Matrix) -> tuple[Matrix, int]:
    """`whitening` with its leading columns rotated to independent components, and how many those are.

    Each points towards its long tail, and the most lopsided come first. The rest look like noise to ICA.
    """
    count = min(_MOST_TOPICS, whitening.shape[1], len(centred) // _TEXTS_PER_TOPIC)
    white = centred @ whitening[:, :count].astype(np.float32)
    if count < 2 or np.linalg.matrix_rank(white - white.mean(axis=0)) < count:
        return whitening, 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Any rotation gives the same common space.
        solver = FastICA(whiten="unit-variance", whiten_solver="eigh", max_iter=200, tol=1e-4, random_state=0)
        skews = (solver.fit_transform(white.astype(np.float64)) ** 3).mean(axis=0)
    rotation = (solver.components_.T * np.where(skews < 0, -1, 1))[:, np.argsort(-np.abs(skews))]
    return np.hstack([whitening[:, :count] @ rotation, whitening[:, count:]]), count


def gcca(covariance: Matrix, maps: Sequence[Matrix], ridge: float, dim: int) -> Matrix:
    """(sum of widths, dim): the directions along which the views' components agree most.

    `covariance` is that of the views side by side, and view i's components are its centred vectors @ maps[i].
    Solves `A w = lambda B w`: A is the components' covariance, and B its diagonal blocks plus the ridge.
    """
    to_components = scipy.linalg.block_diag(*maps)
    edges = np.cumsum([0, *map(len, maps)])
    blocks = []
    for start, stop, map_ in zip(edges[:-1], edges[1:], maps, strict=True):
        own = covariance[start:stop, start:stop]
        # The ridge is in the encoder's own metric. After whitening, a multiple of I would change nothing.
        blocks.append(map_.T @ (own + ridge * own.diagonal().mean() * np.eye(len(own))) @ map_)
    # Directions that no text has explored are tied. A trace of noise gives every view a share in those kept.
    noise = np.random.default_rng(0).standard_normal(covariance.shape) * 1e-9 * covariance.diagonal().mean()
    agreement = to_components.T @ (covariance + noise + noise.T) @ to_components
    directions = scipy.linalg.eigh(agreement, scipy.linalg.block_diag(*blocks), driver="gvd")[1]
    return fix_signs(to_components @ directions[:, : -dim - 1 : -1])


def neighbour_axes(vectors: NDArray[np.float32]) -> tuple[Matrix, Matrix]:
    """A rotation of unit `vectors`, and how well a text predicts its nearest neighbours along each axis."""
    neighbours = np.empty_like(vectors)
    for start in range(0, len(vectors), 512):
        cosines = vectors[start : start + 512] @ vectors.T
        np.fill_diagonal(cosines[:, start:], -np.inf)
        nearest = np.argpartition(cosines, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:]
        neighbours[start : start + 512] = vectors[nearest].mean(axis=1)
    variances, axes = scipy.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    whitening = axes / np.sqrt(variances + 0.2 * variances.mean() + 1e-9) @ axes.T
    shared = whitening @ (vectors.T @ neighbours) @ whitening
    agreements, rotation = scipy.linalg.eigh((shared + shared.T) / 2)
    return fix_signs(rotation[:, ::-1]), np.clip(agreements[::-1], 0, 1)


def fix_signs(columns: Matrix) -> Matrix:
    """An eigenvector's sign is arbitrary: make each column's largest entry positive."""
    signed: Matrix = columns * np.sign(columns[np.abs(columns).argmax(axis=0), np.arange(columns.shape[1])])
    return signed
