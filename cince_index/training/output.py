"""The folder that a trainer writes."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cince_index.encoders.trained.folder import MANIFEST
from cince_index.errors import InputError, StorageError
from cince_index.files import PathLike, staged


def check_output(out: PathLike, *, overwrite: bool) -> Path:
    """The absolute path of `out`, if a trainer may write there."""
    folder = Path(out).resolve()
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        if not any((folder / marker).is_file() for marker in (MANIFEST, "modules.json")):
            raise InputError(f"{folder} exists and is not an encoder's folder. Choose another place.")
        if not overwrite:
            raise InputError(
                f"{folder} already holds an encoder. Choose another place, or ask to --overwrite."
            )
    return folder


@contextmanager
def output_folder(out: PathLike, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder, which becomes `out` if the block succeeds. An old encoder stays until then."""
    folder = check_output(out, overwrite=overwrite)
    old = folder.with_name(f".replaced-{uuid.uuid4().hex}")
    try:
        with staged(folder) as draft:
            draft.mkdir()
            yield draft
            if check_output(folder, overwrite=overwrite).exists():
                folder.rename(old)
    except BaseException as error:
        if old.exists():
            old.rename(folder)
        if isinstance(error, OSError):
            raise StorageError(f"Can't write {folder} ({error}). Check its permissions and space.") from error
        raise
    shutil.rmtree(old, ignore_errors=True)
