"""A bulk build: it streams, commits as it goes, and fits the model at the end on a sample of everything."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from cince_index.arrays import Floats
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.files import PathLike
from cince_index.model.fusion import divide_width
from cince_index.model.model import CinceModel
from cince_index.progress import on_progress, report
from cince_index.store.records import Record
from cince_index.store.store import Store, already_there, stored_setting

_FIRST_BATCH, _LARGEST_BATCH = 256, 8192


def build(
    records: Iterator[Record],
    total: int | None,
    path: PathLike | None,
    encoders: Encoders | EncoderSet,
    dim: int | None,
    device: str | None,
) -> Store:
    resuming = path is not None and stored_setting(path, "unfinished")
    if path is not None and not resuming and stored_setting(path, "model") is not None:
        raise already_there(path, "open that one and add to it")
    batch = list(islice(records, _FIRST_BATCH))
    loaded = EncoderSet.load(encoders, device=device)
    divide_width(loaded, dim)  # Refuses a bad `dim` before the long part.
    known: dict[str, Floats] = {}
    if path is not None and resuming:
        store = Store.open(path, loaded, device)
    else:
        # Nothing is created before the encoders have shown that they work.
        texts = [record.text for record in batch]
        known = dict(zip(texts, loaded.encode(texts, "document").views, strict=True))
        blank = CinceModel.fit_encoded([], loaded.encode([], "document"), loaded, dim)
        store = Store.create(path, blank, fitted_on=0, unfinished=True)
    try:
        _add_all(store, batch, records, total, known)
        with store.tables(write=True) as tables:
            store.refit(tables, dim)
            tables.set(unfinished=None)
        store.clean_up()
    except BaseException:
        store.close()
        raise
    return store


def _add_all(
    store: Store, batch: list[Record], rest: Iterator[Record], total: int | None, known: dict[str, Floats]
) -> None:
    """Encodes each batch while the one before is written."""
    done = 0
    writing: Future[None] | None = None
    with ThreadPoolExecutor(1) as writer:
        while batch:
            report("Indexing", done, total)
            texts = [record.text for record in batch]
            with on_progress(lambda *_: None):  # One bar for the whole build, not one for each batch.
                encoded = store.encode(texts, known)
            known = dict(zip(texts, encoded.views, strict=True))
            if writing:
                writing.result()
            writing = writer.submit(store.write, batch, encoded, may_refit=False)
            done += len(batch)
            # Larger batches commit faster, and an interruption still loses only a small share of the work.
            batch = list(islice(rest, min(max(done // 16, _FIRST_BATCH), _LARGEST_BATCH)))
        if writing:
            writing.result()
