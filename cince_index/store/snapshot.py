"""Search over one state of an index: by vector, and by exact keywords."""

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints
from cince_index.keywords.terms import Terms, inverse_frequency, saturation, term_hashes
from cince_index.model.model import CinceModel
from cince_index.store.filters import Mask
from cince_index.store.segment import Segment
from cince_index.store.tables import Tables, Write

Span = tuple[int, int]

_PRESENCE = 0.3  # The least that a match is worth, as in BM25+: one mention in a long text is still found.


class Snapshot:
    """Never changes, so any number of threads can search it while others write."""

    def __init__(
        self, write: Write, model: CinceModel, segments: dict[Span, Segment], undeleted: Mask, *, exact: bool
    ) -> None:
        self.write, self.model, self.segments, self.exact = write, model, segments, exact
        self.alive = np.zeros(self.write.next_row, dtype=bool)
        self._lengths = np.zeros(self.write.next_row, dtype=np.float32)
        for segment in segments.values():
            self.alive[segment.rows] = True
            self._lengths[segment.rows] = segment.lengths
        self.alive &= undeleted
        self._lengths /= max(self._lengths[self.alive].sum() / max(self.write.size, 1), 1)
        self._survivors = [self.alive[segment.rows] for segment in segments.values()]
        self._intact = [bool(survivors.all()) for survivors in self._survivors]

    def candidates(self, query: Floats, k: int, allowed: Mask | None) -> Ints:
        """Live, allowed rows that hold the k nearest; more than k where the cosines are approximate."""
        k = k if self.exact else 2 * k + 10
        found = [(np.empty(0, np.float32), np.empty(0, np.int64))]
        for segment, survivors, intact in zip(
            self.segments.values(), self._survivors, self._intact, strict=True
        ):
            mask = survivors & allowed[segment.rows] if allowed is not None else None if intact else survivors
            cosines, positions = segment.neighbours.search(query, k, mask)
            found.append((cosines, segment.rows[positions]))
        cosines, rows = (np.concatenate(column) for column in zip(*found, strict=True))
        return np.sort(rows[np.argsort(-cosines, kind="stable")[:k]])

    def vectors(self, tables: Tables, rows: Ints) -> Floats:
        """The exact portable vectors of `rows`, which must be sorted."""
        if not len(rows):
            return np.empty((0, self.model.dim), np.float32)
        if not self.exact:
            return self.model.fusion.vectors(tables.encoded(rows.tolist()), "document")
        parts = np.split(rows, np.searchsorted(rows, [stop for _, stop in self.segments])[:-1])
        return np.concatenate(
            [
                segment.neighbours.vectors(np.searchsorted(segment.rows, part))
                for segment, part in zip(self.segments.values(), parts, strict=True)
                if len(part)
            ]
        )

    def keyword_matches(self, query: Terms) -> tuple[Ints, Ints, NDArray[np.float64]]:
        """BM25 term by term: which of the query's terms, a live row that has it, and what it adds there.

        A row's parts add up to less than 1.
        """
        hashes = term_hashes(query)
        found = [segment.postings(hashes) for segment in self.segments.values()]
        which, rows, counts = (np.concatenate(column) for column in zip(*found, strict=True))
        live = self.alive[rows]
        which, rows, counts = which[live], rows[live], counts[live]
        weights = inverse_frequency(np.bincount(which, minlength=len(hashes)), self.write.size)
        strengths = _PRESENCE + (1 - _PRESENCE) * saturation(counts, self._lengths[rows])
        return which, rows, weights[which] / weights.sum() * strengths
