"""Defines `Index`, with its calls that make, open, refit and export one."""

from collections.abc import Iterable, Iterator, Sized
from typing import TYPE_CHECKING, Any, Self

from cince_index.arrays import Floats
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.files import PathLike
from cince_index.index.paraphrases import ParaphraseCalls
from cince_index.index.records import RecordCalls
from cince_index.index.searches import SearchCalls
from cince_index.ingest.decoding import Note
from cince_index.ingest.from_files import ModelChoice, from_files
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.report import Reporter, SyncReport
from cince_index.ingest.sources import Paths
from cince_index.model.model import CinceModel
from cince_index.model.weights import Weights
from cince_index.search import pipeline
from cince_index.search.hits import Hit
from cince_index.search.options import QueryOptions, SearchOptions
from cince_index.store import export, refit
from cince_index.store.build import build
from cince_index.store.opening import create_store, open_or_create_store, open_store
from cince_index.store.records import Ids, Metadatas, Record, checked_records
from cince_index.store.store import Store, exists, is_unfinished
from cince_index.texts import checked_texts

if TYPE_CHECKING:
    import faiss


class Index(RecordCalls, SearchCalls, ParaphraseCalls):
    """Holds records, and the model that searches them.

    Get one from `build`, `from_files`, `create`, `open` or `open_or_create`.
    Any number of threads and processes can share an index. Each write is whole, and on disk when it returns.
    `len(index)` counts the records, `for record in index` reads them, and `with` closes the index.
    A pickled index opens its folder again.

    Attributes:
        last_sync: The `SyncReport` of this object's latest `from_files` or `sync`, or None.

    Raises:
        InputError: From any call, if an argument is malformed or past a limit.
        EncoderError: From any call that loads or runs an encoder, if that fails.
        StorageError: From any call, if the index is missing, damaged, closed, or read-only for a write.
    """

    def __init__(self, store: Store, last_sync: SyncReport | None = None) -> None:
        self._store = store
        self.last_sync = last_sync

    # Making and opening

    @classmethod
    def build(
        cls,
        texts: Iterable[str],
        ids: Ids = None,
        metadatas: Metadatas = None,
        path: PathLike | None = None,
        encoders: Encoders | EncoderSet = "default",
        dim: int | None = None,
        *,
        device: str | None = None,
    ) -> Self:
        """Return a new index of the texts, with a model fitted on them. Call it again to resume a build.

        Args:
            texts: The documents. A generator is streamed.
            ids: One for each text. They default to "0", "1" and so on.
            metadatas: A dict, or None, for each text.
            path: The index's folder, which must not hold a finished index. Without one, it lives in memory.
            encoders: As for `CinceModel.fit`.
            dim: As for `CinceModel.fit`.
            device: As for `CinceModel.fit`.
        """
        records = checked_records(texts, ids, metadatas, str)
        total = None
        if isinstance(texts, Sized):  # All is in memory, so a bad record can be refused before any work.
            records = iter(list(records))
            total = len(texts)
        return cls(build(records, path, encoders, dim, device=device, total=total))

    @classmethod
    def from_files(
        cls,
        sources: Paths,
        path: PathLike | None = None,
        encoders: Encoders | EncoderSet | None = None,
        *,
        dim: int | None = None,
        model: CinceModel | PathLike | None = None,
        device: str | None = None,
        on_note: Note | None = None,
        **options: Any,
    ) -> Self:
        """Return an index of some files: a new one, or the one in `path` brought up to date.

        Look at its `last_sync` for the files that could not be read.

        Args:
            sources: A file or folder, or a list of them.
            path: The index's folder. Without one, it lives in memory.
            encoders: As for `CinceModel.fit`. By default "default", or those that the index has.
            dim: As for `CinceModel.fit`.
            model: A model, or its folder, to use in place of fitting one.
            device: As for `CinceModel.fit`.
            on_note: As for `sync`.
            **options: The other options of `sync`. A dry run for a new index returns an empty one in memory.

        Raises:
            CinceError: A source is missing, none holds text, or an argument contradicts the index.
        """
        reporter = Reporter(on_note)
        choice = ModelChoice(encoders, dim, model, device)
        store = from_files(sources, path, choice, SyncOptions.checked(**options), reporter)
        return cls(store, reporter.report)

    @classmethod
    def create(cls, model: CinceModel, path: PathLike | None = None) -> Self:
        """Return an empty index for a model that you have.

        Args:
            model: The index keeps it until you call `refit`.
            path: The index's folder, which must not hold an index. Without one, it lives in memory.
        """
        return cls(create_store(path, model))

    @classmethod
    def open(
        cls,
        path: PathLike,
        encoders: Encoders | EncoderSet | None = None,
        *,
        model: CinceModel | None = None,
        device: str | None = None,
    ) -> Self:
        """Return the index in a folder.

        Args:
            path: The index's folder.
            encoders: As for `CinceModel.load`. By default they are those of `model`, if that is given.
            model: The model that the index must have. Its weights must be the index's, or the defaults.
            device: As for `CinceModel.fit`.
        """
        return cls(open_store(path, encoders, model, device))

    @classmethod
    def open_or_create(
        cls,
        path: PathLike | None = None,
        encoders: Encoders | EncoderSet | None = None,
        *,
        model: CinceModel | None = None,
        passthrough: object = None,
        device: str | None = None,
    ) -> Self:
        """Return the index in a folder, or a new and empty one. Several processes may call this at once.

        Pass at most one of `encoders`, `model` and `passthrough`. An index that is there must agree with it.

        Args:
            path: The index's folder. Without one, it lives in memory.
            encoders: Those of an index that fits its own model as it grows. By default "default".
            model: A model that the index keeps.
            passthrough: An encoder whose own vectors the index keeps, as with `CinceModel.passthrough`.
            device: As for `CinceModel.fit`.
        """
        return cls(open_or_create_store(path, encoders, model, passthrough, device))

    @staticmethod
    def exists(path: PathLike) -> bool:
        """Return whether a folder holds an index.

        Args:
            path: The folder.
        """
        return exists(path)

    @staticmethod
    def is_unfinished(path: PathLike) -> bool:
        """Return whether a build was interrupted. What it stored can be opened and searched.

        Args:
            path: The index's folder.
        """
        return is_unfinished(path)

    def close(self) -> None:
        """Let go of every file."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The model

    @property
    def model(self) -> CinceModel:
        """Return the index's model. The index then refits only on request, so that its vectors stay good."""
        refit.pin_model(self._store)
        return self._store.current_model()

    def refit(self) -> None:
        """Fit a new model on the stored records, and purge what was deleted.

        No record is encoded again, except once to bring an index from version 0.1.0 to the latest rules.
        """
        refit.refit_on_request(self._store)

    def set_weights(self, weights: Weights) -> None:
        """Change the search settings. The fingerprint and the cache stay, and so do the weights in a refit.

        The index then refits only on request.

        Args:
            weights: For example `dataclasses.replace(index.model.weights, feedback=0)`.
        """
        refit.set_weights(self._store, weights)

    def try_weights(
        self, queries: Iterable[str], trials: Iterable[Weights], k: int = 10, *, vector_only: bool = False
    ) -> Iterator[list[list[Hit]]]:
        """Yield what `search_many` would return under each of several weights, without changing the index.

        Args:
            queries: The texts to search for. They are encoded only once.
            trials: The weights to try.
            k: As for `search`.
            vector_only: As for `search`.
        """
        texts = list(checked_texts(queries, "queries"))
        reading = QueryOptions(vector_only=vector_only)
        return pipeline.search_with_each(self._store, texts, trials, reading, SearchOptions(k))

    # Copying and exporting

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a consistent copy, while other threads and processes go on.

        Args:
            path: The copy's folder. In the index's own, this only records where the encoders are now.
            overwrite: Whether to replace an index that is there.
        """
        export.save_copy(self._store, path, overwrite=overwrite)

    def export(self) -> Iterator[tuple[list[Record], Floats]]:
        """Yield batches of all records with their (n, dim) vectors, as they were at the first batch.

        The index then refits only on request.
        """
        return export.batches(self._store)

    def to_faiss(self) -> "tuple[faiss.Index, list[str]]":
        """Return a flat inner-product index, and the id of each of its rows. It counts as an `export`."""
        return export.to_faiss(self._store)
