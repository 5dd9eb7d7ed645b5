"""Getting what USE and LASER need: optional packages, and weights from a folder or the web."""

import importlib
import shutil
import tarfile
import urllib.request
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from types import ModuleType
from typing import TypeVar
from urllib.parse import urlsplit

import xxhash
from filelock import FileLock

from cince_index.errors import EncoderError
from cince_index.files import cache_folder, files_digest, staged
from cince_index.progress import report

Loaded = TypeVar("Loaded")

_SILENCE_SECONDS = 60
_CHUNK_BYTES = 1 << 20
_SEAL = ".digest"


def require(module: str, *, extra: str) -> ModuleType:
    """Import a module that comes with one of our extras."""
    try:
        with warnings.catch_warnings():
            # tensorflow-hub and jieba both trip this warning, and users can do nothing about it.
            warnings.filterwarnings("ignore", "pkg_resources is deprecated")
            return importlib.import_module(module)
    except ImportError as error:
        raise EncoderError(
            f'The {extra} encoder can\'t import {module} ({error}). Run: pip install "cince-index[{extra}]"'
        ) from error


def locate(source: str, *, kind: str) -> str:
    """A web address, or the absolute path of an existing folder: the same from any working directory."""
    if _is_address(source):
        if "@" in source.split("/")[2] or source.partition("?")[2] not in ("", "tf-hub-format=compressed"):
            raise EncoderError(
                "An address is saved with the model, so it can't hold a password or a token after `?`. "
                f"Download the files yourself and pass {kind}:FOLDER."
            )
        return source
    folder = Path(source).expanduser()
    if not source or not folder.is_dir():
        raise EncoderError(
            f"'{source}' is neither a folder nor a web address. "
            f"Pass {kind}:FOLDER with the model's unpacked files, or plain '{kind}' to download them."
        )
    return str(folder.resolve())


def obtain(
    location: str, *, kind: str, fetch: Callable[[str, Path], None], load: Callable[[Path], Loaded]
) -> Loaded:
    """`load` a folder, or the cached copy of an address, which `fetch(address, folder)` makes when needed."""
    if not _is_address(location):
        return load(Path(location))
    folder = cache_folder(kind) / xxhash.xxh3_64_hexdigest(location.encode())
    with _explained(location, kind):
        if not _is_whole(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not _is_whole(folder):  # another process may have fetched it while we waited
                    shutil.rmtree(folder, ignore_errors=True)
                    with staged(folder) as draft:
                        draft.mkdir()
                        fetch(location, draft)
                        load(draft)  # a proxy's sign-in page arrives whole too, and must not be kept
                        (draft / _SEAL).write_bytes(_digest(draft))
    return load(folder)


def download(url: str, target: Path, *, has_checksum: bool = False) -> None:
    """Save the whole of `url` as `target`, or raise. `has_checksum`: a cut would show when unpacking."""
    stage = f"Downloading {urlsplit(url).path.lstrip('/')} (bytes)"
    with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response, target.open("wb") as file:
        total = response.length
        if total is None and not response.chunked and not has_checksum:
            raise OSError("the server gives no length, so a cut file would pass for a whole one")
        while chunk := response.read(_CHUNK_BYTES):
            file.write(chunk)
            report(stage, file.tell(), total)
        if total is not None and file.tell() != total:
            raise OSError(f"the connection closed after {file.tell()} of {total} bytes")


def check_unchanged(spec: str, found: dict[str, str], expected: dict[str, str]) -> None:
    """Refuse a copy of an encoder, say on another machine, that found other files than its original."""
    if found != expected:
        raise EncoderError(f"{spec} holds other files here than where it was first loaded. Copy them over.")


@contextmanager
def _explained(address: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (
        OSError,
        EOFError,
        ValueError,
        HTTPException,
        tarfile.TarError,
        zlib.error,
        EncoderError,
    ) as error:
        raise EncoderError(
            f"Can't download {address} into {cache_folder(kind)}: {str(error).rstrip('.')}. "
            f"Try again, or get the files another way and pass {kind}:FOLDER."
        ) from error


def _is_address(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def _is_whole(folder: Path) -> bool:
    seal = folder / _SEAL
    return seal.is_file() and seal.read_bytes() == _digest(folder)


def _digest(folder: Path) -> bytes:
    return files_digest(visible_files(folder)).encode()


def visible_files(folder: Path) -> list[Path]:
    """The files at any depth, in a fixed order, without hidden ones such as a file manager leaves."""
    return sorted((path for path in folder.rglob("[!.]*") if path.is_file()), key=Path.as_posix)
