"""Keeps an inverted index: for each term, the texts that have it, and how often."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, Mask, edges_of, joined_ranges
from cince_index.keywords.terms import Terms, flatten, term_counts, term_hashes

Positions = NDArray[np.uint32]
Quarters = NDArray[np.uint8]

_POSTINGS_PER_STEP = 100_000


class Postings(NamedTuple):
    """The postings of the term `hashes[i]` run from `edges[i]` to before `edges[i + 1]`, sorted."""

    lengths: Floats  # Each text's number of terms.
    hashes: Terms  # Sorted.
    edges: Ints
    positions: Positions  # The text of each posting.
    counts: Quarters  # The count of each posting.

    @classmethod
    def of(cls, texts: Sequence[Terms]) -> Self:
        positions, terms = flatten(texts)
        lengths = np.bincount(positions, term_counts(terms), len(texts)).astype(np.float32)
        order = np.argsort(term_hashes(terms), kind="stable")
        terms = terms[order]
        hashes, starts = np.unique(term_hashes(terms), return_index=True)
        edges = np.append(starts, len(terms))
        return cls(lengths, hashes, edges, positions.astype(np.uint32)[order], terms.astype(np.uint8))

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """Put the texts one after another. Each piece's postings of a term move as one run."""
        firsts = edges_of([len(piece.lengths) for piece in pieces]).astype(np.uint32)
        positions = np.concatenate([piece.positions + firsts[at] for at, piece in enumerate(pieces)])
        counts = np.concatenate([piece.counts for piece in pieces])
        run_hashes = np.concatenate([piece.hashes for piece in pieces])
        run_sizes = np.concatenate([np.diff(piece.edges) for piece in pieces])

        order = np.argsort(run_hashes, kind="stable")
        starts = edges_of(run_sizes)[order]
        sizes = run_sizes[order]
        run_edges = edges_of(sizes)
        new_positions = np.empty_like(positions)
        new_counts = np.empty_like(counts)
        # NumPy keeps other threads waiting while it lists ranges, so that is done in short steps.
        steps = run_edges.searchsorted(np.arange(0, len(positions), _POSTINGS_PER_STEP)).tolist()
        for first, stop in pairwise([*steps, len(order)]):
            sources = joined_ranges(starts[first:stop], sizes[first:stop])
            new_positions[run_edges[first] : run_edges[stop]] = positions[sources]
            new_counts[run_edges[first] : run_edges[stop]] = counts[sources]

        hashes, first_runs = np.unique(run_hashes[order], return_index=True)
        edges = run_edges[np.append(first_runs, len(order))]
        return cls(
            np.concatenate([piece.lengths for piece in pieces]), hashes, edges, new_positions, new_counts
        )

    def only(self, kept: Mask) -> Self:
        stays = kept[self.positions]
        sizes = np.diff(edges_of(stays)[self.edges])
        new_positions = edges_of(kept).astype(np.uint32)[self.positions[stays]]
        is_used = sizes > 0
        return type(self)(
            self.lengths[kept],
            self.hashes[is_used],
            edges_of(sizes[is_used]),
            new_positions,
            self.counts[stays],
        )

    def find(self, hashes: Terms) -> tuple[Ints, Ints, Quarters]:
        """Return the postings of some terms: their positions among those, their texts, and their counts."""
        starts = self.edges[np.searchsorted(self.hashes, hashes)]
        sizes = self.edges[np.searchsorted(self.hashes, hashes, side="right")] - starts
        postings = joined_ranges(starts, sizes)
        terms = np.repeat(np.arange(len(hashes)), sizes)
        return terms, self.positions[postings].astype(np.int64), self.counts[postings]
