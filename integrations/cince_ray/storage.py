"""Reads and writes small files on any file system that Arrow knows, such as a local disk or S3."""

from pathlib import Path

import pyarrow.fs

_DRAFT = ".draft"


class Location:
    """Stands for a file or folder, given as a path or a URI.

    Attributes:
        name: The path or URI as the user gave it, for messages.
        filesystem: The file system that holds it.
        path: Its path within that file system.
    """

    def __init__(self, name: str) -> None:
        uri = name if "://" in name else Path(name).resolve()
        filesystem, path = pyarrow.fs.FileSystem.from_uri(uri)
        self.name = name
        self.filesystem = filesystem
        self.path: str = path.rstrip("/")

    def is_inside(self, other: "Location") -> bool:
        """Return whether this is `other`, or lies somewhere below it."""
        return self.filesystem.equals(other.filesystem) and f"{self.path}/".startswith(f"{other.path}/")

    def is_empty(self) -> bool:
        """Return whether this folder is missing, or holds no more than an unfinished `write`."""
        entries = self.filesystem.get_file_info(pyarrow.fs.FileSelector(self.path, allow_not_found=True))
        return all(entry.base_name == _DRAFT for entry in entries)

    def child(self, name: str) -> str:
        """Return the path of an entry in this folder."""
        return f"{self.path}/{name}"

    def has_file(self, name: str) -> bool:
        return bool(self.filesystem.get_file_info(self.child(name)).is_file)

    def read(self, name: str) -> bytes:
        with self.filesystem.open_input_file(self.child(name)) as file:
            return bytes(file.read())

    def write(self, name: str, data: bytes) -> None:
        """Write a file in this folder, so that it appears whole or not at all."""
        with self.filesystem.open_output_stream(self.child(_DRAFT)) as file:
            file.write(data)
        self.filesystem.move(self.child(_DRAFT), self.child(name))
