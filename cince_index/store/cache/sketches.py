"""Holds what the portable vectors have beyond their meanings: the sketches, which are mostly zeros."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, Mask, edges_of, joined_ranges


class Sketches(NamedTuple):
    """The cells of the sketch at position `i` run from `edges[i]` to before `edges[i + 1]`."""

    scales: Floats  # What each meaning is multiplied by in its portable vector.
    edges: Ints
    columns: NDArray[np.uint16]  # Of the portable vector.
    values: Floats

    @classmethod
    def of(cls, vectors: Floats, meanings: Floats) -> Self:
        meaning_width = meanings.shape[1]
        squared_lengths = np.maximum(np.vecdot(meanings, meanings), np.finfo(np.float32).tiny)
        scales = np.vecdot(vectors[:, :meaning_width], meanings) / squared_lengths
        is_filled = vectors[:, meaning_width:] != 0
        columns = meaning_width + np.flatnonzero(is_filled) % max(is_filled.shape[1], 1)
        values = vectors[:, meaning_width:][is_filled]
        return cls(scales, edges_of(is_filled.sum(axis=1)), columns.astype(np.uint16), values)

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        scales, edges, columns, values = zip(*pieces, strict=True)
        sizes = np.concatenate([np.diff(piece) for piece in edges])
        return cls(np.concatenate(scales), edges_of(sizes), np.concatenate(columns), np.concatenate(values))

    def only(self, kept: Mask) -> Self:
        sizes = np.diff(self.edges)
        cells = np.repeat(kept, sizes)
        return type(self)(self.scales[kept], edges_of(sizes[kept]), self.columns[cells], self.values[cells])

    def dots(self, positions: Ints, meaning_dots: Floats, vector: Floats) -> Floats:
        """Complete the products of some meanings with a portable vector's to those of the whole vectors."""
        dots = self.scales[positions] * meaning_dots
        if not len(self.values):
            return dots
        cells, sizes = self._cells(positions)
        products = self.values[cells] * vector.take(self.columns[cells])
        has_cells = sizes > 0
        dots[has_cells] += np.add.reduceat(products, edges_of(sizes)[:-1][has_cells])
        return dots

    def vectors(self, positions: Ints, meanings: Floats, dim: int) -> Floats:
        """Complete the meanings at some positions to their portable vectors."""
        vectors = np.zeros((len(positions), dim), dtype=np.float32)
        vectors[:, : meanings.shape[1]] = self.scales[positions, None] * meanings
        cells, sizes = self._cells(positions)
        vectors[np.repeat(np.arange(len(positions)), sizes), self.columns[cells]] = self.values[cells]
        return vectors

    def _cells(self, positions: Ints) -> tuple[Ints | slice, Ints]:
        """Return the cells of the sketches at some sorted positions, and how many each has."""
        starts = self.edges[positions]
        sizes = self.edges[positions + 1] - starts
        is_all = len(positions) == len(self.scales)
        return slice(None) if is_all else joined_ranges(starts, sizes), sizes
