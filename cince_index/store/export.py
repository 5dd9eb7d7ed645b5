"""Takes things out of an index: its vectors for other stores, or a copy of the whole."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, TYPE_CHECKING

from cince_index.arrays import Floats
from cince_index.errors import StorageError
from cince_index.files import PathLike
from cince_index.model.manifest import SavedModel
from cince_index.store.database import Database
from cince_index.store.records import Record
from cince_index.store.refit import pin_model
from cince_index.store.store import Store, after_commit, already_there
from cince_index.store.tables import in_batches
from cince_index.texts import from_bytes, to_bytes

if TYPE_CHECKING:
    import faiss

Batch = tuple[list[Record], Floats]

_SPOOLED_IN_MEMORY_BYTES = 16_000_000


def vectors_by_id(store: Store, ids: list[str]) -> dict[str, Floats]:
    with store.tables() as tables:
        if not any(tables.rows_of([id]) for id in ids):
            return {}
    pin_model(store)
    with store.tables() as tables:
        rows = tables.rows_of(ids)
        if not rows:
            return {}
        vectors = store.model(tables).fusion.document_vectors(tables.encoded(rows.values()))
        return dict(zip(rows, vectors.copy(), strict=True))


def batches(store: Store) -> Iterator[Batch]:
    """Yield all of one moment without holding a transaction, which a half-read iterator would never end.

    The records wait in a temporary file. A snapshot's vectors can wait where they are.
    """
    pin_model(store)
    with SpooledTemporaryFile(_SPOOLED_IN_MEMORY_BYTES) as spool:
        with store.reader(None) as reader:
            row_batches = in_batches(reader.snapshot.rows())
            for rows in row_batches:
                _spool(reader.records(rows.tolist()), spool)
        spool.seek(0)
        for rows, line in zip(row_batches, spool, strict=True):
            records = [Record(*fields) for fields in json.loads(from_bytes(line))]
            yield records, reader.snapshot.vectors(rows).array(reader.model.dim)


def to_faiss(store: Store) -> "tuple[faiss.Index, list[str]]":
    import faiss

    pin_model(store)
    with store.reader(None) as reader:
        flat = faiss.IndexFlatIP(reader.model.dim)
        ids = []
        for rows in in_batches(reader.snapshot.rows()):
            flat.add(reader.snapshot.vectors(rows).array(flat.d))
            ids += [record.id for record in reader.records(rows.tolist())]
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
        if not is_new:
            with store.database.transaction() as source:
                copy.database.replace_with(source)
            with after_commit():
                copy.database.purge()
        record_encoder_folders(copy)
        with after_commit():
            copy.renew_cache()


def record_encoder_folders(store: Store) -> None:
    """Note where the encoders are now, which changes neither the fingerprint nor the cache."""
    with store.tables() as tables:
        encoders = store.model(tables).encoders.dense
        saved = SavedModel.from_bytes(tables.setting("model"), store.database.place).encoders["dense"]
    pairs = zip(encoders, saved, strict=True)
    if any("identity" in record and record["name"] != encoder.name for encoder, record in pairs):
        with store.writing() as tables:
            store.set_model(tables, store.model(tables))


def _spool(records: list[Record], spool: IO[bytes]) -> None:
    line = json.dumps([[record.id, record.text, record.metadata] for record in records], ensure_ascii=False)
    try:
        spool.write(to_bytes(line) + b"\n")
    except OSError as error:
        raise StorageError(f"Can't keep the records in {gettempdir()} for an export: {error}.") from error
