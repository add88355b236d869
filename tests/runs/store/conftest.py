import pytest

from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store.database import open_database
from tests.support.ledgers import Scribe
from tests.support.postgres import PostgresServer


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    with PostgresServer(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """A shared server. A test that stops it starts it again."""
    yield postgres_server
    postgres_server.drop_databases()


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/crashlab.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(url):
    with open_database(DatabaseSettings(database_url=url)) as database:
        yield database


@pytest.fixture
def replica(url, database):
    """The same ledger, as another process has it."""
    with open_database(DatabaseSettings(database_url=url)) as replica:
        yield replica


@pytest.fixture
async def scribe(database):
    return await Scribe.of(database)
