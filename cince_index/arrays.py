"""Scales vectors to unit length, and turns cosines into the one score that every search gives."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cince_index.errors import InputError

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_ROWS_PER_BLOCK = 512
_ROWS_PER_COPY = 256  # So few stay in the processor's cache.


def unit(vectors: ArrayLike) -> Floats:
    """Scale along the last axis to length 1, as float32. A zero vector stays zero."""
    array = np.asarray(vectors, dtype=np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", array, array, dtype=np.float64))[..., None]
    divisors = np.where(lengths > 0, lengths, 1).astype(np.float32)
    return np.asarray(array / divisors, dtype=np.float32)


def row_dots(matrix: Floats, vector: Floats) -> Floats:
    """Return `matrix @ vector`, but give equal rows equal results wherever they stand, so ties stay ties."""
    return np.asarray(np.vecdot(matrix, vector))


def chosen_row_dots(matrix: Floats, positions: Ints, vector: Floats) -> Floats:
    """Return `row_dots(matrix[positions], vector)`, without copying many rows."""
    if len(positions) > len(matrix) / 2:  # Going through all rows is quicker than copying most.
        return row_dots(matrix, vector)[positions]
    dots = np.empty(len(positions), dtype=np.float32)
    for start in range(0, len(positions), _ROWS_PER_COPY):
        block = slice(start, start + _ROWS_PER_COPY)
        dots[block] = np.vecdot(matrix.take(positions[block], axis=0), vector)
    return dots


def top_positions(values: NDArray[np.floating], count: int) -> Ints:
    """Return the positions of the `count` largest values, largest first. A tie goes to the earlier one."""
    if len(values) <= 4 * count:
        return np.argsort(-values, kind="stable")[:count]
    positions = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return positions[np.argsort(-values[positions], kind="stable")[:count]]


def sorted_distinct(arrays: Sequence[Ints]) -> Ints:
    """Return the numbers of several arrays in order, each once. `np.unique` is slower at this."""
    numbers = np.sort(np.concatenate(arrays))
    is_first = np.ones(len(numbers), dtype=bool)
    is_first[1:] = numbers[1:] != numbers[:-1]
    return numbers[is_first]


def edges_of(sizes: ArrayLike) -> Ints:
    """Return where each of some consecutive ranges starts, and then where the last one stops."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def joined_ranges(starts: Ints, sizes: Ints) -> Ints:
    """Return the numbers of several ranges, one range after another."""
    shifts = starts - (np.cumsum(sizes) - sizes)
    return np.asarray(np.arange(sizes.sum()) + np.repeat(shifts, sizes))


def angular_score(cosines: ArrayLike) -> NDArray[np.float64]:
    """Return `1 - arccos(s) / pi`: 1 for the same direction, 0.5 for a right angle, 0 for opposites."""
    return 1 - np.arccos(np.clip(np.asarray(cosines, dtype=np.float64), -1, 1)) / np.pi


def cosine_of_score(scores: ArrayLike) -> NDArray[np.float64]:
    """Undo `angular_score`."""
    return np.cos(np.pi * (1 - np.asarray(scores, dtype=np.float64)))


def angular_similarity(a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
    """Compare two vectors, or two arrays row by row, by `1 - arccos(cosine) / pi`.

    Args:
        a: A vector, or an (n, width) array.
        b: The same shape as `a`.

    Returns:
        One score from 0 to 1 for each pair of vectors. A zero vector scores 0.5.

    Raises:
        InputError: The shapes differ, or a number is NaN or infinite.
    """
    left = np.asarray(a, dtype=np.float64)
    right = np.asarray(b, dtype=np.float64)
    if left.ndim == 0 or left.shape != right.shape:
        raise InputError(f"Can't compare shapes {left.shape} and {right.shape}: pass vectors of one shape.")
    if not (np.isfinite(left).all() and np.isfinite(right).all()):
        raise InputError("Can't compare vectors that hold NaN or infinity.")
    lengths = np.linalg.norm(left, axis=-1) * np.linalg.norm(right, axis=-1)
    return angular_score((left * right).sum(axis=-1) / np.where(lengths > 0, lengths, 1))


def checked_unit_vectors(vectors: object, count: int, width: int) -> Floats:
    """Return a caller's vectors as (count, width) unit vectors, or say what is wrong with them."""
    try:
        array = np.asarray(vectors, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected vectors of {width} numbers: {error}") from error
    if array.shape != (count, width):
        raise InputError(
            f"Expected {count} vector(s) of {width} numbers, not an array of shape {array.shape}."
        )
    if not np.isfinite(array).all():
        raise InputError("A vector holds NaN or infinity.")
    return unit(array)


def nearest_neighbours(vectors: Floats, count: int) -> Ints:
    """Return, for each row, the positions of the `count` others with the largest dot product, or of all."""
    count = min(count, len(vectors) - 1)
    if count < 1 or not vectors.any():
        return np.empty((len(vectors), 0), dtype=np.int64)
    nearest = np.empty((len(vectors), count), dtype=np.int64)
    for start in range(0, len(vectors), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        products = vectors[block] @ vectors.T
        np.fill_diagonal(products[:, start:], -np.inf)
        nearest[block] = np.argpartition(products, -count, axis=1)[:, -count:]
    return nearest
