"""Loads the model that a component names, and names it so that a saved pipeline gets the same one."""

import os
from pathlib import Path

from cince_index import CinceModel, EncoderError, InputError

PathLike = str | os.PathLike[str]


class NamedModel:
    """Stands for a preset's general model or a saved one, which is loaded on first use."""

    def __init__(self, name: PathLike, fingerprint: str | None, device: str | None) -> None:
        if not isinstance(name, str | os.PathLike):
            raise InputError(
                f"`model` must be a preset's name or a model's folder, not a {type(name).__name__}. "
                "Call `model.save(folder)`, and pass that folder."
            )
        self._is_folder = not isinstance(name, str) or Path(name).name != name or CinceModel.exists(name)
        self._name = str(Path(name).absolute() if self._is_folder else name)
        self._fingerprint = fingerprint
        self._device = device
        self._model: CinceModel | None = None

    def load(self) -> CinceModel:
        if self._model is None:
            model = self._read()
            if self._fingerprint not in (None, model.fingerprint):
                raise EncoderError(
                    f"The model {self._name} has the fingerprint {model.fingerprint}, not "
                    f"{self._fingerprint}, so its vectors differ. Put the earlier model back, or leave "
                    "out `fingerprint` and embed all documents again."
                )
            self._model = model
        return self._model

    def parameters(self) -> dict[str, str | None]:
        """Return the arguments that give this very model in any later release."""
        model = self.load()
        return {"model": self._name if self._is_folder else model.preset, "fingerprint": model.fingerprint}

    def _read(self) -> CinceModel:
        if self._is_folder:
            return CinceModel.load(self._name, device=self._device)
        try:
            return CinceModel.general(self._name, device=self._device)
        except InputError as error:
            raise InputError(f"No model is saved in a folder {self._name!r}. {error}") from None
