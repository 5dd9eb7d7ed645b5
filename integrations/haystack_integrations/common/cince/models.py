"""Loads the model that a component names, and names it so that a saved pipeline gets the same one."""

import os
from pathlib import Path

from cince_index import CinceModel, EncoderError, InputError, find_model

PathLike = str | os.PathLike[str]


class NamedModel:
    """Stands for a preset's general model or a saved one, which is loaded on first use."""

    def __init__(self, name: PathLike, fingerprint: str | None, device: str | None) -> None:
        if not isinstance(name, str | os.PathLike):
            raise InputError(
                f"`model` must be a preset's name or a model's folder, not a {type(name).__name__}. "
                "Call `model.save(folder)`, and pass that folder."
            )
        # A folder is looked for where it is now, even if the model is loaded later.
        self._name = Path(name).absolute() if CinceModel.exists(name) else name
        self._fingerprint = fingerprint
        self._device = device
        self._model: CinceModel | None = None

    def load(self) -> CinceModel:
        if self._model is None:
            model, self._name = find_model(self._name, device=self._device)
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
        return {"model": str(self._name), "fingerprint": model.fingerprint}
