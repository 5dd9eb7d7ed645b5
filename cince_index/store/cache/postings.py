"""Keeps an inverted index: for each term, the texts that have it, and how often."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, Mask, edges_of, joined_ranges
from cince_index.keywords.terms import Terms, flatten, term_counts, term_hashes

Positions = NDArray[np.uint32]
Quarters = NDArray[np.uint8]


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
        lengths, hashes, edges, positions, counts = zip(*pieces, strict=True)
        firsts = edges_of([len(piece) for piece in lengths]).astype(np.uint32)
        new_positions = np.concatenate(
            [piece + first for piece, first in zip(positions, firsts, strict=False)]
        )
        run_hashes = np.concatenate(hashes)
        run_sizes = np.concatenate([np.diff(piece) for piece in edges])
        runs = np.argsort(run_hashes, kind="stable")
        order = joined_ranges(edges_of(run_sizes)[runs], run_sizes[runs])
        new_hashes, first_runs = np.unique(run_hashes[runs], return_index=True)
        new_edges = edges_of(run_sizes[runs])[np.append(first_runs, len(runs))]
        return cls(
            np.concatenate(lengths),
            new_hashes,
            new_edges,
            new_positions[order],
            np.concatenate(counts)[order],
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
