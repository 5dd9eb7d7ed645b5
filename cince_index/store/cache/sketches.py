"""Holds what the portable vectors have beyond their meanings: the sketches, which are mostly zeros."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, Mask, chosen_row_dots, edges_of, joined_ranges


class Sketches(NamedTuple):
    """The cells of the sketch at position `i` run from `edges[i]` to before `edges[i + 1]`."""

    scales: Floats  # What each meaning is multiplied by in its portable vector.
    fillers: Floats  # The vectors' last columns. A query's are zero, unless it is a document's vector.
    edges: Ints
    columns: NDArray[np.uint16]  # Of the portable vector.
    values: Floats

    @classmethod
    def of(cls, vectors: Floats, meanings: Floats, filler_width: int) -> Self:
        meaning_width = meanings.shape[1]
        scaled, keywords, fillers = np.hsplit(vectors, [meaning_width, vectors.shape[1] - filler_width])
        squared_lengths = np.maximum(np.vecdot(meanings, meanings), np.finfo(np.float32).tiny)
        is_filled = keywords != 0
        columns = meaning_width + np.flatnonzero(is_filled) % max(keywords.shape[1], 1)
        return cls(
            scales=np.vecdot(scaled, meanings) / squared_lengths,
            fillers=fillers.copy(),
            edges=edges_of(is_filled.sum(axis=1)),
            columns=columns.astype(np.uint16),
            values=keywords[is_filled],
        )

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        return cls(
            scales=np.concatenate([piece.scales for piece in pieces]),
            fillers=np.concatenate([piece.fillers for piece in pieces]),
            edges=edges_of(np.concatenate([np.diff(piece.edges) for piece in pieces])),
            columns=np.concatenate([piece.columns for piece in pieces]),
            values=np.concatenate([piece.values for piece in pieces]),
        )

    def only(self, kept: Mask) -> Self:
        sizes = np.diff(self.edges)
        cells = np.repeat(kept, sizes)
        edges = edges_of(sizes[kept])
        return type(self)(
            self.scales[kept], self.fillers[kept], edges, self.columns[cells], self.values[cells]
        )

    def dots(self, positions: Ints, meaning_dots: Floats, vector: Floats) -> Floats:
        """Complete the products of some meanings with a portable vector's to those of the whole vectors."""
        dots = self.scales[positions] * meaning_dots
        filler = vector[len(vector) - self.fillers.shape[1] :]
        if filler.any():
            dots += chosen_row_dots(self.fillers, positions, filler)
        if len(self.values):
            cells, sizes = self._cells(positions)
            weights = vector.take(self.columns[cells])
            shared = np.flatnonzero(weights != 0)  # A query has few columns, so these are few.
            values = self.values[shared if isinstance(cells, slice) else cells[shared]]
            owners = np.cumsum(sizes).searchsorted(shared, side="right")
            dots += np.bincount(owners, values * weights[shared], len(positions))
        return dots

    def vectors(self, positions: Ints, meanings: Floats, dim: int) -> Floats:
        """Complete the meanings at some positions to their portable vectors."""
        vectors = np.zeros((len(positions), dim), dtype=np.float32)
        vectors[:, : meanings.shape[1]] = self.scales[positions, None] * meanings
        vectors[:, dim - self.fillers.shape[1] :] = self.fillers[positions]
        cells, sizes = self._cells(positions)
        vectors[np.repeat(np.arange(len(positions)), sizes), self.columns[cells]] = self.values[cells]
        return vectors

    def _cells(self, positions: Ints) -> tuple[Ints | slice, Ints]:
        """Return the cells of the sketches at some sorted positions, and how many each has."""
        starts = self.edges[positions]
        sizes = self.edges[positions + 1] - starts
        is_all = len(positions) == len(self.scales)
        return slice(None) if is_all else joined_ranges(starts, sizes), sizes
