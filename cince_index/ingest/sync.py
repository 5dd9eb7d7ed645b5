"""Creates an index from files, or brings one up to date with them."""

from collections.abc import Iterator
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
from cince_index.store import writes
from cince_index.store.build import build, finish_build
from cince_index.store.export import record_encoder_folders
from cince_index.store.records import Record
from cince_index.store.store import Store, exists

_RECORDS_PER_WRITE = 8192


def sync(store: Store, sources: Sources, *, prune: bool) -> SyncReport:
    """Bring an open index up to date. This also finishes a first run that was interrupted."""
    store.database.require_writable()
    changes = Changes(sources, store.records(), prune=prune)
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


def from_files(
    sources: Sources,
    path: PathLike | None,
    encoders: Encoders | EncoderSet | None,
    dim: int | None,
    *,
    model: CinceModel | PathLike | None,
    device: str | None,
    prune: bool,
) -> Store:
    """Create the index, or sync the one in `path` if the arguments agree with it."""
    if path is not None and Path(path).is_file():
        raise InputError(f"{path} is a file, so it can't be the index's folder.")
    if path is None or not exists(path):
        return _create(sources, path, encoders, dim, model, device)
    store = Store.open(path, encoders, device)  # This refuses other encoders.
    with store.closing_on_error():
        own = store.last_seen_model
        if model is not None and _loaded(model, own.encoders, None).fingerprint != own.fingerprint:
            raise InputError("The index has another model. Leave out the model, or use a new folder.")
        _require_dim(own, dim)
        if encoders is not None:
            record_encoder_folders(store)
        sync(store, sources, prune=prune)
    return store


def _create(
    sources: Sources,
    path: PathLike | None,
    encoders: Encoders | EncoderSet | None,
    dim: int | None,
    model: CinceModel | PathLike | None,
    device: str | None,
) -> Store:
    if model is not None:
        model = _loaded(model, encoders, device)
        _require_dim(model, dim)
    records = Changes(sources, [], prune=False).records()
    first = next(records, None)
    if first is None:  # Nothing is created until there is something to put in it.
        raise sources.no_text_error()
    records = chain([first], records)
    if model is None:
        return build(records, path, "default" if encoders is None else encoders, dim, device=device)
    store = Store.create(path, model)
    with store.closing_on_error():
        _add_all(store, records)
    return store


def _add_all(store: Store, records: Iterator[Record]) -> None:
    while batch := list(islice(records, _RECORDS_PER_WRITE)):
        writes.add(store, batch)


def _loaded(
    model: CinceModel | PathLike, encoders: Encoders | EncoderSet | None, device: str | None
) -> CinceModel:
    return model if isinstance(model, CinceModel) else CinceModel.load(model, encoders, device=device)


def _require_dim(model: CinceModel, dim: int | None) -> None:
    if dim not in (None, model.dim):
        raise InputError(f"The model has {model.dim} dimensions, not {dim}. Leave out dim, or start anew.")
