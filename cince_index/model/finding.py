"""Finds the model that a name in a configuration stands for."""

from pathlib import Path

from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.model import general
from cince_index.model.model import CinceModel


def find_model(name: PathLike, *, device: str | None = None) -> tuple[CinceModel, str]:
    """Load a saved model, or a preset's general one.

    Args:
        name: A model's folder, or else a preset or edition as for `CinceModel.general`.
        device: As for `CinceModel.fit`.

    Returns:
        The model, and the name to keep for it: its folder's absolute path, or its edition.

    Raises:
        CinceError: The name is neither, or the model can't be loaded.
    """
    is_a_word = isinstance(name, str) and Path(name).name == name
    if not is_a_word or CinceModel.exists(name):
        return CinceModel.load(name, device=device), str(Path(name).absolute())
    try:
        edition = general.edition_for(name)
    except InputError as error:
        raise InputError(f"No model is saved in a folder {name!r}. {error}") from None
    return CinceModel.general(edition, device=device), edition
