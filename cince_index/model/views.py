"""Checks and joins views. A view is one encoder's vectors for some items, with a row for each item."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cince_index.arrays import Floats, Ints, Mask, unit
from cince_index.errors import InputError


def checked_views(views: Sequence[ArrayLike]) -> list[np.ndarray]:
    try:
        arrays = [np.asarray(view) for view in views]
    except ValueError as error:
        raise InputError(f"Each view must be a 2-D array: {error}") from error
    shapes = [array.shape for array in arrays]
    are_tables = all(len(shape) == 2 and shape[1] > 0 for shape in shapes)
    if not are_tables or len({shape[0] for shape in shapes}) != 1:
        raise InputError(f"Pass a list of 2-D arrays with the same number of rows, not shapes {shapes[:8]}.")
    return arrays


def joined(views: Sequence[ArrayLike], widths: Ints) -> Floats:
    """Return (n, sum of widths): each view's unit vectors, side by side."""
    arrays = checked_views(views)
    given_widths = [array.shape[1] for array in arrays]
    if given_widths != widths.tolist():
        raise InputError(f"The views are {given_widths} wide, but the fit's are {widths.tolist()}.")
    for position, array in enumerate(arrays):
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise InputError(f"views[{position}] holds NaN, infinity or something that isn't a number.")
    return np.hstack([unit(array) for array in arrays])


def view_columns(widths: Ints) -> list[Ints]:
    """Return the column numbers of each view among the joined ones."""
    return np.split(np.arange(widths.sum()), np.cumsum(widths)[:-1])


def present_views(rows: Floats, widths: Ints) -> Mask:
    """Return (n, views) flags. A view that is all zeros is missing for that row."""
    return np.asarray(np.logical_or.reduceat(rows != 0, np.cumsum(widths) - widths, axis=1))


def complete_rows(rows: Floats, widths: Ints) -> Floats:
    """Return the rows that miss no view."""
    return np.asarray(rows[present_views(rows, widths).all(axis=1)])
