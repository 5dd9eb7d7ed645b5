"""Takes things out of an index: its vectors for other stores, or a copy of the whole."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cince_index.arrays import Floats
from cince_index.files import PathLike
from cince_index.model.fusion import Fusion
from cince_index.model.manifest import SavedModel
from cince_index.store.database import Database
from cince_index.store.records import Record
from cince_index.store.refit import pin_model
from cince_index.store.store import Store, already_there
from cince_index.store.tables import Tables

if TYPE_CHECKING:
    import faiss

Batch = tuple[list[Record], Floats]


def vectors_by_id(store: Store, ids: list[str]) -> dict[str, Floats]:
    with store.tables() as tables:
        rows = tables.rows_of(ids)
        if not rows:
            return {}
        vectors = store.model(tables).fusion.document_vectors(tables.encoded(rows.values()))
        return dict(zip(rows, vectors.copy(), strict=True))


def batches(store: Store) -> Iterator[Batch]:
    pin_model(store)
    with store.tables() as tables:
        streamed = _scan(tables, store.model(tables).fusion)
        if store.database.folder:
            yield from streamed
            return
        listed = list(streamed)  # Memory has one connection, which the caller's loop may need.
    yield from listed


def to_faiss(store: Store) -> "tuple[faiss.Index, list[str]]":
    import faiss

    flat = faiss.IndexFlatIP(store.current_model().dim)
    ids = []
    for records, vectors in batches(store):
        flat.add(vectors)
        ids += [record.id for record in records]
    return flat, ids


def save_copy(store: Store, path: PathLike, *, overwrite: bool) -> None:
    folder = Path(path).absolute()
    if store.database.folder and store.database.folder.resolve() == folder.resolve():
        record_encoder_folders(store)  # Every write is there already.
        return
    is_new = store.database.copy_to_new(folder)
    if not (is_new or overwrite):
        raise already_there(path, "pass overwrite=True")
    with closing(Store(Database(folder), store.last_seen)) as copy:
        if not is_new:  # In one transaction, as others may have that index open.
            copy.database.require_writable()
            with store.database.connection() as source, copy.database.connection() as target:
                source.backup(target)
            copy.database.purge()
        record_encoder_folders(copy)
        copy.cache.erase()
        copy.warm()


def record_encoder_folders(store: Store) -> None:
    """Note where the encoders are now, which changes neither the fingerprint nor the cache."""
    with store.tables() as tables:
        encoders = store.model(tables).encoders.dense
        saved = SavedModel.from_bytes(tables.setting("model"), store.database.place).encoders["dense"]
    pairs = zip(encoders, saved, strict=True)
    if any("identity" in record and record["name"] != encoder.name for encoder, record in pairs):
        with store.tables(write=True) as tables:
            store.set_model(tables, store.model(tables))


def _scan(tables: Tables, fusion: Fusion) -> Iterator[Batch]:
    for rows, encoded in tables.scan(0, tables.last_write().next_row):
        yield tables.records(rows.tolist()), np.array(fusion.document_vectors(encoded))
