"""Opens the store in a folder with the model that a caller expects, or creates it."""

from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import InputError, StorageError
from cince_index.files import PathLike
from cince_index.model.model import CinceModel
from cince_index.store.build import build
from cince_index.store.store import Store, exists


def open_store(
    path: PathLike, encoders: Encoders | EncoderSet | None, model: CinceModel | None, device: str | None
) -> Store:
    if model is None:
        return Store.open(path, encoders, device)
    store = Store.open(path, _checked(model).encoders if encoders is None else encoders, device)
    with store.closing_on_error():
        store.require_model(model)
    return store


def create_store(path: PathLike | None, model: CinceModel) -> Store:
    return Store.create(path, _checked(model))


def open_or_create_store(
    path: PathLike | None,
    encoders: Encoders | EncoderSet | None,
    model: CinceModel | None,
    passthrough: object,
    device: str | None,
) -> Store:
    if sum(choice is not None for choice in (encoders, model, passthrough)) > 1:
        raise InputError("Pass only one of `encoders`, `model` and `passthrough`.")
    if path is None or not exists(path):
        try:
            if passthrough is not None:
                return create_store(path, CinceModel.passthrough(passthrough, device=device))
            if model is not None:
                return create_store(path, model)
            preset = "default" if encoders is None else encoders
            return build(iter([]), path, preset, None, device=device, total=0)
        except StorageError:
            if path is None or not exists(path):  # Otherwise another process was quicker.
                raise
    return open_store(path, encoders if passthrough is None else [passthrough], model, device)


def _checked(model: object) -> CinceModel:
    if not isinstance(model, CinceModel):
        raise InputError(f"Pass a CinceModel, not a {type(model).__name__}. See CinceModel.passthrough.")
    return model
