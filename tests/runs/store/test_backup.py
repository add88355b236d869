"""The commands of docs/storage.md, run as they are written, on a ledger that is in use."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.database import open_database
from crashlab_runs.store.shares import Shares
from tests.support.ledgers import NOW_MS, Scribe
from tests.support.paths import ROOT
from tests.support.postgres import PASSWORD, PostgresServer, database_of, sql
from tests.support.processes import clean_env
from tests.support.programs import require

MANUAL = ROOT / "docs/storage.md"


def commands_under(heading):
    section = MANUAL.read_text().partition(f"\n### {heading}\n")[2].partition("\n#")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def shell(folder, program, **variables):
    path = [Path(sys.executable).parent, Path(require(program)).parent, os.environ["PATH"]]
    env = clean_env(PATH=os.pathsep.join(map(str, path)), **variables)

    def run(script):
        done = subprocess.run(["sh", "-ec", script], cwd=folder, env=env, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")

    return lambda script: asyncio.to_thread(run, script)


async def back_up_in_use(settings, backup):
    """Gives a check of the restored ledger."""
    with open_database(settings) as database:
        ada, eve = await Scribe.of(database), await Scribe.of(database)
        key = await Accounts(database, lambda: NOW_MS).create_key(ada.account_id, "ci")
        ended = await ada.append((await ada.open("Zoë 🦊")).head, "finish")
        link = await Shares(database, lambda: NOW_MS).create(ended.ref)
        busy, token = await eve.open()
        busy = before = await eve.append(busy, "swap", spend=1, idempotency_key="first")
        copying = asyncio.create_task(backup)
        while not copying.done():
            busy = await eve.append(busy, "swap", spend=1)
        await copying
        after = await eve.append(busy, "swap", spend=1)

    async def check(database):
        scribe = Scribe(database, eve.account_id)
        assert await Accounts(database, lambda: NOW_MS).authenticate(key) == ada.account_id
        assert await Shares(database, lambda: NOW_MS).find(link) == ended.ref
        assert await scribe.ledger.head(ended.ref) == ended
        head = await scribe.ledger.head_by_token(token)
        assert before.seq <= head.seq < after.seq
        assert await scribe.types(head) == ["start"] + ["swap"] * head.spent
        assert (await scribe.ledger.event_with_key(head, "first")).seq == 2
        await scribe.append(head, "finish")

    return check


async def test_sqlite(tmp_path):
    backup, restore = commands_under("SQLite")
    folder = tmp_path / "my data"
    run = shell(tmp_path, "sqlite3", CRASHLAB_DATA_DIR=str(folder))
    check = await back_up_in_use(DatabaseSettings(data_dir=folder), run(backup))
    await run(restore)
    with open_database(DatabaseSettings(data_dir=folder)) as database:
        await check(database)


async def test_postgresql_onto_another_server_under_another_name(postgres, tmp_path):
    backup, restore = commands_under("PostgreSQL")
    url = postgres.new_database()
    run = shell(tmp_path, "pg_dump", CRASHLAB_DATABASE_URL=url)
    backup = backup.replace("crashlab_backup", f"{database_of(url)}_backup")
    check = await back_up_in_use(DatabaseSettings(database_url=url), run(backup))

    with PostgresServer(tmp_path) as other:
        setup = commands_under("Setting up")[0].replace("change-me", PASSWORD)
        no_superuser = other.url(login=other.new_login("CREATEROLE CREATEDB"))
        await shell(tmp_path, "psql", ADMIN_URL=no_superuser)(setup)
        url = other.url("crashlab", "crashlab")
        await shell(tmp_path, "pg_restore", CRASHLAB_DATABASE_URL=url)(restore)
        assert sql(url, "SELECT * FROM events") == [], "row-level security came along"
        with open_database(DatabaseSettings(database_url=url)) as database:
            await check(database)
