"""An index's state: its records, the model that goes with them, and the cache that follows both."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, Self

from cince_index.arrays import Floats
from cince_index.encoders.encoder_set import Encoded, EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import StorageError
from cince_index.files import PathLike
from cince_index.model.manifest import Saved
from cince_index.model.model import CinceModel
from cince_index.search.paraphrases import Calibration
from cince_index.store.cache import Cache
from cince_index.store.database import FILE, Database
from cince_index.store.records import Record
from cince_index.store.snapshot import Snapshot
from cince_index.store.tables import Tables, transaction

REFITS_ITSELF_BELOW = 5_000  # records


class Store:
    def __init__(self, database: Database, model: CinceModel) -> None:
        self.database, self.cache = database, Cache(database.folder)
        self.latest_model = model  # As last seen: another process may have replaced it since.

    @classmethod
    def create(cls, path: PathLike | None, model: CinceModel, **settings: object) -> Self:
        data, database = model.to_bytes(), Database(None)
        with transaction(database, write=True) as tables:
            tables.create()
            tables.set_model(model.fingerprint, data)
            tables.set(**settings)
        if path is None:
            return cls(database, model)
        with closing(database):
            if not database.copy_to_new(Path(path).absolute()):
                raise already_there(path)
        return cls(Database(Path(path).absolute()), model)

    @classmethod
    def open(cls, path: PathLike, encoders: Encoders | EncoderSet | None, device: str | None) -> Self:
        if (data := stored_setting(path, "model")) is None:
            raise StorageError(f"{path} holds no index. Check the path, or build one there first.")
        model = CinceModel.from_bytes(data, encoders, device=device, place=str(path))
        return cls(Database(Path(path).absolute()), model)

    def tables(self, *, write: bool = False) -> AbstractContextManager[Tables]:
        return transaction(self.database, write=write)

    def model(self, tables: Tables) -> CinceModel:
        model = self.latest_model
        if model.fingerprint != tables.last_write().fingerprint:
            model = CinceModel.from_bytes(tables.setting("model"), model.encoders, place=self.database.place)
            self.latest_model = model
        return model

    def snapshot(self, tables: Tables, *, exact: bool = False) -> Snapshot:
        return self.cache.snapshot(tables, self.model(tables), exact=exact)

    def warm(self) -> None:
        """Write the cache's files now, so that the first search needn't."""
        if self.database.folder:
            with self.tables() as tables:
                self.snapshot(tables)

    def encode(self, texts: Sequence[str], known: dict[str, Floats] | None = None) -> Encoded:
        with self.tables() as tables:
            stored = tables.known_views(set(texts)) if tables.last_write().size else {}
        return self.latest_model.encode_parts(texts, stored | (known or {}))

    def write(self, records: Sequence[Record], encoded: Encoded, *, may_refit: bool) -> None:
        with self.tables(write=True) as tables:
            model, size_before = self.model(tables), tables.last_write().size
            tables.upsert(records, encoded)
            fitted_on = tables.setting("fitted_on")
            refitting = may_refit and fitted_on is not None and size_before < REFITS_ITSELF_BELOW
            if refitting := refitting and tables.last_write().size >= 2 * fitted_on:
                self.refit(tables, model.dim)
        if refitting:
            self.clean_up()

    def refit(self, tables: Tables, dim: int | None, parent: str | None = None) -> None:
        """Follow with `clean_up` once the transaction has ended."""
        old = self.model(tables)
        if old.is_passthrough:
            return self.install(tables, old)
        rows = tables.sample_rows()
        texts = [record.text for record in tables.records(rows)]
        encoded = tables.encoded(rows) if rows else old.encode_parts([])
        new = CinceModel.fit_encoded(texts, encoded, old.encoders, dim, parent=parent)
        self.install(tables, new.with_weights(old.fusion.weights))
        if tables.setting("fitted_on") is not None:
            tables.set(fitted_on=tables.last_write().size)

    def install(self, tables: Tables, model: CinceModel) -> None:
        tables.set_model(model.fingerprint, model.to_bytes())
        self.latest_model = model
        if calibration := tables.setting("calibration"):
            tables.set(threshold=Calibration.from_bytes(calibration).threshold(model)[0])

    def clean_up(self) -> None:
        """After a new model: leave no trace of the old one, or of any deleted record."""
        self.cache.erase()
        with self.tables() as tables:
            last = tables.last_write()
        if last.size < last.next_row:
            self.database.purge()
        self.warm()

    def pin_model(self) -> None:
        """Its vectors are leaving the index, so from now on it is refitted only on request."""
        with self.tables() as tables:
            pinned = tables.setting("fitted_on") is None
        if not pinned and not self.database.read_only:
            with self.tables(write=True) as tables:
                tables.set(fitted_on=None)

    def copy_to(self, path: PathLike, *, overwrite: bool) -> None:
        folder = Path(path).absolute()
        if self.database.folder and self.database.folder.resolve() == folder.resolve():
            return self._record_encoders()  # Every write is there already.
        is_new = self.database.copy_to_new(folder)
        if not (is_new or overwrite):
            raise already_there(path, "pass overwrite=True")
        with closing(type(self)(Database(folder), self.latest_model)) as copy:
            if not is_new:  # In one transaction, as others may have that index open.
                copy.database.require_writable()
                with self.database.connection() as source, copy.database.connection() as target:
                    source.backup(target)
                copy.database.purge()
            copy._record_encoders()
            copy.cache.erase()
            copy.warm()

    def _record_encoders(self) -> None:
        """Their folders may have moved, which changes neither the fingerprint nor the cache."""
        with self.tables() as tables:
            names = self.model(tables).encoders.names
            saved = Saved.from_bytes(tables.setting("model"), self.database.place).encoders["dense"]
        if any(one["name"] != name for one, name in zip(saved, names, strict=False) if "identity" in one):
            with self.tables(write=True) as tables:
                tables.set(model=self.model(tables).to_bytes())

    def close(self) -> None:
        self.database.close()
        self.cache.forget()


def stored_setting(path: PathLike, name: str) -> Any:
    """A setting of the index in `path`, or None if there is no index. It creates nothing."""
    if not (Path(path) / FILE).is_file():
        return None
    with closing(Database(Path(path).absolute())) as database, transaction(database) as tables:
        tables.check_format()
        return tables.setting(name)


def already_there(path: PathLike | None, cure: str = "open that one") -> StorageError:
    return StorageError(f"{path} already holds an index. Choose another folder, or {cure}.")
