"""Builds an index in bulk: it streams, commits as it goes, and at the end fits on a sample of everything."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from pathlib import Path

from cince_index.encoders.encoded import Encoded, TextViews
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import StorageError
from cince_index.files import PathLike
from cince_index.model.fusion import divide_width
from cince_index.model.model import CinceModel
from cince_index.progress import on_progress, report
from cince_index.store import listing, refit, writes
from cince_index.store.locks import file_lock
from cince_index.store.records import Record
from cince_index.store.store import Store, already_there, exists, is_unfinished
from cince_index.store.tables import Tables
from cince_index.store.writes import Upsert

_FIRST_BATCH = 256
_LARGEST_BATCH = 8192


def build(
    records: Iterator[Record],
    path: PathLike | None,
    encoders: Encoders | EncoderSet,
    dim: int | None,
    *,
    device: str | None,
    total: int | None,
) -> Store:
    """Build a new index, or resume the unfinished one in `path`. `total` is for the progress reports."""
    if path is not None and exists(path):
        return _resume(records, path, encoders, dim, device, total)
    first_batch = list(islice(records, _FIRST_BATCH))
    loaded = EncoderSet.load(encoders, device=device)
    dim = sum(divide_width(loaded, dim))  # Refuses a bad `dim` before the long part.
    # Nothing is created before the encoders have shown that they work.
    texts = [record.text for record in first_batch]
    known = loaded.encode(texts, "document").by_text(texts)
    with _only_build(path):
        store = Store.create(path, _unfitted(loaded, dim), fitted_on=0, unfinished="texts")
        with store.closing_on_error():
            _finish(store, _batches(chain(first_batch, records), total), known, dim, Tables.upsert)
    return store


def begin_build(
    path: PathLike | None, encoders: Encoders | EncoderSet, dim: int | None, device: str | None
) -> Store:
    """Create an empty index for the records of files. Follow with `finish_build`."""
    loaded = EncoderSet.load(encoders, device=device)
    unfitted = _unfitted(loaded, sum(divide_width(loaded, dim)))
    return Store.create(path, unfitted, fitted_on=0, unfinished="files")


def finish_build(store: Store, records: Iterator[Record], upsert: Upsert) -> None:
    """Add the files' remaining records to an open, unfinished index, and fit it at the width that it has."""
    with _only_build(store.database.folder):
        with store.tables() as tables:
            if tables.setting("unfinished") == "texts":
                raise StorageError(
                    f"{store.database.place} holds an unfinished build that isn't from files. "
                    "Resume it with `Index.build`. Or delete that folder, or choose another."
                )
        _finish(store, _batches(records, total=None), {}, store.last_seen_model.dim, upsert)


def _unfitted(encoders: EncoderSet, dim: int) -> CinceModel:
    return CinceModel.fit_encoded([], encoders.encode([], "document"), encoders, dim)


def _resume(
    records: Iterator[Record],
    path: PathLike,
    encoders: Encoders | EncoderSet,
    dim: int | None,
    device: str | None,
    total: int | None,
) -> Store:
    with _only_build(path) if is_unfinished(path) else nullcontext():
        if not is_unfinished(path):  # Its build may have ended just before the lock was free.
            raise already_there(path, "open that one and add to it")
        store = Store.open(path, encoders, device)
        with store.closing_on_error():
            dim = sum(divide_width(store.last_seen_model.encoders, dim))
            changed, done = _pass_stored(store, records)
            _finish(store, _batches(chain(changed, records), total, done), {}, dim, Tables.upsert)
    return store


def _pass_stored(store: Store, records: Iterator[Record]) -> tuple[list[Record], int]:
    """Read past the records whose ids are stored. Return those that differ, and the number of the others.

    They must come first and must all come, or the result would be a mix of two builds.
    """
    unseen = {record.id for record in listing.all_records(store)}
    stored_count = len(unseen)
    changed: dict[str, Record] = {}
    while unseen:
        record = next(records, None)
        stored = listing.get(store, [record.id]) if record else []
        if not (record and stored):
            raise StorageError(
                f"{store.database.place} holds an unfinished build of other records, such as "
                f"{min(unseen)!r:.60}. To resume it, pass the same records in the same order. "
                "Or delete that folder, or choose another."
            )
        unseen.discard(record.id)
        changed.pop(record.id, None)
        if repr(stored) != repr([record]):  # To `==`, 1 and True are the same.
            changed[record.id] = record
    return list(changed.values()), stored_count - len(changed)


def _only_build(path: PathLike | None) -> AbstractContextManager[None]:
    if path is None:
        return nullcontext()
    refusal = f"Another build is running in {path}. Wait for it to end, or choose another folder."
    return file_lock(Path(path) / ".build.lock", refusal, wait_seconds=0)


def _finish(
    store: Store, batches: Iterator[list[Record]], known: dict[str, TextViews], dim: int, upsert: Upsert
) -> None:
    _add_all(store, batches, known, upsert)
    queries = refit.stand_in_queries(store, store.last_seen_model.encoders)
    with store.writing() as tables:
        refit.refit(store, tables, dim, queries)
        tables.set(unfinished=None)
    refit.clean_up(store, purge=True)


def _batches(records: Iterator[Record], total: int | None, done: int = 0) -> Iterator[list[Record]]:
    """Yield growing batches: large ones commit faster, and an interruption still loses only a small share."""
    size = _FIRST_BATCH
    while batch := list(islice(records, size)):
        report("Indexing", done, total)
        yield batch
        done += len(batch)
        size = min(max(done // 16, _FIRST_BATCH), _LARGEST_BATCH)


def _add_all(
    store: Store, batches: Iterator[list[Record]], known: dict[str, TextViews], upsert: Upsert
) -> None:
    """Encode each batch while the one before is written."""
    writing: Future[None] | None = None
    with ThreadPoolExecutor(1) as writer:
        for batch in batches:
            texts = [record.text for record in batch]
            model = store.last_seen_model
            with on_progress(lambda *_: None):  # One bar for the whole build, not one for each batch.
                encoded = writes.encode(store, model, texts, known)
            known = encoded.by_text(texts)
            if writing:
                writing.result()
            writing = writer.submit(_write, store, batch, encoded, model, upsert)
        if writing:
            writing.result()


def _write(
    store: Store, batch: list[Record], encoded: Encoded, encoded_by: CinceModel, upsert: Upsert
) -> None:
    with store.tables(write=True) as tables:  # The cache waits for the fit, which would make it stale.
        tables.migrate()
        upsert(tables, batch, writes.by_current_rules(store.model(tables), batch, encoded, encoded_by))
