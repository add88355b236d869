"""Migrations, and `crashlab migrate`."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine, inspect
from typer.testing import CliRunner

from crashlab_cli.main import app
from crashlab_kit.errors import StartupError
from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.database import migrate_database, open_database
from crashlab_runs.store.schema import LATEST, REVISIONS, alembic_config
from crashlab_runs.store.tables import metadata
from tests.support.daemon import free_port
from tests.support.processes import crashlab


@contextmanager
def connected(url):
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)
    with engine.begin() as connection:
        yield connection


def migrate(url):
    return CliRunner().invoke(app, ["migrate", "--database-url", url])


def keys_and_indexes(connection):
    """What Alembic does not compare: primary keys, and the conditions of partial indexes."""
    database = inspect(connection)
    return {
        table: (
            database.get_pk_constraint(table)["constrained_columns"],
            {
                index["name"]: {k: str(v) for k, v in index["dialect_options"].items()}
                for index in database.get_indexes(table)
            },
        )
        for table in metadata.tables
    }


def test_the_migrations_make_the_tables_that_the_code_declares(url):
    assert migrate(url).output == f"Created the ledger, at revision {LATEST}.\n"
    with connected(url) as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        migrated = keys_and_indexes(connection)
        metadata.drop_all(connection)
        metadata.create_all(connection)
        assert keys_and_indexes(connection) == migrated
        chain = ScriptDirectory.from_config(alembic_config(connection)).walk_revisions()
        assert [script.revision for script in chain] == REVISIONS[::-1]


def test_of_several_migrations_at_once_one_does_the_work(url):
    together = threading.Barrier(4)

    def race(_):
        together.wait()
        return migrate_database(DatabaseSettings(database_url=url))

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(race, range(4)), key=bool) == [None, LATEST, LATEST, LATEST]


def test_the_command_is_safe_to_run_twice_at_once(url):
    with ThreadPoolExecutor(2) as threads:
        runs = list(threads.map(lambda _: crashlab("migrate", "--database-url", url), range(2)))
    assert sorted((run.returncode, run.stdout, run.stderr) for run in runs) == [
        (0, f"Created the ledger, at revision {LATEST}.\n", ""),
        (0, f"The ledger is up to date, at revision {LATEST}.\n", ""),
    ]


async def test_the_first_schema_is_migrated_with_its_data(url):
    settings = DatabaseSettings(database_url=url)
    with connected(url) as connection:
        command.upgrade(alembic_config(connection), REVISIONS[0])
        connection.exec_driver_sql("INSERT INTO accounts VALUES ('acct_1', 'ada@example.com', 1)")
    if url.startswith("postgresql"):
        with pytest.raises(StartupError, match="Run `crashlab migrate`"), open_database(settings):
            pass
        migrated = await asyncio.to_thread(migrate, url)
        assert migrated.output == f"Migrated the ledger from revision 0001 to {LATEST}.\n"
    with open_database(settings) as database:
        assert await Accounts(database, int).find("ada@example.com") == "acct_1"


def test_a_newer_schema_is_refused_and_left_alone(url):
    migrate(url)
    with connected(url) as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    refused = migrate(url)
    assert (refused.exit_code, "Upgrade Crashlab" in refused.stderr) == (2, True)
    with (
        pytest.raises(StartupError, match="revision 9999"),
        open_database(DatabaseSettings(database_url=url)),
    ):
        pass


@pytest.mark.parametrize(
    ("bad_url", "cause"),
    [
        ("mysql://ada:s3cret@127.0.0.1/ledger", "must start with postgresql://"),
        ("postgresql://ada:s3cret@x@127.0.0.1:{port}/ledger", "%40"),
        ("postgresql://ada:s3cret%zz@127.0.0.1:{port}/ledger", "%25"),
        ("postgresql://ada:s3cret@127.0.0.1:{port}/ledger?colour=red", "unknown option"),
        ("postgresql://ada:s3cret@127.0.0.1:{port}/ledger", "Connection refused"),
        ("sqlite:///{folder}/notes.txt", "not a database"),
        ("sqlite:///{folder}/notes.txt/crashlab.db", "notes.txt"),
        ("sqlite:///", "path of a file"),
        ("sqlite:///:memory:", "path of a file"),
    ],
)
def test_a_bad_database_url_is_explained_without_its_password(bad_url, cause, tmp_path):
    (tmp_path / "notes.txt").write_text("These are somebody's notes.\n" * 100)
    refused = migrate(bad_url.format(port=free_port(), folder=tmp_path))
    assert refused.exit_code == 2
    assert cause in refused.stderr
    assert "s3cret" not in refused.output
