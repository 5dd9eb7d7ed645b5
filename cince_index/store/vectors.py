"""Compares a query with the exact vectors of chosen rows, without copying many of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cince_index.arrays import Floats, Ints
from cince_index.model.fusion import Fusion


class VectorBlock:
    """Holds the portable vectors of some rows, which are sorted, as one array."""

    def __init__(self, rows: Ints, vectors: Floats, fusion: Fusion) -> None:
        self.rows = rows
        self.vectors = vectors
        self.meaning_columns = vectors[:, : fusion.meaning_width]
        self._fusion = fusion

    @cached_property
    def meaning_scales(self) -> Floats:
        return self._fusion.meaning_scales(self.vectors)

    def positions(self, rows: Ints) -> Ints:
        """Locate those of the sorted `rows` that fall within this block's."""
        if not len(self.rows):
            return self.rows
        start, stop = np.searchsorted(rows, [self.rows[0], self.rows[-1] + 1])
        return np.searchsorted(self.rows, rows[start:stop])


class RowVectors:
    """Stands for the vectors of some sorted rows, which may lie in several blocks."""

    def __init__(self, blocks: Sequence[VectorBlock], rows: Ints) -> None:
        self.rows = rows
        self._positions = {block: block.positions(rows) for block in blocks}

    def subset(self, rows: Ints) -> "RowVectors":
        return RowVectors(list(self._positions), rows)

    def array(self) -> Floats:
        return np.concatenate([block.vectors[positions] for block, positions in self._positions.items()])

    def meanings(self) -> Floats:
        return np.concatenate(
            [
                block.meaning_columns[positions] * block.meaning_scales[positions, None]
                for block, positions in self._positions.items()
            ]
        )

    def dot(self, vector: Floats) -> Floats:
        """Return `self.array() @ vector`."""
        return np.concatenate(
            [_dot(block.vectors, positions, vector) for block, positions in self._positions.items()]
        )

    def meanings_dot(self, meaning: Floats) -> Floats:
        """Return `self.meanings() @ meaning`."""
        return np.concatenate(
            [
                _dot(block.meaning_columns, positions, meaning) * block.meaning_scales[positions]
                for block, positions in self._positions.items()
            ]
        )


def _dot(matrix: Floats, positions: Ints, vector: Floats) -> Floats:
    # Unlike a matrix product, vecdot gives equal rows equal results wherever they stand, so ties stay ties.
    if len(positions) < len(matrix) / 4:  # Copying a few rows is quicker than going through all.
        return np.asarray(np.vecdot(matrix[positions], vector))
    return np.asarray(np.vecdot(matrix, vector)[positions])
