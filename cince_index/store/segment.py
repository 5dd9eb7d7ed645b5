"""The search structures for one run of row numbers. They never change once built."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints
from cince_index.keywords.terms import Terms, flatten, term_counts, term_hashes
from cince_index.model.model import CinceModel
from cince_index.store.tables import Tables

if TYPE_CHECKING:  # FAISS is loaded with the first segment, not with the package.
    from cince_index.store.neighbours import Neighbours

_MAP_FROM_BYTES = 32_000_000
_ALIGNMENT = 64


@dataclass(frozen=True)
class Segment:
    number: int  # The write that it covers, and that write's stamp.
    stamp: int
    rows: Ints
    neighbours: "Neighbours"
    lengths: Floats  # Each row's number of terms.
    hashes: Terms  # Sorted. The postings of hashes[i] run from edges[i] to edges[i + 1].
    edges: Ints
    posted_positions: NDArray[np.uint32]
    posted_counts: NDArray[np.uint8]

    @classmethod
    def build(cls, tables: Tables, model: CinceModel, start: int, stop: int, *, exact: bool) -> "Segment":
        from cince_index.store.neighbours import Neighbours

        rows, vectors = np.empty(stop - start, np.int64), np.empty((stop - start, model.dim), np.float32)
        terms: list[Terms] = []
        for some_rows, encoded in tables.scan(start, stop):
            batch = slice(len(terms), len(terms) + len(some_rows))
            rows[batch], vectors[batch] = some_rows, model.fusion.vectors(encoded, "document")
            terms += encoded.terms
        positions, posted = flatten(terms)
        lengths = np.bincount(positions, term_counts(posted), len(terms)).astype(np.float32)
        order = np.argsort(posted)
        posted = posted[order]
        hashes, firsts = np.unique(term_hashes(posted), return_index=True)
        write = tables.last_write()
        return cls(
            write.number,
            write.stamp,
            rows[: len(terms)],
            Neighbours.build(vectors[: len(terms)], exact=exact),
            lengths,
            hashes,
            np.append(firsts, len(posted)),
            positions.astype(np.uint32)[order],
            posted.astype(np.uint8),
        )

    def postings(self, hashes: Terms) -> tuple[Ints, Ints, Floats]:
        """For each occurrence of one of `hashes` in a row: which hash, the row, and the count there."""
        starts = self.edges[np.searchsorted(self.hashes, hashes)]
        sizes = self.edges[np.searchsorted(self.hashes, hashes, side="right")] - starts
        which = np.repeat(np.arange(len(hashes)), sizes)
        posted = np.arange(len(which)) + (starts - (np.cumsum(sizes) - sizes))[which]
        return which, self.rows[self.posted_positions[posted]], term_counts(self.posted_counts[posted])

    def write(self, path: Path) -> None:
        """Consecutive `.npy` arrays, after a checksum of them: FAISS can crash on a damaged file."""
        head = np.array([self.number, self.stamp, self.neighbours.depth])
        arrays = self.rows, self.lengths, self.hashes, self.edges, self.posted_positions, self.posted_counts
        with path.open("wb+") as file:
            file.write(bytes(_ALIGNMENT))
            for array in (head, self.neighbours.to_bytes(), *arrays):
                np.save(file, array, allow_pickle=False)
                file.write(bytes(-file.tell() % _ALIGNMENT))
            checksum = _checksum(file)
            file.seek(0)
            file.write(checksum)

    @classmethod
    def read(cls, path: Path) -> "Segment":
        """Raises OSError if the file is missing or damaged."""
        from cince_index.store.neighbours import Neighbours

        with path.open("rb") as file:
            if file.read(_ALIGNMENT) != _checksum(file):
                raise OSError(f"{path} is damaged")
            size = file.tell()
            file.seek(0)
            data = (
                np.asarray(np.memmap(file, mode="r"))
                if size >= _MAP_FROM_BYTES
                else np.fromfile(file, np.uint8)
            )
            arrays: list[Any] = []
            file.seek(_ALIGNMENT)
            while file.tell() < size:
                np.lib.format.read_magic(file)
                (length,), _, dtype = np.lib.format.read_array_header_1_0(file)
                stop = file.tell() + length * dtype.itemsize
                arrays.append(data[file.tell() : stop].view(dtype))
                file.seek(stop + -stop % _ALIGNMENT)
        head, index, rows, *keywords = arrays
        number, stamp, depth = head.tolist()
        return cls(number, stamp, rows, Neighbours.from_bytes(index, depth), *keywords)


def _checksum(file: io.BufferedIOBase) -> bytes:
    file.seek(_ALIGNMENT)
    return hashlib.file_digest(file, xxhash.xxh3_128).digest().ljust(_ALIGNMENT)
