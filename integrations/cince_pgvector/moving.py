"""Moves an index's records to another model, while other connections search and write."""

from psycopg.sql import SQL, Identifier

from cince_index import CinceModel, Record
from cince_pgvector import indexes, rows
from cince_pgvector.catalog import Catalog
from cince_pgvector.database import Connection
from cince_pgvector.table import Table

_CHANGED = """
SELECT id, source.text, source.metadata FROM {old} AS source LEFT JOIN {table} AS target USING (id)
WHERE (source.text, source.metadata::text) IS DISTINCT FROM (target.text, target.metadata::text)
"""
_DELETE_GONE = "DELETE FROM {table} AS target WHERE NOT EXISTS (SELECT FROM {old} WHERE id = target.id)"
_GRANTS = """
SELECT privilege_type, rolname, is_grantable
FROM pg_class, aclexplode(relacl) LEFT JOIN pg_roles ON pg_roles.oid = grantee
WHERE pg_class.oid = %s::regclass
"""
_OWNER = "SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = %s::regclass"


def switch_model(connection: Connection, catalog: Catalog, model: CinceModel) -> None:
    """Fill a new table and drop the old one. Call this in a transaction, which hides all until it ends."""
    fingerprint = catalog.fingerprint(connection, lock=True)
    catalog.set_model(connection, model)
    if fingerprint == model.fingerprint:
        return
    old = catalog.records_table(fingerprint)
    new = catalog.table(model)
    new.create(connection)
    _copy_rights(connection, old, new)
    _catch_up(connection, old, new)
    indexes.build_if_due(connection, new)
    _catch_up(connection, old, new)  # This leaves little for the last pass, for which writers wait.
    catalog.wait_for_turn(connection)
    _catch_up(connection, old, new)
    connection.execute(SQL("DROP TABLE {}").format(old))


def _catch_up(connection: Connection, old: Identifier, new: Table) -> None:
    connection.execute(new.sql(_DELETE_GONE, old=old))
    with connection.cursor("changed") as changed:
        changed.execute(new.sql(_CHANGED, old=old))
        while batch := changed.fetchmany(rows.BATCH_SIZE):
            records = [Record(*row) for row in batch]
            known = rows.stored_meanings(connection, new, records)
            rows.write(connection, new, rows.encoded(new, records, known))


def _copy_rights(connection: Connection, old: Identifier, new: Table) -> None:
    old_name = [old.as_string(connection)]
    [(owner,)] = connection.execute(_OWNER, old_name).fetchall()
    connection.execute(new.sql("ALTER TABLE {table} OWNER TO {owner}", owner=Identifier(owner)))
    for privilege, role, is_grantable in connection.execute(_GRANTS, old_name).fetchall():
        grant = "GRANT {privilege} ON {table} TO {role}" + (" WITH GRANT OPTION" if is_grantable else "")
        grantee = Identifier(role) if role else SQL("PUBLIC")
        connection.execute(new.sql(grant, privilege=SQL(privilege), role=grantee))
