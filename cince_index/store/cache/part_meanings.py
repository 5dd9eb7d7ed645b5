"""Holds the meanings of long records' parts, and finds each record's best part for a query."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cince_index.arrays import Floats, Ints, Mask, chosen_row_dots, edges_of, joined_ranges
from cince_index.encoders.encoded import PartViews
from cince_index.model.fusion import Fusion


class BestParts(NamedTuple):
    """Each position stands for a record. A short one has no parts, and a cosine of 0."""

    cosines: Floats
    counts: Ints  # of the record's parts


class PartMeanings(NamedTuple):
    """The parts of the record at position `i` run from `edges[i]` to before `edges[i + 1]`."""

    edges: Ints
    meanings: Floats

    @classmethod
    def of(cls, parts_by_record: Sequence[PartViews], fusion: Fusion) -> Self:
        edges = edges_of([len(parts) for parts in parts_by_record])
        meanings = np.empty((edges[-1], fusion.meaning_width), dtype=np.float32)
        for position in np.flatnonzero(np.diff(edges)).tolist():
            meanings[edges[position] : edges[position + 1]] = fusion.part_meanings(parts_by_record[position])
        return cls(edges, meanings)

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        sizes = np.concatenate([np.diff(piece.edges) for piece in pieces])
        return cls(edges_of(sizes), np.concatenate([piece.meanings for piece in pieces]))

    def only(self, kept: Mask) -> Self:
        return type(self)(edges_of(np.diff(self.edges)[kept]), self.meanings[self.flags(kept)])

    def flags(self, record_flags: Mask) -> Mask:
        """Give each part its record's flag."""
        return np.repeat(record_flags, np.diff(self.edges))

    def owners(self, parts: Ints) -> Ints:
        """Return the position of each part's record."""
        return np.searchsorted(self.edges, parts, side="right") - 1

    def best(self, positions: Ints, meaning: Floats) -> BestParts:
        """Compare a query's meaning with the parts of the records at these positions."""
        starts = self.edges[positions]
        counts = self.edges[positions + 1] - starts
        cosines = np.zeros(len(positions), dtype=np.float32)
        is_long = counts > 0
        if is_long.any():
            part_cosines = chosen_row_dots(self.meanings, joined_ranges(starts, counts), meaning)
            firsts = np.cumsum(counts) - counts
            cosines[is_long] = np.maximum.reduceat(part_cosines, firsts[is_long])
        return BestParts(cosines, counts)
