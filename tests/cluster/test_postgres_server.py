"""What a server can lack or refuse. These tests make roles and databases, so they need a superuser."""

import subprocess
import sys
import traceback
from urllib.parse import urlencode

import pytest
from cluster.postgres_kit import hybrid_model, ids, index_kinds, notes, tables
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cince_index import CinceError, CinceModel, InputError, StorageError
from cince_pgvector import PostgresIndex, database, indexes


@pytest.fixture
def role(sql, schema):
    sql(f"CREATE ROLE {schema}; GRANT USAGE ON SCHEMA {schema} TO {schema}")
    yield schema
    sql(f"DROP OWNED BY {schema}; DROP ROLE {schema}")


@pytest.fixture
def new_database(postgres, sql, schema):
    def new_database(options=""):
        sql(f"CREATE DATABASE {schema} TEMPLATE template0 {options}")
        return make_conninfo(postgres, dbname=schema)

    yield new_database
    sql(f"DROP DATABASE IF EXISTS {schema} WITH (FORCE)")


def as_role(url, role):
    return make_conninfo(url, options=f"{conninfo_to_dict(url).get('options', '')} -c role={role}")


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("postgresql://me:hunter2@/docs?host={}", "server is running"),
        ("host={} password=hunter2 dbname=hunter2 sslmode=hunter2", "server is running"),
        ("postgresql://me:hunter2%zz@/docs?host={}", "percent-encode"),
        ("postgresql://me:a/hunter2@/docs?host={}", "percent-encode"),
        ("mysql://me:hunter2@{}", "Write it as postgresql://"),
    ],
)
def test_a_bad_address_names_the_cure_and_not_the_password(tmp_path, address, message):
    with pytest.raises(CinceError, match=message) as refusal:
        PostgresIndex.open(address.format(tmp_path), "docs")
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))


def test_a_bare_at_sign_in_a_password_is_refused_before_connecting():
    with pytest.raises(InputError, match="percent-encode"):
        database.Address("postgresql://me:a@hunter2@host/docs")


@pytest.mark.parametrize("scheme", ["postgresql", "postgresql+psycopg"])
def test_both_schemes_are_read(create, url, keyword_model, scheme):
    create(keyword_model)
    assert PostgresIndex.exists(f"{scheme}://?{urlencode(conninfo_to_dict(url)).replace('+', '%20')}", "docs")


def test_the_extension_is_installed_only_by_create_and_by_a_role_that_may(role, new_database, keyword_model):
    url = new_database()
    with pytest.raises(StorageError, match="lacks pgvector"):
        PostgresIndex.open(url, "docs")
    with pytest.raises(StorageError, match=r"superuser run .* CREATE EXTENSION vector"):
        PostgresIndex.create(as_role(url, role), "docs", keyword_model)
    PostgresIndex.create(url, "docs", keyword_model).close()
    with pytest.raises(StorageError, match="in the schema public"):
        PostgresIndex.open(make_conninfo(url, options="-c search_path=other"), "docs")


def test_an_old_pgvector_is_named(url, monkeypatch):
    monkeypatch.setattr(database, "_OLDEST_PGVECTOR", (99, 0))
    with pytest.raises(StorageError, match="ALTER EXTENSION vector UPDATE"):
        PostgresIndex.open(url, "docs")


def test_another_encoding_is_refused(new_database):
    with pytest.raises(StorageError, match="encoding is LATIN1"):
        PostgresIndex.open(new_database("ENCODING 'LATIN1' LOCALE 'C'"), "docs")


def test_strings_compare_by_code_point_in_any_locale(new_database, keyword_model):
    with PostgresIndex.create(
        new_database("LOCALE_PROVIDER icu ICU_LOCALE 'en'"), "docs", keyword_model
    ) as index:
        index.add(["x", "x"], ["a", "B"], [{"x": "a"}, {"x": "B"}])
        assert ids(index.search("x", filter={"x": {"$lt": "a"}, "$id": {"$lt": "a"}})) == ["B"]


def test_a_role_does_what_it_was_granted_also_after_a_switch(
    create, url, sql, schema, role, keyword_model, monkeypatch
):
    monkeypatch.setattr(indexes, "LEAST_ROWS", 5)
    with pytest.raises(StorageError, match="Have that right granted"):
        PostgresIndex.create(as_role(url, role), "docs", keyword_model)
    assert tables(sql, schema) == []
    owner = create(keyword_model)
    owner.add(["apple"], ["a"])
    sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {role}")
    with PostgresIndex.open(as_role(url, role), "docs") as index:
        assert ids(index.search("apple")) == ["a"]
        with pytest.raises(StorageError, match="Have that right granted"):
            index.add(["pear"])
        sql(f"GRANT INSERT, DELETE ON {owner._store.table.name} TO {role}")
        index.add(notes(10))
    assert index_kinds(sql, schema) == []
    owner.build_indexes()
    assert index_kinds(sql, schema) == ["gin", "gin"]
    owner.switch_model(hybrid_model())
    with PostgresIndex.open(as_role(url, role), "docs", model=owner.model) as index:
        index.add(["pear"])
        assert len(index) == 12


