"""Defines `PostgresIndex`, and documents its calls."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from cince_index import CinceModel, Hit, InputError, Record, checked_count, checked_ids, checked_records
from cince_pgvector import indexes
from cince_pgvector.catalog import Catalog, check_name
from cince_pgvector.database import Address, Connection, Database
from cince_pgvector.filters import Filter, Where
from cince_pgvector.rows import BATCH_SIZE
from cince_pgvector.search import Search
from cince_pgvector.store import Store
from cince_pgvector.table import Table
from cince_pgvector.upgrade import example_batches

if TYPE_CHECKING:
    from langchain_core.retrievers import BaseRetriever

_CONNECTIONS = 8


class PostgresIndex:
    """Holds records, and the model that searches them, in PostgreSQL with pgvector.

    Get one from `create` or `open`. Threads and forked children can share it. Each write is one
    transaction. `len(index)` counts the records, `for record in index` reads them, and `with` closes it.

    Raises:
        InputError: From any call, if an argument is malformed, past a limit, or holds a NUL.
        EncoderError: From any call that loads or runs an encoder, if that fails.
        StorageError: From any call, if the index is missing or closed, or the server refuses or is away.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    # Making and opening

    @classmethod
    def create(cls, url: str, name: str, model: CinceModel, *, connections: int = _CONNECTIONS) -> Self:
        """Return a new and empty index, which keeps the model. It installs pgvector's extension if it may.

        Args:
            url: The database, as postgresql://USER:PASSWORD@HOST/NAME or in any other form that libpq reads.
            name: Up to 30 of a-z, 0-9 and _. No index may have it yet.
            model: The model that encodes its records and queries. It counts as the `model` of `open`.
            connections: The most connections to keep open.
        """
        check_name(name)
        _check_model(model)
        with ExitStack() as on_error:
            database = Database(url, connections, install=True)
            on_error.callback(database.close)
            with database.transaction() as connection:
                Catalog.create(connection, name, model)
            store = Store(database, name, model)
            on_error.pop_all()
        return cls(store)

    @classmethod
    def open(
        cls,
        url: str,
        name: str,
        encoders: Any = None,
        *,
        model: CinceModel | None = None,
        device: str | None = None,
        connections: int = _CONNECTIONS,
    ) -> Self:
        """Return an index with the model that it keeps. It follows a `switch_model` from any process.

        Args:
            url: As for `create`.
            name: The index's name.
            encoders: As for `CinceModel.load`.
            model: The model that the index must have, now and in every later call. Its weights are used.
            device: As for `CinceModel.fit`.
            connections: As for `create`.
        """
        check_name(name)
        if model is not None:
            _check_model(model)
            if encoders is not None or device is not None:
                raise InputError("A model has its own encoders and device. Leave those out, or `model`.")
        load = partial(CinceModel.from_bytes, encoders=encoders, device=device, place=f"the index {name!r}")
        with ExitStack() as on_error:
            database = Database(url, connections)
            on_error.callback(database.close)
            store = Store(database, name, model or load)
            on_error.pop_all()
        return cls(store)

    @staticmethod
    def exists(url: str, name: str) -> bool:
        """Return whether a database holds an index.

        Args:
            url: As for `create`.
            name: The index's name.
        """
        check_name(name)
        with Address(url).connection() as connection:
            return Catalog.find(connection, name) is not None

    def drop(self) -> None:
        """Delete the index, with its records and its model, and close it."""
        with self._store.database.transaction() as connection:
            Catalog.require(connection, self._store.catalog.name).drop(connection)
        self.close()

    def close(self) -> None:
        """Let go of every connection."""
        self._store.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The model

    @property
    def model(self) -> CinceModel:
        """Return the model that the index had at this object's latest call."""
        return self._store.table.model

    def switch_model(self, model: CinceModel) -> None:
        """Encode all records with another model and switch to it, while searches and writes go on.

        Args:
            model: The new model. If it differs only in its weights, just those are saved, and other
                open indexes keep their old weights.
        """
        _check_model(model)
        self._store.switch_model(model)

    # Writing

    def add(
        self,
        texts: Iterable[str],
        ids: Iterable[str | None] | None = None,
        metadatas: Iterable[Mapping[str, Any] | None] | None = None,
    ) -> list[str]:
        """Add or replace records, all or none, and return their ids.

        Args:
            texts: The documents. One that is stored under the same id is not encoded again.
            ids: One for each text. A missing id becomes a new UUID. Of two equal ids, the later one is kept.
            metadatas: A dict, or None, for each text.
        """
        records = list(checked_records(texts, ids, metadatas))
        self._store.add(records)
        return [record.id for record in records]

    def add_parquet(
        self, folder: str | os.PathLike[str], *, id: str | None = "id", metadata: Iterable[str] | None = None
    ) -> int:
        """Add or replace the rows that `python -m cince_ray` wrote, all or none, and return their number.

        Args:
            folder: The command's target, as a path or a URI. It must hold the index's model. No encoder runs.
            id: The column of distinct ids, as strings or integers. With None, each row gets a new UUID.
            metadata: The columns to keep as metadata. By default, all the others. Nulls are left out.
        """
        from cince_pgvector.parquet import RayOutput  # Arrow is slow to import.

        output = RayOutput(folder, id, metadata)
        return self._store.load(lambda _, table: output.batches(table))

    def add_example_table(self, collection: str) -> int:
        """Copy the table that version 0.1.0's example made, all or nothing, and return its number of rows.

        Args:
            collection: The name that the example was given. Its table for the index's model is read, and is
                left as it is. No encoder runs.
        """
        return self._store.load(partial(example_batches, collection=collection))

    def delete(self, ids: Iterable[str] | None = None, filter: Filter | None = None) -> int:
        """Delete the records that meet both arguments, and return how many there were.

        Args:
            ids: The records' ids. Unknown ones are passed over.
            filter: Conditions on their metadata.

        Raises:
            InputError: Neither argument is given, or the filter is empty.
        """
        where = Where(filter, ids)
        if not where.has_filter and (ids is None or filter is not None):
            raise InputError("Say what to delete, with ids or a filter that isn't empty.")

        def delete(connection: Connection, table: Table) -> int:
            statement = table.sql("DELETE FROM {table} WHERE {where}", where=where.sql)
            return connection.execute(statement, where.parameters).rowcount

        return self._store.write(delete)

    def build_indexes(self) -> None:
        """Build PostgreSQL's indexes now. This is needed only if the index's owner never adds to it."""
        self._store.write(indexes.build)

    # Reading

    def __len__(self) -> int:
        return self.count()

    def __iter__(self) -> Iterator[Record]:
        query = "SELECT id, text, metadata FROM {table} WHERE id > %(after)s ORDER BY id LIMIT %(limit)s"
        after = ""
        while page := self._store.read(query, {"after": after, "limit": BATCH_SIZE}):
            yield from (Record(*row) for row in page)
            after = page[-1][0]

    def get(self, ids: Iterable[str], filter: Filter | None = None) -> list[Record]:
        """Return records by id, each once.

        Args:
            ids: The records come in this order. Unknown ids are left out.
            filter: As for `search`. A record that doesn't pass it is left out too.
        """
        wanted = checked_ids(ids)
        where = Where(filter, wanted)
        query = "SELECT id, text, metadata FROM {table} WHERE {where}"
        found = {row[0]: Record(*row) for row in self._store.read(query, where.parameters, where=where.sql)}
        return [found[id] for id in dict.fromkeys(wanted) if id in found]

    def count(self, filter: Filter | None = None) -> int:
        """Return the number of records that pass a filter.

        Args:
            filter: As for `search`.
        """
        where = Where(filter)
        query = "SELECT count(*) FROM {table} WHERE {where}"
        [(count,)] = self._store.read(query, where.parameters, where=where.sql)
        return int(count)

    def search(
        self, query: str, k: int = 10, filter: Filter | None = None, *, exact: bool = False
    ) -> list[Hit]:
        """Return the records that best match a query, by meaning and exact keywords.

        Args:
            query: The text to search for.
            k: The most hits to return.
            filter: Conditions on the metadata, as for `Index.search`.
            exact: Whether to score every record even in a large index.
        """
        count = checked_count(k, "k")
        where = Where(filter)

        def search(table: Table) -> list[Hit]:
            prepared = Search(table, query, count, where, exact=exact)
            with self._store.database.connection() as connection:
                return prepared.run(connection)

        return self._store.run(search)

    def as_retriever(self, k: int = 4, filter: Filter | None = None) -> "BaseRetriever":
        """Return a LangChain retriever. Its `invoke` also takes the options of `search`, in place of these.

        Args:
            k: As for `search`.
            filter: As for `search`. It also holds if `invoke` is given filter=None.
        """
        from cince_pgvector.retriever import PostgresRetriever  # LangChain is slow to import.

        return PostgresRetriever(search=partial(self.search, k=k, filter=filter))


def _check_model(model: object) -> None:
    if not isinstance(model, CinceModel):
        raise InputError(f"`model` must be a CinceModel, not a {type(model).__name__}: see CinceModel.load.")
