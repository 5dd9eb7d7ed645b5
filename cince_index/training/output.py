"""Writes a trainer's folder whole or not at all, and never over anything but an encoder."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cince_index.encoders.trained import MANIFEST
from cince_index.errors import InputError, StorageError
from cince_index.files import PathLike, staged

_ENCODER_MARKERS = (MANIFEST, "modules.json")  # The second marks a sentence-transformers folder.


@contextmanager
def output_folder(out: PathLike, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder, which becomes `out` if the block succeeds. An old encoder stays until then."""
    folder = Path(out).resolve()
    _check_may_write(folder, overwrite=overwrite)
    backup = folder.with_name(f".replaced-{uuid.uuid4().hex}")
    try:
        with staged(folder) as draft:
            draft.mkdir()
            yield draft
            _check_may_write(folder, overwrite=overwrite)  # Something may have appeared during training.
            if folder.exists():
                folder.rename(backup)
    except BaseException as error:
        if backup.exists():
            backup.rename(folder)
        if isinstance(error, OSError):
            raise StorageError(f"Can't write {folder} ({error}). Check its permissions and space.") from error
        raise
    shutil.rmtree(backup, ignore_errors=True)


def _check_may_write(folder: Path, *, overwrite: bool) -> None:
    """Raise InputError unless the folder is missing, is empty, or holds an encoder that may be replaced."""
    if not folder.exists():
        return
    if folder.is_dir() and not any(folder.iterdir()):
        return
    if not any((folder / marker).is_file() for marker in _ENCODER_MARKERS):
        raise InputError(f"{folder} exists and is not an encoder's folder. Choose another place.")
    if not overwrite:
        raise InputError(f"{folder} already holds an encoder. Choose another place, or ask to --overwrite.")
