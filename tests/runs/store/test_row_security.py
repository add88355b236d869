"""PostgreSQL keeps accounts apart by itself, whatever a query forgets and whoever logs in."""

import psycopg
import pytest
from sqlalchemy import BigInteger, Integer, LargeBinary, delete, insert, select, update
from sqlalchemy.exc import ProgrammingError

from crashlab_kit.errors import StartupError
from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store import tables
from crashlab_runs.store.database import LOOKUP, migrate_database, open_database
from tests.support.postgres import database_of, sql

UNGUARDED = """
    SELECT relname FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'm')
      AND NOT (relrowsecurity AND relforcerowsecurity)
"""


@pytest.fixture
def url(postgres):
    return postgres.new_database()


def opened(url):
    return open_database(DatabaseSettings(database_url=url))


def migrate(url):
    return migrate_database(DatabaseSettings(database_url=url))


def row_of(table, owner):
    """A row for any table. All its text is the account's id, so its references hold."""
    samples = {Integer: 1, BigInteger: 1, LargeBinary: b""}
    return {c.name: samples.get(type(c.type), owner) for c in table.c if not c.nullable}


def owner_column(table):
    return table.c.id if table is tables.accounts else table.c.account_id


async def run(database, scope, statement):
    def work(connection):
        result = connection.execute(statement)
        return result.scalars().all() if statement.is_select else result.rowcount

    return await database.write(scope, work)


async def fill(database):
    for owner in ("ada", "eve"):
        for table in tables.metadata.sorted_tables:
            await run(database, owner, insert(table).values(row_of(table, owner)))


def test_only_the_revision_number_is_unguarded(url):
    migrate(url)
    assert sql(url, UNGUARDED) == [("alembic_version",)]
    sql(url, "CREATE TABLE notes (account_id text)")
    assert ("notes",) in sql(url, UNGUARDED), "this test would notice a new table"


@pytest.mark.parametrize("rights", ["CREATEROLE", "CREATEROLE BYPASSRLS", "SUPERUSER"])
async def test_a_query_without_where_touches_only_its_own_account(postgres, rights):
    with opened(postgres.new_database(rights)) as database:
        await fill(database)
        for table in reversed(tables.metadata.sorted_tables):
            owner = owner_column(table)
            assert await run(database, "eve", select(owner)) == ["eve"]
            assert await run(database, "", select(owner)) == []
            with pytest.raises(ProgrammingError, match="row-level security"):
                await run(database, "eve", insert(table).values(row_of(table, "bob")))
            with pytest.raises(ProgrammingError, match=r"row-level security|permission denied"):
                await run(database, "eve", update(table).values({owner: "ada"}))
            assert await run(database, "eve", delete(table)) == 1
            assert await run(database, "ada", select(owner)) == ["ada"]


async def test_lookups_see_no_content_and_events_never_change(url, database):
    await fill(database)
    assert sorted(await run(database, LOOKUP, select(tables.runs.c.account_id))) == ["ada", "eve"]
    for scope, statement in [
        (LOOKUP, select(tables.runs.c.setup)),
        (LOOKUP, select(tables.events.c.body)),
        (LOOKUP, select(tables.api_keys.c.name)),
        (LOOKUP, update(tables.api_keys).values(revoked_at_ms=None)),
        (LOOKUP, delete(tables.shares)),
        ("ada", update(tables.events).values(body=b"forged")),
    ]:
        with pytest.raises(ProgrammingError, match="permission denied"):
            await run(database, scope, statement)
    for name in tables.metadata.tables:
        assert sql(url, f"SELECT * FROM {name}") == [], "not even the owner sees a row"


def test_a_ledger_whose_guard_is_gone_is_not_served(postgres, url):
    name = database_of(url)
    migrate(url)
    sql(url, "ALTER TABLE events DISABLE ROW LEVEL SECURITY")
    with pytest.raises(StartupError, match="events lacks row-level security"), opened(url):
        pass
    migrate(url)
    with opened(url):
        assert sql(url, UNGUARDED) == [("alembic_version",)]

    sql(postgres.url(), f"ALTER ROLE {name}_account BYPASSRLS")
    with pytest.raises(StartupError, match=f"{name}_account.*BYPASSRLS"), opened(url):
        pass


def test_a_migration_waits_for_no_table_for_long(url, monkeypatch):
    migrate(url)
    monkeypatch.setattr("crashlab_runs.store.postgres._LOCK_TIMEOUT_MS", 200)
    with psycopg.connect(url) as backup:
        backup.execute("SELECT * FROM runs")
        migrate(url)  # With nothing to do, it needs no lock.
        backup.execute("ALTER TABLE runs DISABLE ROW LEVEL SECURITY")
        backup.commit()
        backup.execute("SELECT * FROM runs")
        with pytest.raises(StartupError, match="Nothing was changed"):
            migrate(url)


async def test_a_login_that_owns_nothing_can_serve(postgres, url):
    name, login = database_of(url), postgres.new_login()
    serving = postgres.url(name, login)
    with pytest.raises(StartupError, match="as the database's owner"), opened(serving):
        pass
    migrate(url)
    with pytest.raises(StartupError, match="cannot take on the roles"), opened(serving):
        pass
    sql(url, f"GRANT {name}_account, {name}_lookup TO {login}")
    with opened(serving) as database:
        await fill(database)
    assert sql(serving, "SELECT * FROM runs") == []
    with pytest.raises(StartupError, match="Migrate it with that login"):
        migrate(serving)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        sql(serving, "ALTER TABLE runs DISABLE ROW LEVEL SECURITY")


def test_an_owner_who_may_not_create_roles_is_told_what_to_ask_for(postgres):
    url = postgres.new_database(rights="")
    with pytest.raises(StartupError, match="CREATEROLE") as refusal:
        migrate(url)
    assert sql(url, "SELECT to_regclass('runs')") == [(None,)]
    sql(postgres.url(), str(refusal.value).rpartition(": ")[2])
    assert migrate(url) is None
