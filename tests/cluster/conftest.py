import runpy
import uuid
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from cince_index import CinceModel
from cince_pgvector import PostgresIndex

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def postgres():
    with runpy.run_path(ROOT / "scripts/local_postgres.py")["database"]() as address:
        with psycopg.connect(address) as connection:
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
        yield address


@pytest.fixture
def schema(postgres):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
        yield name
        connection.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture
def url(postgres, schema):
    """An address whose tables go into a schema of this test's own."""
    return make_conninfo(postgres, options=f"-c search_path={schema},public")


@pytest.fixture
def sql(url):
    """Runs a statement, and returns its rows."""
    with psycopg.connect(url, autocommit=True) as connection:

        def run(statement, parameters=None):
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

        yield run


@pytest.fixture
def create(url):
    opened = []

    def create(model, name="docs"):
        opened.append(PostgresIndex.create(url, name, model))
        return opened[-1]

    yield create
    for index in opened:
        index.close()


@pytest.fixture(scope="session")
def keyword_model(texts):
    return CinceModel.fit(texts[:100], "keywords", 256)


@pytest.fixture(scope="session")
def cluster():
    """Two Ray nodes on this machine, with this process as a driver. Tests import Ray only after this."""
    with runpy.run_path(ROOT / "scripts/local_ray.py")["loopback_only"]():
        import ray
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            quick_to_miss_a_node = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
            nodes.add_node(num_cpus=2, include_dashboard=False, _system_config=quick_to_miss_a_node)
            nodes.add_node(num_cpus=1)
            ray.init(nodes.address)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture
def ray_data(cluster):
    import ray.data

    return ray.data


@pytest.fixture(scope="session")
def texts():
    """More distinct texts than a fit's sample holds."""
    return [f"report {at} on topic{at % 97} from town{at % 89}" for at in range(12_000)]
