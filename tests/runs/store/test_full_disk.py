"""A disk that really fills up, under a server and under PostgreSQL."""

import re

import pytest

from crashlab_kit.errors import ServiceError
from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store.database import open_database
from tests.support.deployment import Deployment
from tests.support.disks import SmallDisk
from tests.support.http_run import ORDER, ok
from tests.support.ledgers import Scribe
from tests.support.postgres import PostgresServer
from tests.support.processes import Server, eventually
from tests.support.rpc import metric, probe

pytestmark = pytest.mark.slow

FULL = "The ledger's disk is full."


def test_a_server_says_that_its_disk_is_full_and_recovers_by_itself(tmp_path):
    (folder := tmp_path / "data").mkdir()
    disk = SmallDisk(folder, 8)
    server = Server(tmp_path / "log", under=disk.entered, CRASHLAB_DATA_DIR=folder)
    try:
        lab = Deployment(folder, {"gateway": server.start()})
        lab.key = re.search(r"clk_\S+", server.log_path.read_text())[0]
        run = lab.open()
        with disk.full():
            eventually(lambda: FULL in lab.http.get("/ready").text)
            assert FULL in run.post("quote", ORDER).text
            assert run.report()["runId"] == run.id
            assert probe(server, "/ready").status_code == 200
            eventually(lambda: not metric(server, "crashlab_dependency_up", dependency="disk"))
        eventually(lambda: lab.http.get("/ready").is_success)
        ok(run.post("quote", ORDER))
    finally:
        server.stop()
        disk.close()


async def test_postgresql_counts_as_full_from_a_failed_write_until_there_is_room(tmp_path):
    with (
        PostgresServer(tmp_path, megabytes=64) as postgres,
        open_database(DatabaseSettings(database_url=postgres.new_database())) as database,
    ):
        scribe = await Scribe.of(database)
        with postgres.disk_full():
            with pytest.raises(ServiceError, match=FULL):
                await scribe.open()
            await database.ping()
            with pytest.raises(ServiceError, match=FULL):
                await database.check_space()
        await database.check_space()
        await scribe.open()
