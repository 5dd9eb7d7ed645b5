"""Looks up rows by vector and by term, among those that one call may see."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cince_index.arrays import Floats, Ints, Mask, sorted_distinct, unit
from cince_index.keywords.terms import Terms, term_counts
from cince_index.store.cache.neighbours import Neighbours
from cince_index.store.cache.segment import Segment
from cince_index.store.cache.vectors import RowVectors

APPROXIMATE_FROM = 20_000  # visible rows


class Occurrences(NamedTuple):
    """Each position in these arrays stands for one of some wanted terms in one row."""

    terms: Ints  # Positions among the wanted terms.
    rows: Ints
    counts: Floats
    lengths: Floats  # The number of terms in the row.


class Snapshot:
    """Shows the `visible` rows of some segments. It returns and counts no other row.

    Only `nearest_rows` and `rows_of_nearest_parts` depend on the others, which helped to shape the clusters.
    A snapshot never changes, so any number of threads can search it while others write.
    """

    def __init__(self, segments: Sequence[Segment], visible: Mask) -> None:
        self._segments = segments
        self.visible = visible  # A flag for each row number.
        self.size = int(np.count_nonzero(visible))
        self.is_small = self.size < APPROXIMATE_FROM

    def narrowed(self, mask: Mask) -> "Snapshot":
        return Snapshot(self._segments, self.visible & mask)

    def rows(self) -> Ints:
        return np.flatnonzero(self.visible)

    def vectors(self, rows: Ints) -> RowVectors:
        """Return the exact vectors of visible `rows`, which must be sorted."""
        return RowVectors(self._segments, rows)

    def all_vectors(self) -> RowVectors:
        return self._kept_vectors if self.is_small else self.vectors(self.rows())

    def nearest_rows(self, meanings: Floats, depth: int) -> list[Ints]:
        """Return, for each meaning, about `depth` sorted rows whose meanings are the nearest."""
        return _nearest(self._neighbours, meanings, depth)

    def rows_of_nearest_parts(self, meanings: Floats, depth: int) -> list[Ints]:
        """Do as `nearest_rows` does for the parts of long rows, and return the parts' rows."""
        return _nearest(self._part_neighbours, meanings, depth)

    def occurrences(self, hashes: Terms) -> Occurrences:
        """Return where the terms occur in visible rows."""
        by_segment = []
        for segment, mask in zip(self._segments, self._masks, strict=True):
            terms, positions, counts = segment.postings.find(hashes)
            if mask is not None:
                seen = np.flatnonzero(mask[positions])
                terms = terms[seen]
                positions = positions[seen]
                counts = counts[seen]
            lengths = segment.postings.lengths[positions]
            by_segment.append((terms, segment.rows_at(positions), term_counts(counts), lengths))
        return Occurrences(*map(np.concatenate, zip(*by_segment, strict=True)))

    @cached_property
    def is_complete(self) -> bool:
        """Say whether the segments have every visible row. Only damage to the records can prevent that."""
        pairs = zip(self._segments, self._masks, strict=True)
        held = [len(segment.rows) if mask is None else np.count_nonzero(mask) for segment, mask in pairs]
        return sum(held) == self.size

    @cached_property
    def mean_length(self) -> float:
        """Return the visible rows' mean number of terms, or at least 1."""
        total = 0.0
        for segment, mask in zip(self._segments, self._masks, strict=True):
            lengths = segment.postings.lengths
            total += float((lengths if mask is None else lengths[mask]).sum(dtype=np.float64))
        return max(total / max(self.size, 1), 1)

    @cached_property
    def _kept_vectors(self) -> RowVectors:
        return self.vectors(self.rows())

    @cached_property
    def _masks(self) -> list[Mask | None]:
        """Flag each segment's visible rows. None stands for all, which is quicker to search."""
        masks = [segment.flags(self.visible) for segment in self._segments]
        return [None if mask.all() else mask for mask in masks]

    @cached_property
    def _neighbours(self) -> list[Neighbours]:
        return [segment.neighbours(mask) for segment, mask in zip(self._segments, self._masks, strict=True)]

    @cached_property
    def _part_neighbours(self) -> list[Neighbours]:
        pairs = zip(self._segments, self._masks, strict=True)
        return [segment.part_neighbours(mask) for segment, mask in pairs if len(segment.parts.meanings)]


def _nearest(by_segment: list[Neighbours], queries: Floats, depth: int) -> list[Ints]:
    if not by_segment:
        return [np.empty(0, np.int64)] * len(queries)
    most = max(neighbours.needed_depth(depth) for neighbours in by_segment)
    found = [neighbours.search(unit(queries), neighbours.needed_depth(depth)) for neighbours in by_segment]
    nearest = []
    for found_for_query in zip(*found, strict=True):
        products, rows = map(np.concatenate, zip(*found_for_query, strict=True))
        best = rows if len(rows) <= most else rows[np.argpartition(products, -most)[-most:]]
        nearest.append(sorted_distinct([best]))
    return nearest
