"""Creates an index from files, or brings one up to date with them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest.changes import Changes
from cince_index.ingest.report import SyncReport
from cince_index.ingest.sources import Sources
from cince_index.model.model import CinceModel
from cince_index.store import listing, writes
from cince_index.store.build import build, finish_build
from cince_index.store.export import record_encoder_folders
from cince_index.store.records import Record
from cince_index.store.store import Store, exists

_RECORDS_PER_WRITE = 8192


def sync(store: Store, sources: Sources, *, prune: bool) -> SyncReport:
    """Bring an open index up to date. This also finishes a first run that was interrupted."""
    store.database.require_writable()
    changes = Changes(sources, listing.all_records(store), prune=prune)
    with store.tables() as tables:
        is_unfinished = tables.setting("unfinished")
    if is_unfinished:
        finish_build(store, changes.records())
    else:
        _add_all(store, changes.records())
    report = sources.reporter.report
    # Deleting comes last, so that a text which has only moved keeps its vectors.
    if stale_ids := changes.stale_ids():
        report.removed = writes.delete(store, stale_ids, None)
    if not (report.files or report.failed or prune):
        raise sources.no_text_error()
    return report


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


def from_files(sources: Sources, path: PathLike | None, choice: ModelChoice, *, prune: bool) -> Store:
    """Create the index, or sync the one in `path` if the choice agrees with its model."""
    if path is not None and Path(path).is_file():
        raise InputError(f"{path} is a file, so it can't be the index's folder.")
    if path is None or not exists(path):
        return _create(sources, path, choice)
    store = Store.open(path, choice.encoders, choice.device)  # This refuses other encoders.
    with store.closing_on_error():
        own = store.last_seen_model
        given = choice.given_model(own.encoders)
        if given:
            store.require_model(given)
        choice.require_dim(own)
        if choice.encoders is not None:
            record_encoder_folders(store)
        sync(store, sources, prune=prune)
    return store


def _create(sources: Sources, path: PathLike | None, choice: ModelChoice) -> Store:
    model = choice.given_model(choice.encoders)
    if model:
        choice.require_dim(model)
    records = Changes(sources, [], prune=False).records()
    first = next(records, None)
    if first is None:  # Nothing is created until there is something to put in it.
        raise sources.no_text_error()
    records = chain([first], records)
    if model is None:
        encoders = "default" if choice.encoders is None else choice.encoders
        return build(records, path, encoders, choice.dim, device=choice.device, source="files")
    store = Store.create(path, model)
    with store.closing_on_error():
        _add_all(store, records)
    return store


def _add_all(store: Store, records: Iterator[Record]) -> None:
    while batch := list(islice(records, _RECORDS_PER_WRITE)):
        writes.add(store, batch)
