"""Builds, writes and reads a segment: the search structures for one span of row numbers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from cince_index.arrays import Ints
from cince_index.keywords.terms import Terms
from cince_index.model.fusion import Fusion
from cince_index.store.array_file import read_arrays, write_arrays
from cince_index.store.postings import Postings
from cince_index.store.tables import Tables
from cince_index.store.vectors import SegmentBlock

if TYPE_CHECKING:  # FAISS is loaded with the first segment, not with the package.
    from cince_index.store.neighbours import Neighbours


@dataclass
class Segment:
    """A segment never changes. It may hold rows that were deleted after it was built."""

    write_number: int  # The last write that it covers.
    write_stamp: int
    rows: Ints
    neighbours: "Neighbours"
    postings: Postings
    _block: SegmentBlock | None = field(default=None, init=False)

    @classmethod
    def build(cls, tables: Tables, fusion: Fusion, start: int, stop: int, *, exact: bool) -> Self:
        from cince_index.store.neighbours import Neighbours

        rows = np.empty(stop - start, np.int64)
        vectors = np.empty((stop - start, fusion.dim), np.float32)
        terms: list[Terms] = []
        for batch_rows, encoded in tables.scan(start, stop):
            batch = slice(len(terms), len(terms) + len(batch_rows))
            rows[batch] = batch_rows
            vectors[batch] = fusion.document_vectors(encoded)
            terms += encoded.terms
        count = len(terms)  # Fewer than the span, if rows were deleted.
        neighbours = Neighbours.build(vectors[:count], exact=exact)
        write = tables.last_write()
        return cls(write.number, write.stamp, rows[:count], neighbours, Postings.of(terms))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raise OSError if the file is missing or damaged, since FAISS can crash on such a one."""
        from cince_index.store.neighbours import Neighbours

        head, faiss_bytes, rows, *postings = read_arrays(path)
        write_number, write_stamp, depth = head.tolist()
        neighbours = Neighbours.from_bytes(faiss_bytes, depth)
        return cls(write_number, write_stamp, rows, neighbours, Postings(*postings))

    def write(self, path: Path) -> None:
        head = np.array([self.write_number, self.write_stamp, self.neighbours.depth])
        write_arrays(path, [head, self.neighbours.to_bytes(), self.rows, *self.postings])

    def block(self, fusion: Fusion) -> SegmentBlock:
        """Return the vectors of an exact segment. `fusion` is the one that it was built with."""
        if self._block is None:
            self._block = SegmentBlock(self.rows, self.neighbours.exact_vectors(), fusion)
        return self._block
