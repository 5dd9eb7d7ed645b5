"""Runs calls against an index's current table, and follows the index to a new model."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from cince_index import CinceModel, InputError, Record
from cince_pgvector import indexes, moving, rows
from cince_pgvector.catalog import Catalog
from cince_pgvector.database import Connection, Database
from cince_pgvector.errors import MissingTableError
from cince_pgvector.locks import ProcessLock
from cince_pgvector.strings import require_storable_record
from cince_pgvector.table import Table

Result = TypeVar("Result")
ModelLoader = Callable[[bytes], CinceModel]


class Store:
    """`model` is the only one that the index may have, or a function that loads whichever it has."""

    def __init__(self, database: Database, name: str, model: CinceModel | ModelLoader) -> None:
        self.database = database
        self._name = name
        self._model = model
        self._switching_to: CinceModel | None = None
        self._loading = ProcessLock()
        self._writing = ProcessLock()  # Writers that wait here leave the connections to searches.
        self.table = self._current_table()

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.table.schema, self._name)

    def run(self, call: Callable[[Table], Result]) -> Result:
        """Make a call, and make it again if the index has moved to another model meanwhile."""
        while True:
            table = self.table
            try:
                return call(table)
            except MissingTableError:
                with self._loading:
                    if self.table is table:
                        self.table = self._current_table()
                if self.table.identifier == table.identifier:
                    raise

    def read(self, template: str, parameters: dict[str, Any], **parts: Any) -> list[Any]:
        """Return the rows of one statement."""

        def read(table: Table) -> list[Any]:
            with self.database.connection() as connection:
                return connection.execute(table.sql(template, **parts), parameters).fetchall()

        return self.run(read)

    def write(self, call: Callable[[Connection, Table], Result]) -> Result:
        """Make a call in a transaction, while no other writer runs."""

        def write(table: Table) -> Result:
            with self._turn() as connection:
                return call(connection, table)

        return self.run(write)

    def add(self, records: list[Record]) -> None:
        """Encode all records before the transaction, so that other writers don't wait for that."""
        for record in records:
            require_storable_record(record)
        latest = list({record.id: record for record in records}.values())

        def add(table: Table) -> None:
            starts = range(0, len(latest), rows.BATCH_SIZE)
            batches = [self._encoded(table, latest[start : start + rows.BATCH_SIZE]) for start in starts]
            with self._turn() as connection:
                for batch in batches:
                    rows.write(connection, table, batch)
                indexes.build_if_due(connection, table)

        self.run(add)

    def load(self, read: Callable[[Connection, Table], rows.Batches]) -> int:
        """Stream batches that are encoded already into one transaction, and return the number of records."""

        def load(connection: Connection, table: Table) -> int:
            connection.execute(table.sql("SELECT FROM {table} LIMIT 0"))  # Is this still the index's model?
            with closing(read(connection, table)) as batches:  # A reader may hold a cursor.
                count = sum(_write_distinct(connection, table, batch) for batch in batches)
            indexes.build_if_due(connection, table)
            return count

        return self.write(load)

    def switch_model(self, model: CinceModel) -> None:
        self._switching_to = model  # Other threads may miss the old table before this call returns.
        try:
            with self.database.transaction() as connection:
                catalog = Catalog.require(connection, self._name)
                moving.switch_model(connection, catalog, model)
            with self._loading:
                self.table = catalog.table(model)
                if isinstance(self._model, CinceModel):
                    self._model = model
        finally:
            self._switching_to = None

    def _encoded(self, table: Table, records: list[Record]) -> rows.Batch:
        with self.database.connection() as connection:
            known = rows.stored_meanings(connection, table, records)
        return rows.encoded(table, records, known)

    @contextmanager
    def _turn(self) -> Iterator[Connection]:
        with self._writing, self.database.transaction() as connection:
            self.catalog.wait_for_turn(connection)
            yield connection

    def _current_table(self) -> Table:
        with self.database.connection() as connection:
            catalog = Catalog.require(connection, self._name)
            fingerprint = catalog.fingerprint(connection)
            new_model = self._switching_to
            if new_model and new_model.fingerprint == fingerprint:
                return catalog.table(new_model)
            if not isinstance(self._model, CinceModel):
                return catalog.table(self._model(catalog.model_bytes(connection)))
        if fingerprint != self._model.fingerprint:
            raise InputError(
                f"The index {self._name!r} has the model {fingerprint}, not {self._model.fingerprint}. "
                "Open it without `model` to use its own, or change that with `switch_model`."
            )
        return catalog.table(self._model)


def _write_distinct(connection: Connection, table: Table, batch: rows.Batch) -> int:
    """Refuse an id that a load has twice. Its rows come in no order, so chance would choose between them."""
    for record in batch.records:
        require_storable_record(record)
    uses = Counter(record.id for record in batch.records)
    repeats = [id for id in uses if uses[id] > 1]
    if not repeats:
        repeats = rows.write(connection, table, batch)
    if repeats:
        raise InputError(f"Several rows have the id {repeats[0]!r:.60}. Name a column of distinct ids.")
    return len(batch.records)
