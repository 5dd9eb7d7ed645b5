"""Chooses between making an index from files and syncing the one that is there, and checks its model."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.report import Reporter, SyncReport
from cince_index.ingest.sources import Paths
from cince_index.ingest.sync import first_sync, sync
from cince_index.model.model import CinceModel
from cince_index.store.build import begin_build
from cince_index.store.export import record_encoder_folders
from cince_index.store.store import AlreadyThere, Store, exists


@dataclass(frozen=True)
class ModelChoice:
    """Holds the arguments of `Index.from_files` that say which model the index is to have."""

    encoders: Encoders | EncoderSet | None
    dim: int | None
    model: CinceModel | PathLike | None
    device: str | None

    def given_model(self, encoders: Encoders | EncoderSet | None) -> CinceModel | None:
        """Return the model that was passed, if any, once it has proved to have these encoders."""
        if self.model is None:
            return None
        if isinstance(self.model, CinceModel):
            if encoders is not None:
                EncoderSet.restore(self.model.encoders.record, encoders, self.device)
            return self.model
        return CinceModel.load(self.model, encoders, device=self.device)

    def require_dim(self, model: CinceModel) -> None:
        if self.dim not in (None, model.dim):
            raise InputError(
                f"The model has {model.dim} dimensions, not {self.dim}. Leave out dim, or start anew."
            )


def from_files(
    paths: Paths, folder: PathLike | None, choice: ModelChoice, options: SyncOptions, reporter: Reporter
) -> Store:
    """Create the index, or sync the one in `folder` if the choice agrees with its model."""
    if folder is not None and Path(folder).is_file():
        raise InputError(f"{folder} is a file, so it can't be the index's folder.")
    if folder is None or not exists(folder):
        try:
            return first_sync(partial(_new_store, folder, choice, options), folder, paths, options, reporter)
        except AlreadyThere:  # Another process was quicker.
            reporter.report = SyncReport()
    assert folder is not None
    store = Store.open(folder, choice.encoders, choice.device)  # This refuses other encoders.
    with store.closing_on_error():
        own = store.last_seen_model
        given = choice.given_model(own.encoders)
        if given:
            store.require_model(given)
        choice.require_dim(own)
        if choice.encoders is not None and not options.dry_run:
            record_encoder_folders(store)
        sync(store, paths, options, reporter)
    return store


def _new_store(folder: PathLike | None, choice: ModelChoice, options: SyncOptions) -> Store:
    if options.dry_run:  # Nothing is encoded or kept, so no model need be loaded.
        return begin_build(None, "keywords", None, None)
    model = choice.given_model(choice.encoders)
    if model:
        choice.require_dim(model)
        return Store.create(folder, model)
    return begin_build(
        folder, "default" if choice.encoders is None else choice.encoders, choice.dim, choice.device
    )
