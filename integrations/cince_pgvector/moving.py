"""Moves an index's records to another model, while other connections search and write."""

import time

from psycopg import Rollback
from psycopg.errors import LockNotAvailable
from psycopg.sql import SQL, Composable, Identifier

from cince_index import CinceModel, Record, StorageError
from cince_pgvector import indexes, rows
from cince_pgvector.catalog import Catalog
from cince_pgvector.database import Connection, one_value
from cince_pgvector.table import Table

_DROP_TIMEOUT = "2s"  # Autovacuum gives way after one second.
_PAUSE_SECONDS = 10.0

_CHANGED = """
SELECT id, source.text, source.metadata FROM {old} AS source LEFT JOIN {table} AS target USING (id)
WHERE (source.text, source.metadata::text) IS DISTINCT FROM (target.text, target.metadata::text)
"""
_DELETE_GONE = "DELETE FROM {table} AS target WHERE NOT EXISTS (SELECT FROM {old} WHERE id = target.id)"
_GRANTS = """
SELECT privilege_type, rolname, is_grantable
FROM pg_class, aclexplode(relacl) LEFT JOIN pg_roles ON pg_roles.oid = grantee
WHERE pg_class.oid = %s::regclass AND grantee <> relowner
"""
_OWNER = "SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = %s::regclass"
_ROW_SECURITY = "SELECT relrowsecurity, relforcerowsecurity FROM pg_class WHERE oid = %s::regclass"


def switch_model(connection: Connection, catalog: Catalog, model: CinceModel) -> None:
    """Fill a new table and drop the old one. Call this in a transaction, which hides all until it ends."""
    fingerprint = catalog.fingerprint(connection, lock=True)
    catalog.set_model(connection, model)
    if fingerprint == model.fingerprint:
        return
    old = catalog.records_table(fingerprint)
    if one_value(connection.execute("SELECT row_security_active(%s)", [old.as_string(connection)])):
        raise StorageError(
            "This role is subject to row-level security, so a switch would lose the records that it can't "
            "see. Switch as a role with BYPASSRLS, or as the owner after NO FORCE ROW LEVEL SECURITY."
        )
    new = catalog.table(model)
    new.create(connection)
    _copy_owner(connection, old, new)
    _catch_up(connection, old, new)
    indexes.build_if_due(connection, new)
    _catch_up(connection, old, new)  # This leaves little for the last pass, for which writers wait.
    while not _try_to_finish(connection, catalog, old, new):
        time.sleep(_PAUSE_SECONDS)
        _catch_up(connection, old, new)


def _try_to_finish(connection: Connection, catalog: Catalog, old: Identifier, new: Table) -> bool:
    """Give up if a long reader such as pg_dump holds the old table, as searches queue behind the DROP."""
    with connection.transaction():  # Rolling back to this savepoint lets the writers in again.
        catalog.wait_for_turn(connection)
        _catch_up(connection, old, new)
        _copy_grants(connection, old, new)
        _copy_row_security(connection, old, new)
        connection.execute("SELECT set_config('lock_timeout', %s, true)", [_DROP_TIMEOUT])
        try:
            connection.execute(SQL("DROP TABLE {}").format(old))
        except LockNotAvailable:
            raise Rollback from None
        return True
    return False


def _catch_up(connection: Connection, old: Identifier, new: Table) -> None:
    connection.execute(new.sql(_DELETE_GONE, old=old))
    with connection.cursor("changed") as changed:
        changed.execute(new.sql(_CHANGED, old=old))
        while batch := changed.fetchmany(rows.BATCH_SIZE):
            records = [Record(*row) for row in batch]
            known = rows.stored_meanings(connection, new, records)
            rows.write(connection, new, rows.encoded(new, records, known))


def _copy_owner(connection: Connection, old: Identifier, new: Table) -> None:
    owner = one_value(connection.execute(_OWNER, [old.as_string(connection)]))
    connection.execute(new.sql("ALTER TABLE {table} OWNER TO {owner}", owner=Identifier(owner)))


def _copy_grants(connection: Connection, old: Identifier, new: Table) -> None:
    """Give the old table's grants, in place of any that the new one got from default privileges."""
    for _, role, _ in connection.execute(_GRANTS, [new.identifier.as_string(connection)]).fetchall():
        connection.execute(new.sql("REVOKE ALL ON {table} FROM {role}", role=_grantee(role)))
    for privilege, role, is_grantable in connection.execute(_GRANTS, [old.as_string(connection)]).fetchall():
        grant = "GRANT {privilege} ON {table} TO {role}" + (" WITH GRANT OPTION" if is_grantable else "")
        connection.execute(new.sql(grant, privilege=SQL(privilege), role=_grantee(role)))


def _grantee(role: str | None) -> Composable:
    return Identifier(role) if role else SQL("PUBLIC")


def _copy_row_security(connection: Connection, old: Identifier, new: Table) -> None:
    """Keep row-level security on. Until its policies are made again, it hides every row from their roles."""
    [(is_enabled, is_forced)] = connection.execute(_ROW_SECURITY, [old.as_string(connection)]).fetchall()
    if is_enabled:
        connection.execute(new.sql("ALTER TABLE {table} ENABLE ROW LEVEL SECURITY"))
    if is_forced:
        connection.execute(new.sql("ALTER TABLE {table} FORCE ROW LEVEL SECURITY"))
