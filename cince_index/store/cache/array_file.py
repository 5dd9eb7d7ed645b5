"""Writes arrays as consecutive `.npy` blocks after a checksum, and maps them back into memory."""

import hashlib
import io
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xxhash

_MAP_FROM_BYTES = 32_000_000
_ALIGNMENT = 64  # bytes. The checksum takes up the first block of this size.


def write_arrays(path: Path, arrays: Iterable[np.ndarray]) -> None:
    with path.open("wb+") as file:
        file.write(bytes(_ALIGNMENT))
        for array in arrays:
            np.save(file, np.ascontiguousarray(array), allow_pickle=False)
            file.write(bytes(_padding(file.tell())))
        checksum = _checksum(file)
        file.seek(0)
        file.write(checksum)


def read_arrays(path: Path) -> list[np.ndarray]:
    """Return the arrays, or raise OSError if the file is missing or damaged."""
    with path.open("rb") as file:
        if file.read(_ALIGNMENT) != _checksum(file):
            raise OSError(f"{path} is damaged")
        size = file.tell()
        file.seek(0)
        if size >= _MAP_FROM_BYTES:
            data = np.asarray(np.memmap(file, mode="r"))
        else:
            data = np.fromfile(file, np.uint8)
        arrays = []
        file.seek(_ALIGNMENT)
        while file.tell() < size:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            stop = file.tell() + math.prod(shape) * dtype.itemsize
            arrays.append(data[file.tell() : stop].view(dtype).reshape(shape))
            file.seek(stop + _padding(stop))
    return arrays


def _padding(position: int) -> int:
    return -position % _ALIGNMENT


def _checksum(file: io.BufferedIOBase) -> bytes:
    file.seek(_ALIGNMENT)
    return hashlib.file_digest(file, xxhash.xxh3_128).digest().ljust(_ALIGNMENT)
