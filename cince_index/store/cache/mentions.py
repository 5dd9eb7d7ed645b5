"""Holds each text's terms in their order, from which a search tells how near they stand."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Ints, Mask, edges_of, joined_ranges
from cince_index.keywords.terms import NO_TERMS, Terms

ShortHashes = NDArray[np.uint32]


class Mentions(NamedTuple):
    """The mentions of the text at position `i` run from `edges[i]` to before `edges[i + 1]`."""

    edges: Ints
    hashes: ShortHashes

    @classmethod
    def of(cls, texts: Sequence[Terms]) -> Self:
        return cls(
            edges_of([len(terms) for terms in texts]), short_hashes(np.concatenate([NO_TERMS, *texts]))
        )

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        sizes = np.concatenate([np.diff(piece.edges) for piece in pieces])
        return cls(edges_of(sizes), np.concatenate([piece.hashes for piece in pieces]))

    def only(self, kept: Mask) -> Self:
        sizes = np.diff(self.edges)
        return type(self)(edges_of(sizes[kept]), self.hashes[np.repeat(kept, sizes)])

    def at(self, positions: Ints) -> tuple[Ints, ShortHashes]:
        """Return how many mentions each of some texts has, and all of those."""
        starts = self.edges[positions]
        sizes = self.edges[positions + 1] - starts
        return sizes, self.hashes[joined_ranges(starts, sizes)]


def short_hashes(terms: Terms) -> ShortHashes:
    """Keep the top half of each hash, which is plenty to tell a query's terms from a few records' others."""
    return (terms >> np.uint64(32)).astype(np.uint32)
