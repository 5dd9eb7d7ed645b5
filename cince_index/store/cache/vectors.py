"""Compares a query with the exact vectors of chosen rows, or with just their meanings."""

from collections.abc import Sequence

import numpy as np

from cince_index.arrays import Floats, Ints, chosen_row_dots
from cince_index.store.cache.mentions import ShortHashes
from cince_index.store.cache.part_meanings import BestParts
from cince_index.store.cache.segment import Segment


class RowVectors:
    """Stands for the vectors of some sorted, live rows, which may lie in several segments."""

    def __init__(self, segments: Sequence[Segment], rows: Ints) -> None:
        self.rows = rows
        chosen = [(segment, segment.positions_of(rows)) for segment in segments]
        self._chosen = [(segment, positions) for segment, positions in chosen if len(positions)] or chosen[:1]

    def meanings(self) -> Floats:
        return np.concatenate([segment.meanings[positions] for segment, positions in self._chosen])

    def array(self, dim: int) -> Floats:
        """Return the (rows, dim) portable vectors."""
        blocks = [
            segment.sketches.vectors(positions, segment.meanings[positions], dim)
            for segment, positions in self._chosen
        ]
        return np.concatenate(blocks)

    def meanings_dot(self, meaning: Floats) -> Floats:
        """Return `self.meanings() @ meaning`, without copying many vectors."""
        dots = [chosen_row_dots(segment.meanings, positions, meaning) for segment, positions in self._chosen]
        return np.concatenate(dots)

    def dot(self, vector: Floats) -> Floats:
        """Return `self.array(len(vector)) @ vector`, without making those vectors."""
        dots = []
        for segment, positions in self._chosen:
            meaning_dots = chosen_row_dots(segment.meanings, positions, vector[: segment.meanings.shape[1]])
            dots.append(segment.sketches.dots(positions, meaning_dots, vector))
        return np.concatenate(dots)

    def mentions(self) -> tuple[Ints, ShortHashes]:
        """Return the rows' terms in their order, each with the position of its row."""
        by_segment = [segment.mentions.at(positions) for segment, positions in self._chosen]
        sizes, hashes = map(np.concatenate, zip(*by_segment, strict=True))
        return np.repeat(np.arange(len(sizes)), sizes), hashes

    def best_parts(self, meaning: Floats) -> BestParts | None:
        """Compare a meaning with the rows' parts, or return None if it is plain that they have none."""
        if not any(len(segment.parts.meanings) for segment, _ in self._chosen):
            return None
        by_segment = [segment.parts.best(positions, meaning) for segment, positions in self._chosen]
        return BestParts(*map(np.concatenate, zip(*by_segment, strict=True)))
