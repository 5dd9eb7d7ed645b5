"""Turns the bytes of a user's file into text, and names the file when that or its parsing fails."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cince_index.errors import InputError

Note = Callable[[str], None]  # Tells the user what a reader chose or left out.

_UNICODE_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16"]
_COLOUR_CODE = r"\x1b\[[0-9;]*[mK]"  # Logs keep these from the terminal.


def ignore_note(message: str) -> None:
    """Drop a note, for callers that have nowhere to show it."""


def read_text(path: Path, encoding: str | None = None, note: Note = ignore_note) -> str:
    """Return the text of a file, with a line feed for every line end, and without colour codes.

    `encoding` applies only to a file that isn't evidently Unicode. Without it, the encoding of such a file
    is guessed, and `note` is told the guess.
    """
    data = path.read_bytes()
    detected = _detect_encoding(re.sub(_COLOUR_CODE.encode(), b"", data), encoding)
    if not detected:
        raise InputError("it holds binary data or control characters. If it is text, save it as plain UTF-8.")
    if not encoding and not detected.lower().startswith(("utf", "ascii")):
        note(f"Read as {detected}. If letters come out wrong, pass --encoding.")
    try:
        text = data.decode(detected)
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start:,} is not {detected}. Save it as UTF-8.") from error
    return re.sub(_COLOUR_CODE, "", text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Put the path in front of the block's errors, as a reader's own errors give only the line."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from error
    except InputError as error:
        raise InputError(f"{path}, {error}") from error


def _detect_encoding(data: bytes, encoding: str | None) -> str | None:
    import chardet

    max_bytes = len(data) + 1  # A file may be ASCII until its last word.
    if encoding:
        candidates = [encoding, *_UNICODE_ENCODINGS]
        result = chardet.detect(
            data, max_bytes=max_bytes, include_encodings=candidates, no_match_encoding=encoding
        )
    else:
        # Given the DOS and Mac encodings too, chardet picks one of those for a short Windows file.
        result = chardet.detect(
            data, max_bytes=max_bytes, encoding_era=chardet.EncodingEra.MODERN_WEB, no_match_encoding=None
        )
    return result["encoding"]
