"""Turns the bytes of a user's file into text, and names the file when that or its parsing fails."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from cince_index.errors import InputError

Note = Callable[[str], None]  # Tells the user what a reader chose or left out.

_UNICODE_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16"]
_COLOUR_CODE = r"\x1b\[[0-9;]*[mK]"  # Logs keep these from the terminal.
_BLOCK_BYTES = 64_000
_SAMPLE_BYTES = 1_000_000


def ignore_note(message: str) -> None:
    """Drop a note, for callers that have nowhere to show it."""


class TextFile:
    """Knows a file's encoding, so that its text can be streamed more than once.

    Args:
        path: The file.
        encoding: It applies only to a file that isn't evidently Unicode. By default it is guessed.
        note: Is told of a guessed encoding. Without it, the guess is a `UnicodeWarning`.
    """

    def __init__(self, path: Path, encoding: str | None = None, note: Note | None = None) -> None:
        detected = _detect_encoding(_sample(path), encoding)
        if not detected:
            raise InputError(
                "it holds binary data or control characters. If it is text, save it as plain UTF-8."
            )
        self._path = path
        self._encoding = detected
        if encoding or detected.lower().startswith(("utf", "ascii")):
            return
        if note:
            note(f"Read as {detected}. If letters come out wrong, pass --encoding.")
        else:
            advice = "If letters come out wrong, save it as UTF-8."
            warnings.warn(f"{path} is read as {detected}. {advice}", UnicodeWarning, stacklevel=2)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Yield the text as a stream, with a line feed for every line end."""
        with self._path.open("rb") as file, TextIOWrapper(file, self._encoding) as stream:
            try:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
            except UnicodeDecodeError as error:
                place = file.tell() - len(error.object) + error.start
                raise InputError(f"byte {place:,} is not {self._encoding}. Save it as UTF-8.") from error


def read_text(path: Path, encoding: str | None = None, note: Note | None = None) -> str:
    """Return the whole text of a `TextFile`, without colour codes."""
    with TextFile(path, encoding, note).open() as stream:
        return re.sub(_COLOUR_CODE, "", stream.read())


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Put the path in front of the block's errors, as a reader's own errors give only the line."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from error
    except InputError as error:
        raise InputError(f"{path}, {error}") from error


def _sample(path: Path) -> bytes:
    """Return the part of a file that tells its encoding. It may be ASCII until its last word."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
        first = next((number for number, block in enumerate(blocks) if not block.isascii()), 0)
        file.seek(first * _BLOCK_BYTES)
        return re.sub(_COLOUR_CODE.encode(), b"", file.read(2 * _SAMPLE_BYTES))


def _detect_encoding(sample: bytes, encoding: str | None) -> str | None:
    import chardet

    if encoding:
        candidates = [encoding, *_UNICODE_ENCODINGS]
        result = chardet.detect(
            sample, max_bytes=_SAMPLE_BYTES, include_encodings=candidates, no_match_encoding=encoding
        )
    else:
        # Given the DOS and Mac encodings too, chardet picks one of those for a short Windows file.
        result = chardet.detect(
            sample,
            max_bytes=_SAMPLE_BYTES,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            no_match_encoding=None,
        )
    return result["encoding"]