def test_a_call_after_the_server_cut_the_connections_succeeds(url, sql, schema, keyword_model):
    with PostgresIndex.create(make_conninfo(url, application_name=schema), "docs", keyword_model) as index:
        cut = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = %s"
        assert (True,) in sql(cut, [schema])
        assert index.count() == 0


def test_a_forked_child_has_its_own_connection_and_an_open_index_ends_quietly(create, url, keyword_model):
    create(keyword_model)
    code = f"""
import os
from cince_pgvector import PostgresIndex

index = PostgresIndex.open({url!r}, "docs", connections=1)
parent_backend = index._store.read("SELECT pg_backend_pid()", {{}})
if os.fork() == 0:
    assert index._store.read("SELECT pg_backend_pid()", {{}}) != parent_backend
    index.add(["apple"])
    index.close()
else:
    os.wait()
    assert index._store.read("SELECT pg_backend_pid()", {{}}) == parent_backend
    print(len(index))
"""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", code]  # Python warns of any fork.
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("1\n", "")


def test_the_import_names_a_missing_extra():
    code = "import sys; sys.modules['psycopg_pool'] = None; import cince_pgvector"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "cince_pgvector needs the `pgvector` extra" in result.stderr


def test_an_index_in_a_later_schema_of_the_search_path_is_never_used(
    create, postgres, sql, schema, keyword_model
):
    create(keyword_model).add(["theirs"], ["theirs"])
    tenant = f"{schema}_tenant"
    url = make_conninfo(postgres, options=f"-c search_path={tenant},{schema},public")
    for call in (PostgresIndex.exists, PostgresIndex.open):
        with pytest.raises(StorageError, match=f"starts with {tenant}, but"):
            call(url, "docs")
    sql(f"CREATE SCHEMA {tenant}")
    try:
        assert not PostgresIndex.exists(url, "docs")
        with PostgresIndex.create(url, "docs", keyword_model) as index:
            PostgresIndex.open(url, "docs").drop()
            for call in (index.count, index.drop):
                with pytest.raises(StorageError, match=f"schema {tenant} has no index 'docs'"):
                    call()
    finally:
        sql(f"DROP SCHEMA {tenant} CASCADE")
    usual = make_conninfo(postgres, options=f'-c search_path="$user",{schema},public')
    with PostgresIndex.open(usual, "docs") as index:
        assert ids(index) == ["theirs"]


def test_a_switch_gives_no_role_a_right_that_it_lacked(create, url, sql, schema, role, keyword_model):
    owner = create(keyword_model)
    sql(f"GRANT SELECT ON cince_docs TO {role}")
    sql(f"ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT SELECT ON TABLES TO {role}")
    owner.switch_model(hybrid_model())
    with (
        PostgresIndex.open(as_role(url, role), "docs", model=owner.model) as index,
        pytest.raises(StorageError, match="Have that right granted"),
    ):
        index.count()


def test_a_switch_shows_no_row_that_a_policy_hid(create, url, sql, schema, role, keyword_model):
    owner = create(keyword_model)
    owner.add(["apple", "apple"], ["open", "secret"])
    table = owner._store.table.name
    sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {role}")
    sql(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON {table} USING (id = 'open')")
    with PostgresIndex.open(as_role(url, role), "docs") as index:
        assert ids(index.search("apple")) == ["open"]
        owner.switch_model(CinceModel.fit(notes(20), "keywords"))
        assert index.search("apple") == []
    assert len(owner) == 2


def test_a_switch_is_refused_if_a_policy_hides_rows_from_it(url, sql, schema, role, keyword_model):
    sql(f"GRANT CREATE ON SCHEMA {schema} TO {role}")
    with PostgresIndex.create(as_role(url, role), "docs", keyword_model) as index:
        index.add(["apple", "pear"], ["open", "secret"])
        table = index._store.table.name
        sql(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        sql(f"CREATE POLICY few ON {table} USING (id = 'open')")
        with pytest.raises(StorageError, match="row-level security"):
            index.switch_model(hybrid_model())
        sql(f"ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY")
        index.switch_model(hybrid_model())
        assert ids(index) == ["open", "secret"]


def test_a_child_that_is_forked_during_a_write_can_write(create, url, keyword_model):
    create(keyword_model)
    code = f"""
import os, signal, threading
from cince_pgvector import PostgresIndex

index = PostgresIndex.open({url!r}, "docs")
started = threading.Event()
forked = threading.Event()
writer = threading.Thread(target=index._store.write, args=[lambda *_: (started.set(), forked.wait())])
writer.start()
started.wait()
if os.fork() == 0:
    signal.alarm(10)
    index.add(["apple"])
    os._exit(0)
forked.set()
os.wait()
print(len(index))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "1\n"


def test_an_index_that_is_never_closed_lets_go_of_its_connections(create, url, keyword_model):
    create(keyword_model)
    index = PostgresIndex.open(url, "docs")
    pool = index._store.database._pool()
    del index
    assert pool.closed
