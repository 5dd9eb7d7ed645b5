"""Opens an index's state: its records, the model that goes with them, and the cache that follows both."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import EncoderError, StorageError
from cince_index.files import PathLike
from cince_index.model.calibration import DEFAULT_THRESHOLD
from cince_index.model.model import CinceModel
from cince_index.model.weights import default_weights
from cince_index.parallel import Lock
from cince_index.store.cache.cache import LONGEST_TAIL, Cache
from cince_index.store.cache.merging import Layout, Merger
from cince_index.store.cache.snapshot import Snapshot
from cince_index.store.database import FILE, Database
from cince_index.store.filters.conditions import Condition
from cince_index.store.filters.selection import Filtered, SelectionMemory, Selector
from cince_index.store.locks import file_lock
from cince_index.store.records import Record
from cince_index.store.tables import Tables, Write, transaction

ModelVersion = tuple[str, str | None]  # The fingerprint, and the digest of the file with its search settings.


class Reader(NamedTuple):
    """All parts show the same state of an index through the same filter, whatever is written meanwhile."""

    filtered: Filtered
    snapshot: Snapshot
    model: CinceModel

    @property
    def tables(self) -> Tables:
        return self.filtered.tables

    def records(self, rows: Iterable[int]) -> list[Record]:
        return self.filtered.records(rows)


class SeenModel(NamedTuple):
    model: CinceModel
    version: ModelVersion


class Store:
    def __init__(self, database: Database, last_seen: SeenModel) -> None:
        self.database = database
        self.cache = Cache(database.folder)
        self.merger = Merger(self.cache.files)
        self._selections = SelectionMemory()
        self._syncing = Lock()
        self.is_pinned = False  # Whether the model has left through this object.
        self.last_seen = last_seen  # One attribute, so that threads replace both at once.

    @classmethod
    def create(cls, path: PathLike | None, model: CinceModel, **settings: object) -> Self:
        data = model.to_bytes()
        in_memory = Database(None)
        with transaction(in_memory, write=True) as tables:
            tables.create()
            tables.set_model(data)
            tables.set_fingerprint(model.fingerprint)
            tables.set(**settings)
            seen = SeenModel(model, _model_version(tables))
        if path is None:
            return cls(in_memory, seen)
        folder = Path(path).absolute()
        with closing(in_memory):
            if not in_memory.copy_to_new(folder):
                raise already_there(path)
        return cls(Database(folder), seen)

    @classmethod
    def open(cls, path: PathLike, encoders: Encoders | EncoderSet | None, device: str | None) -> Self:
        if not exists(path):
            raise StorageError(f"{path} holds no index. Check the path, or build one there first.")
        with _tables_in(path) as tables:
            data = tables.setting("model")
            version = _model_version(tables)
        model = CinceModel.from_bytes(data, encoders, device=device, place=str(path))
        return cls(Database(Path(path).absolute()), SeenModel(model, version))

    def close(self) -> None:
        try:
            if self.database.folder:  # Otherwise a short-lived writer would never finish a large merge.
                self.merger.wait()
        finally:
            self.database.close()
        self.cache.forget()

    @contextmanager
    def closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def tables(self, *, write: bool = False) -> AbstractContextManager[Tables]:
        return transaction(self.database, write=write)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        """Write in one transaction. The cache is ready for its records before any search can see them."""
        with self._keeping_model_on_error(), self.tables(write=True) as tables:
            tables.migrate()
            if self.is_pinned and tables.setting("fitted_on") is not None:
                tables.set(fitted_on=None)
            before = tables.last_write()
            yield tables
            after = tables.last_write()
            is_new_log = not tables.knows_write(before.number, before.stamp)
            needs_segments = is_new_log or after.next_row > before.next_row
            has_new_segment = needs_segments and self.cache.save_new_rows(tables, self.model(tables))
        if has_new_segment or _batches_deleted(after) > _batches_deleted(before):
            with after_commit():
                self.merger.merge(self._read_layout)

    @contextmanager
    def only_sync(self) -> Iterator[None]:
        """Wait for any other sync, and keep later ones waiting. Other writes go on."""
        self.database.require_writable()
        folder = self.database.folder
        refusal = f"Another sync of the index in {folder} hasn't ended. Try again."
        with self._syncing, file_lock(folder / ".sync.lock", refusal) if folder else nullcontext():
            yield

    def selector(self, condition: Condition | None) -> Selector:
        return Selector(self._selections, condition)

    @contextmanager
    def filtered(self, condition: Condition | None) -> Iterator[Filtered]:
        selector = self.selector(condition)
        with self.tables() as tables:
            yield selector.filtered(tables)

    @contextmanager
    def reader(self, condition: Condition | None) -> Iterator[Reader]:
        earlier = self.cache.latest
        with self.filtered(condition) as filtered:
            model = self.model(filtered.tables)
            state = self.cache.state(filtered.tables, model, earlier)
            snapshot = state.snapshot(filtered.selection)
            if not snapshot.is_complete:
                raise self.database.damaged("a record is missing")
            yield Reader(filtered, snapshot, model)

    @property
    def last_seen_model(self) -> CinceModel:
        """Another process may have replaced this model since, but an index's dense encoders never change."""
        return self.last_seen.model

    def model(self, tables: Tables) -> CinceModel:
        """Return the model that `tables` sees."""
        model, last_seen_version = self.last_seen
        version = _model_version(tables)
        if version != last_seen_version:
            model = CinceModel.from_bytes(tables.setting("model"), model.encoders, place=self.database.place)
            self.last_seen = SeenModel(model, version)
        return model

    def require_model(self, model: CinceModel) -> None:
        """Refuse another model, or weights that would be ignored. Default ones yield to the index's."""
        own = self.last_seen_model
        place = self.database.place
        if model.fingerprint != own.fingerprint:
            raise EncoderError(
                f"The index in {place} uses the model {own.fingerprint}, not {model.fingerprint}. "
                "Pass none to use its own, or build a new index."
            )
        if model.weights not in (own.weights, default_weights(own.encoders)):
            raise EncoderError(
                f"The index in {place} has this model with other weights. "
                "Pass no model to keep them, and call `index.set_weights` to change them."
            )

    def current_model(self) -> CinceModel:
        if self.database.closed:
            return self.last_seen_model
        with self.tables() as tables:
            return self.model(tables)

    def set_model(self, tables: Tables, model: CinceModel) -> None:
        """Store a model. The cache stays good if the fingerprint is the same."""
        tables.set_model(model.to_bytes())
        if model.fingerprint != tables.last_write().fingerprint:
            tables.set_fingerprint(model.fingerprint)
        self.last_seen = SeenModel(model, _model_version(tables))

    def size(self) -> int:
        with self.tables() as tables:
            return tables.last_write().size

    def renew_cache(self) -> None:
        """Remove all that the cache has of other models and histories, and write what it lacks."""
        with self.merger.alone(), self.tables() as tables:
            self.cache.remove_unused(tables, later_ones_too=True)
            self.cache.files.sweep(drafts_older_than=-math.inf)
            self.cache.save_new_rows(tables, self.model(tables))
            self.cache.latest = None

    @contextmanager
    def _keeping_model_on_error(self) -> Iterator[None]:
        seen = self.last_seen
        try:
            yield
        except BaseException:
            self.last_seen = seen
            raise

    def _read_layout(self) -> Layout:
        with self.filtered(None) as (tables, _, live):
            self.cache.remove_unused(tables)
            return Layout(self.cache.names(tables), live, self.model(tables).fusion)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy opens the folder for itself."""
        if self.database.folder is None:
            raise StorageError(
                "An index in memory can't be pickled or copied, as writes to the copy would be lost. "
                "Give it a `path`, or `save` it and open that folder."
            )
        return Store.open, (self.database.folder, self.last_seen_model.encoders, None)


def after_commit() -> AbstractContextManager[None]:
    """Let upkeep fail quietly. A call whose write is stored must not raise, and a later one catches up."""
    return suppress(Exception)


def exists(path: PathLike) -> bool:
    return _stored_setting(path, "model") is not None


def is_unfinished(path: PathLike) -> bool:
    return bool(_stored_setting(path, "unfinished"))


def paraphrase_threshold(tables: Tables) -> float:
    return float(tables.setting("threshold") or DEFAULT_THRESHOLD)


class AlreadyThere(StorageError):
    """A new index's folder holds one already."""


def already_there(path: PathLike | None, cure: str = "open that one") -> AlreadyThere:
    return AlreadyThere(f"{path} already holds an index. Choose another folder, or {cure}.")


def _stored_setting(path: PathLike, name: str) -> Any:
    """Return a setting of the index in `path`, or None if there is no index. It creates nothing."""
    if not (Path(path) / FILE).is_file():
        return None
    with _tables_in(path) as tables:
        return tables.setting(name)


@contextmanager
def _tables_in(path: PathLike) -> Iterator[Tables]:
    with closing(Database(Path(path).absolute())) as database, transaction(database) as tables:
        tables.require_tables()
        yield tables


def _batches_deleted(write: Write) -> int:
    """Whenever this grows, it is worth looking for segments that have lost most of their rows."""
    return (write.next_row - write.size) // (LONGEST_TAIL + 1)


def _model_version(tables: Tables) -> ModelVersion:
    return tables.last_write().fingerprint, tables.setting("model_digest")
