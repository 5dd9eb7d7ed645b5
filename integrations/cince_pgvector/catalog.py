"""Keeps an index's model in a table of one row, through which its records are found."""

import re
from dataclasses import dataclass
from typing import Self

from psycopg.sql import SQL, Composed, Identifier, Literal

from cince_index import CinceModel, InputError, StorageError
from cince_pgvector.database import Connection, one_value
from cince_pgvector.table import Table, table_name

FORMAT_VERSION = 1

_MARK = "The model of a cince-index. Its records are in the table that is named after the fingerprint."
_LOCK_SPACE = 0x63696E63  # "cinc". It keeps our advisory locks apart from an application's.

_FIND = """
SELECT obj_description(pg_class.oid, 'pg_class')
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = %s AND relname = %s
"""
_MAY_USE = "SELECT has_schema_privilege(to_regnamespace(%s), 'USAGE')"
_FIRST_NAME = re.compile(r'(?:"[^"]*")+|[^,\s]+')  # in a list of names that may be quoted
_CREATE = """
CREATE TABLE {catalog} (format integer NOT NULL, fingerprint text PRIMARY KEY, model bytea NOT NULL);
COMMENT ON TABLE {catalog} IS {mark}
"""


def check_name(name: str) -> None:
    # PostgreSQL would cut the longest name that we make of it at 63 bytes.
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9_]{1,30}", name):
        raise InputError(f"Name the index with 1 to 30 of a-z, 0-9 and _, not {name!r:.60}.")


def _first_schema(connection: Connection) -> str:
    """Return the schema that holds this role's indexes. PostgreSQL would pass over a mistyped one."""
    query = "SELECT current_schema(), current_setting('search_path')"
    [(schema, search_path)] = connection.execute(query).fetchall()
    first = _FIRST_NAME.search(search_path)
    if first and "$user" not in first[0] and not one_value(connection.execute(_MAY_USE, [first[0]])):
        raise StorageError(
            f"The search_path starts with {first[0]}, but this role can use no such schema. "
            "Create it, have USAGE on it granted, or correct the search_path."
        )
    if schema is None:
        raise StorageError("The search_path has no schema that this role may use. Put one on it.")
    return str(schema)


@dataclass(frozen=True)
class Catalog:
    schema: str
    name: str

    @classmethod
    def find(cls, connection: Connection, name: str) -> Self | None:
        """Look in the first schema only, since a later one may hold another tenant's index of this name."""
        schema = _first_schema(connection)
        found = connection.execute(_FIND, [schema, f"cince_{name}"]).fetchone()
        if found is None:
            return None
        if found[0] != _MARK:
            raise StorageError(f"The table {schema}.cince_{name} is not an index's. Choose another name.")
        return cls(schema, name)

    @classmethod
    def require(cls, connection: Connection, name: str) -> Self:
        catalog = cls.find(connection, name)
        if catalog is None:
            raise StorageError(
                f"The schema {_first_schema(connection)} has no index {name!r}. Check the name, put the "
                "index's schema first on the search_path, or create the index."
            )
        return catalog

    @classmethod
    def create(cls, connection: Connection, name: str, model: CinceModel) -> Self:
        """Make both tables in the current schema. Call this in a transaction."""
        connection.execute("SELECT pg_advisory_xact_lock(%s, 0)", [_LOCK_SPACE])
        if cls.find(connection, name):
            raise StorageError(f"The index {name!r} exists already. Open it, or choose another name.")
        connection.execute(SQL(_CREATE).format(catalog=Identifier(f"cince_{name}"), mark=Literal(_MARK)))
        catalog = cls.require(connection, name)
        row = [FORMAT_VERSION, model.fingerprint, model.to_bytes()]
        connection.execute(catalog.sql("INSERT INTO {catalog} VALUES (%s, %s, %b)"), row)
        catalog.table(model).create(connection)
        return catalog

    def table(self, model: CinceModel) -> Table:
        return Table(self.schema, self.name, model)

    def fingerprint(self, connection: Connection, *, lock: bool = False) -> str:
        """With `lock`, nobody else can change the model or drop the index until the transaction ends."""
        query = "SELECT format, fingerprint FROM {catalog}" + (" FOR UPDATE" if lock else "")
        row = connection.execute(self.sql(query)).fetchone()
        if row is None:
            raise StorageError(f"The model of the index {self.name!r} was deleted. Restore it from a backup.")
        version, fingerprint = row
        if version > FORMAT_VERSION:
            raise StorageError(
                f"The index {self.name!r} has format version {version}, but this release reads "
                f"up to {FORMAT_VERSION}. Upgrade cince-index."
            )
        return str(fingerprint)

    def model_bytes(self, connection: Connection) -> bytes:
        return bytes(one_value(connection.execute(self.sql("SELECT model FROM {catalog}"), binary=True)))

    def set_model(self, connection: Connection, model: CinceModel) -> None:
        statement = self.sql("UPDATE {catalog} SET fingerprint = %s, model = %b")
        connection.execute(statement, [model.fingerprint, model.to_bytes()])

    def wait_for_turn(self, connection: Connection) -> None:
        """Keep other writers out until the transaction ends. A table's lock would keep VACUUM out too."""
        statement = "SELECT pg_advisory_xact_lock(%s, %s::regclass::oid::integer)"
        connection.execute(statement, [_LOCK_SPACE, self.sql("{catalog}").as_string(connection)])

    def records_table(self, fingerprint: str) -> Identifier:
        return Identifier(self.schema, table_name(self.name, fingerprint))

    def drop(self, connection: Connection) -> None:
        records = self.records_table(self.fingerprint(connection, lock=True))
        connection.execute(SQL("DROP TABLE IF EXISTS {}").format(records))
        connection.execute(self.sql("DROP TABLE {catalog}"))

    def sql(self, template: str) -> Composed:
        return SQL(template).format(catalog=Identifier(self.schema, f"cince_{self.name}"))
