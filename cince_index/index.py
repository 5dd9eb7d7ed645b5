"""Index: records that can be searched."""

import uuid
from collections.abc import Iterable, Iterator, Sized
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from cince_index.arrays import Floats, unit
from cince_index.encoders.encoder_set import Encoded, EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.model.fusion import Weights
from cince_index.model.model import CinceModel
from cince_index.search.explain import Explanation, Topic, explain, topics
from cince_index.search.paraphrases import (
    DEFAULT_THRESHOLD,
    Calibration,
    duplicates,
    least_cosine,
    paraphrases,
)
from cince_index.search.ranking import nearest, rank
from cince_index.store.build import build
from cince_index.store.filters import Filter, compile_filter
from cince_index.store.records import Hit, Metadata, Record, checked_id, checked_records
from cince_index.store.store import Store, stored_setting
from cince_index.store.tables import Tables
from cince_index.texts import checked_text, checked_texts, items

if TYPE_CHECKING:
    import faiss

MAX_K = 100_000
_BULK = 4096  # records

Ids = Iterable[str | None] | None
Metadatas = Iterable[Metadata | None] | None


class Index:
    """Any number of threads and processes can share one. Each write is whole and on disk when it returns."""

    def __init__(self, store: Store) -> None:
        """Use `build`, `create` or `open`."""
        self._store = store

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
        """Fit a model on `texts` and store them; ids default to "0", "1", ... Call it again to resume."""
        records = checked_records(texts, ids, metadatas, str)
        if isinstance(texts, Sized):  # All is in memory, so a bad record can be refused before any work.
            return cls(build(iter(list(records)), len(texts), path, encoders, dim, device))
        return cls(build(records, None, path, encoders, dim, device))

    @classmethod
    def create(cls, model: CinceModel, path: PathLike | None = None) -> Self:
        """An empty index that keeps `model` until asked to refit. Without a `path` it lives in memory."""
        if not isinstance(model, CinceModel):
            raise InputError(f"Pass a CinceModel, not a {type(model).__name__}. See CinceModel.passthrough.")
        return cls(Store.create(path, model))

    @classmethod
    def open(
        cls, path: PathLike, encoders: Encoders | EncoderSet | None = None, *, device: str | None = None
    ) -> Self:
        """`encoders` is as for `CinceModel.load`."""
        return cls(Store.open(path, encoders, device))

    @staticmethod
    def exists(path: PathLike) -> bool:
        return stored_setting(path, "model") is not None

    @staticmethod
    def is_unfinished(path: PathLike) -> bool:
        """Whether a build in `path` was interrupted. What it stored can be opened and searched."""
        return bool(stored_setting(path, "unfinished"))

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._store.tables() as tables:
            return tables.last_write().size

    def __iter__(self) -> Iterator[Record]:
        after = ""
        while page := self.page(after=after):
            yield from page
            after = page[-1].id

    @property
    def model(self) -> CinceModel:
        if self._store.database.closed:
            return self._store.latest_model
        with self._store.tables() as tables:
            return self._store.model(tables)

    def add(
        self,
        texts: Iterable[str],
        ids: Ids = None,
        metadatas: Metadatas = None,
        *,
        vectors: ArrayLike | None = None,
    ) -> list[str]:
        """Add or replace records, all or none, and return their ids. A missing id is a new UUID.

        `vectors` spares the encoding, for a pass-through model whose encoder has already made them.
        """
        self._store.database.require_writable()
        records = list(checked_records(texts, ids, metadatas, lambda _: str(uuid.uuid4())))
        if not records:
            return []
        if vectors is None:
            encoded = self._store.encode([record.text for record in records])
        elif self._store.latest_model.is_passthrough:
            encoded = Encoded(
                self._unit_vectors(vectors, len(records)), [np.empty(0, np.uint64)] * len(records)
            )
        else:
            raise InputError(
                "`vectors` needs a pass-through model: a fitted one keeps each encoder's vectors."
            )
        self._store.write(records, encoded, may_refit=True)
        if len(records) >= _BULK:
            self._store.warm()
        return [record.id for record in records]

    def delete(self, ids: Iterable[str] | None = None, filter: Filter | None = None) -> int:
        """Delete the records that have one of `ids` and pass `filter`; return how many there were."""
        matcher, wanted = compile_filter(filter), None if ids is None else _checked_ids(ids)
        if matcher is None and (wanted is None or filter is not None):
            raise InputError("Say what to delete, with ids or a filter that isn't empty.")
        with self._store.tables(write=True) as tables:
            allowed = tables.matching(matcher)
            if wanted is None:
                return tables.delete(np.flatnonzero(allowed).tolist())  # type: ignore[arg-type]
            return tables.delete(
                row for row in tables.rows_of(wanted).values() if allowed is None or allowed[row]
            )

    def get(self, ids: Iterable[str]) -> list[Record]:
        """The records in the order of `ids`, each once. Unknown ids are left out."""
        wanted = _checked_ids(ids)  # Before the transaction: a generator may read this index itself.
        with self._store.tables() as tables:
            return tables.records(tables.rows_of(wanted).values())

    def get_vectors(self, ids: Iterable[str]) -> dict[str, Floats]:
        """The portable vector of each known id."""
        wanted = _checked_ids(ids)
        with self._store.tables() as tables:
            rows, fusion = tables.rows_of(wanted), self._store.model(tables).fusion
            if not rows:
                return {}
            vectors = fusion.vectors(tables.encoded(rows.values()), "document")
            return dict(zip(rows, vectors.copy(), strict=True))

    def page(self, *, after: str = "", limit: int = 1000, filter: Filter | None = None) -> list[Record]:
        """Records in the order of their ids. For the next page, pass the last id as `after`."""
        matcher, limit = compile_filter(filter), _checked_k(limit, "limit")
        with self._store.tables() as tables:
            return tables.page(checked_text(after, "after"), limit, tables.matching(matcher))

    def search(
        self,
        query: str,
        k: int = 10,
        filter: Filter | None = None,
        *,
        vector_only: bool = False,
        exact: bool = False,
        query_encoders: Iterable[str] | None = None,
    ) -> list[Hit]:
        """The best k records that pass `filter`, by meaning, exact keywords and feedback.

        `vector_only` ranks by the portable vector, as any other store would. `exact` compares every vector
        even in a large index. `query_encoders` names the encoders to run on the query, if not all.
        """
        queries = [checked_text(query, "The query")]
        return self.search_many(
            queries, k, filter, vector_only=vector_only, exact=exact, query_encoders=query_encoders
        )[0]

    def search_many(
        self,
        queries: Iterable[str],
        k: int = 10,
        filter: Filter | None = None,
        *,
        vector_only: bool = False,
        exact: bool = False,
        query_encoders: Iterable[str] | None = None,
    ) -> list[list[Hit]]:
        """`search` for each query, with the queries encoded together."""
        matcher, k, encoders = compile_filter(filter), _checked_k(k), self._store.latest_model.encoders
        encoded = encoders.encode(list(checked_texts(queries, "queries")), "query", only=query_encoders)
        with self._store.tables() as tables:
            snapshot, allowed = self._store.snapshot(tables, exact=exact), tables.matching(matcher)
            return rank(snapshot, tables, encoded, k, allowed, vector_only=vector_only)

    def search_by_vector(
        self, vector: ArrayLike, k: int = 10, filter: Filter | None = None, *, exact: bool = False
    ) -> list[Hit]:
        """`vector` must come from `self.model`."""
        matcher, k, query = compile_filter(filter), _checked_k(k), self._unit_vectors([vector], 1)[0]
        with self._store.tables() as tables:
            return nearest(
                self._store.snapshot(tables, exact=exact), tables, query, k, tables.matching(matcher)
            )

    def explain(self, query: str, id: str, *, filter: Filter | None = None) -> Explanation:
        """The parts of the score that `search(query, filter=filter)` gives this record."""
        matcher, query, id = compile_filter(filter), checked_text(query, "The query"), checked_id(id)
        encoded = self._store.latest_model.encoders.encode([query], "query")
        with self._store.tables() as tables:
            row, allowed = tables.rows_of([id]).get(id), tables.matching(matcher)
            if row is None or (allowed is not None and not allowed[row]):
                raise InputError(f"There is no record {id!r}{' that passes the filter' if matcher else ''}.")
            return explain(self._store.snapshot(tables), tables, query, encoded, row, allowed)

    def topics(self) -> list[Topic]:
        with self._store.tables() as tables:
            return topics(self._store.snapshot(tables), tables, None)

    def paraphrases(
        self, text: str, threshold: float | None = None, *, filter: Filter | None = None
    ) -> list[Hit]:
        """All records whose `model.similarity` to `text` reaches the threshold, best first."""
        matcher, encoded = compile_filter(filter), self._store.encode([checked_text(text, "The text")])
        with self._store.tables() as tables:
            snapshot, least = self._store.snapshot(tables), _least_cosine(tables, threshold)
            return paraphrases(snapshot, tables, encoded, least, tables.matching(matcher))

    def duplicates(self, threshold: float | None = None, *, filter: Filter | None = None) -> list[list[str]]:
        """Groups of ids, largest first. In a group, every two records reach the threshold."""
        matcher = compile_filter(filter)
        with self._store.tables() as tables:
            least = _least_cosine(tables, threshold)
            return duplicates(self._store.model(tables), tables, least, tables.matching(matcher))

    @property
    def threshold(self) -> float:
        """What `paraphrases` and `duplicates` use unless given one."""
        with self._store.tables() as tables:
            return _threshold(tables)

    def calibrate(self, pairs: Iterable[tuple[str, str, bool]], *, precision: float | None = None) -> float:
        """Set `threshold` from (text, text, same meaning?) pairs: for the best F1, or a wanted precision."""
        self._store.database.require_writable()
        calibration = Calibration.of(self._store.latest_model, pairs, precision)
        with self._store.tables(write=True) as tables:
            threshold, reached = calibration.threshold(self._store.model(tables))
            if not reached:
                raise InputError(
                    f"No threshold reaches a precision of {precision} on these pairs. Ask for less."
                )
            tables.set(calibration=calibration.to_bytes(), threshold=threshold, fitted_on=None)
        return threshold

    def refit(self) -> None:
        """Fit a new model on the stored per-encoder vectors, swap it in, and purge what was deleted."""
        with self._store.tables(write=True) as tables:
            model = self._store.model(tables)
            self._store.refit(tables, model.dim, parent=model.fingerprint)
        self._store.clean_up()

    def set_weights(self, weights: Weights) -> None:
        """Swap in `model.with_weights(weights)`. Refits keep the weights, and happen only on request."""
        with self._store.tables(write=True) as tables:
            self._store.install(tables, self._store.model(tables).with_weights(weights))
            tables.set(fitted_on=None)
        self._store.clean_up()

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a consistent copy, while other threads and processes go on.

        It records where the encoders are now. In the index's own folder, that is all there is to write.
        """
        self._store.copy_to(path, overwrite=overwrite)

    def export(self) -> Iterator[tuple[list[Record], Floats]]:
        """Batches of all records and their vectors, at one moment. The model then changes only on request."""
        self._store.pin_model()
        with self._store.tables() as tables:
            fusion = self._store.model(tables).fusion
            batches = (
                (tables.records(rows.tolist()), np.array(fusion.vectors(encoded, "document")))
                for rows, encoded in tables.scan(0, tables.last_write().next_row)
            )
            if self._store.database.folder:
                yield from batches
            rest = list(batches)  # Memory has one connection, which the caller's loop may need.
        yield from rest

    def to_faiss(self) -> "tuple[faiss.Index, list[str]]":
        """A flat inner-product index and the id of each of its rows. Query it with `model.encode_queries`."""
        import faiss

        flat, ids = faiss.IndexFlatIP(self.model.dim), []
        for records, vectors in self.export():
            flat.add(vectors)
            ids += [record.id for record in records]
        return flat, ids

    def _unit_vectors(self, vectors: object, count: int) -> Floats:
        dim = self._store.latest_model.dim
        try:
            array = np.asarray(vectors, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"Expected vectors of {dim} numbers: {error}") from error
        if array.shape != (count, dim):
            raise InputError(
                f"Expected {count} vector(s) of {dim} numbers, not an array of shape {array.shape}."
            )
        if not np.isfinite(array).all():
            raise InputError("A vector holds NaN or infinity.")
        return unit(array)


def _checked_ids(ids: Iterable[str]) -> list[str]:
    return [checked_id(id) for id in items(ids, "ids")]


def _checked_k(k: int, name: str = "k") -> int:
    if not isinstance(k, int | np.integer) or not 0 < k <= MAX_K:
        raise InputError(f"{name} must be a whole number from 1 to {MAX_K:,}, not {k!r}.")
    return int(k)


def _threshold(tables: Tables) -> float:
    return float(tables.setting("threshold") or DEFAULT_THRESHOLD)


def _least_cosine(tables: Tables, threshold: float | None) -> float:
    return least_cosine(_threshold(tables) if threshold is None else threshold)
