"""Builds, writes and reads a segment: the vectors and terms of some consecutive rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cince_index.arrays import Floats, Ints, Mask
from cince_index.encoders.encoded import Encoded
from cince_index.model.fusion import Fusion
from cince_index.store.cache.array_file import read_arrays, write_arrays
from cince_index.store.cache.mentions import Mentions
from cince_index.store.cache.neighbours import MARGIN, Neighbours, clustered
from cince_index.store.cache.part_meanings import PartMeanings
from cince_index.store.cache.postings import Postings
from cince_index.store.cache.sketches import Sketches

if TYPE_CHECKING:
    from cince_index.store.cache.clusters import Clusters

# The clusters know only meanings, but keywords make further records near to a query.
_MARGIN_FOR_KEYWORDS = 3
_NO_CLUSTERS = [np.empty(0)] * 3


@dataclass(frozen=True, eq=False)
class Segment:
    """A segment never changes. It may hold rows that were deleted after it was built."""

    rows: Ints
    meanings: Floats
    sketches: Sketches
    parts: PartMeanings
    postings: Postings
    mentions: Mentions
    clusters: "Clusters | None" = None
    part_clusters: "Clusters | None" = None

    @classmethod
    def of(cls, rows: Ints, encoded: Encoded, fusion: Fusion) -> Self:
        meanings = fusion.document_meanings(encoded)
        sketches = Sketches.of(
            fusion.with_document_sketches(meanings, encoded), meanings, fusion.filler_width
        )
        parts = PartMeanings.of(encoded.parts, fusion)
        return cls(rows, meanings, sketches, parts, Postings.of(encoded.terms), Mentions.of(encoded.terms))

    @classmethod
    def joined(cls, pieces: Iterable[Self], most_rows: int, meaning_width: int) -> Self:
        """Join one or more pieces. Their meanings are large, so only one piece's are held at a time."""
        meanings = np.empty((most_rows, meaning_width), dtype=np.float32)
        count = 0
        rests = []
        for piece in pieces:
            meanings[count : count + len(piece.rows)] = piece.meanings
            count += len(piece.rows)
            rests.append((piece.rows, piece.sketches, piece.parts, piece.postings, piece.mentions))
        rows, sketches, parts, postings, mentions = zip(*rests, strict=True)
        return cls(
            np.concatenate(rows),
            meanings[:count],
            Sketches.joined(sketches),
            PartMeanings.joined(parts),
            Postings.joined(postings),
            Mentions.joined(mentions),
        )

    @property
    def terms(self) -> int:
        return len(self.mentions.hashes)

    def only(self, live: Mask) -> Self:
        """Leave out the deleted rows. `live` has a flag for each row number."""
        kept = self.flags(live)
        if kept.all():
            return self
        rests = (
            self.sketches.only(kept),
            self.parts.only(kept),
            self.postings.only(kept),
            self.mentions.only(kept),
        )
        return type(self)(self.rows[kept], self.meanings[kept], *rests)

    def clustered(self) -> Self:
        margin = _MARGIN_FOR_KEYWORDS if len(self.postings.hashes) else MARGIN
        return replace(
            self,
            clusters=clustered(self.meanings, margin=margin),
            part_clusters=clustered(self.parts.meanings),
        )

    def positions_of(self, rows: Ints) -> Ints:
        """Locate those of some sorted, live rows that this segment holds."""
        start, stop = self._span()
        held = rows[rows.searchsorted(start) : rows.searchsorted(stop)]
        return self.rows.searchsorted(held) if self._has_gaps() else held - start

    def rows_at(self, positions: Ints) -> Ints:
        return self.rows[positions] if self._has_gaps() else positions + self._span()[0]

    def flags(self, by_row_number: Mask) -> Mask:
        """Pick out the flags of this segment's rows."""
        return by_row_number[self.rows] if self._has_gaps() else by_row_number[slice(*self._span())]

    def neighbours(self, mask: Mask | None) -> Neighbours:
        return Neighbours(self.meanings, self.rows_at, self.clusters, mask)

    def part_neighbours(self, mask: Mask | None) -> Neighbours:
        def rows_at(parts: Ints) -> Ints:
            return self.rows[self.parts.owners(parts)]

        part_mask = None if mask is None else self.parts.flags(mask)
        return Neighbours(self.parts.meanings, rows_at, self.part_clusters, part_mask)

    def write(self, path: Path) -> None:
        arrays: list[Any] = [
            self.rows,
            self.meanings,
            *self.sketches,
            *self.parts,
            *self.postings,
            *self.mentions,
        ]
        for clusters in (self.clusters, self.part_clusters):
            arrays += clusters.to_arrays() if clusters else _NO_CLUSTERS
        write_arrays(path, arrays)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raise OSError if the file is missing or damaged, since FAISS can crash on such a one."""
        arrays = iter(read_arrays(path))
        return cls(
            rows=next(arrays),
            meanings=next(arrays),
            sketches=Sketches(*islice(arrays, len(Sketches._fields))),
            parts=PartMeanings(*islice(arrays, len(PartMeanings._fields))),
            postings=Postings(*islice(arrays, len(Postings._fields))),
            mentions=Mentions(*islice(arrays, len(Mentions._fields))),
            clusters=_read_clusters(arrays),
            part_clusters=_read_clusters(arrays),
        )

    def _span(self) -> tuple[int, int]:
        return (int(self.rows[0]), int(self.rows[-1]) + 1) if len(self.rows) else (0, 0)

    def _has_gaps(self) -> bool:
        """Without gaps, rows and positions need no look-up."""
        start, stop = self._span()
        return stop - start > len(self.rows)


def _read_clusters(arrays: Iterator[np.ndarray]) -> "Clusters | None":
    index, labels, settings = islice(arrays, len(_NO_CLUSTERS))
    if not len(index):
        return None
    from cince_index.store.cache.clusters import Clusters

    return Clusters.from_arrays(index, labels, settings)
