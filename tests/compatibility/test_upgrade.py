"""The manual's upgrade and its way back, from a 0.1.0 server that is running on PostgreSQL."""

import os
import subprocess
import tomllib

import pytest

from tests.compatibility.stored import succeed
from tests.runs.store.test_backup import commands_under, shell
from tests.support.deployment import Deployment
from tests.support.http_run import ok
from tests.support.paths import ROOT
from tests.support.postgres import PostgresServer, database_of
from tests.support.processes import Server, crashlab

pytestmark = pytest.mark.slow

FIRST_RELEASE = "8cae1b8"
KEY = {"Idempotency-Key": "before"}
PATIENT = {"deadlineSeconds": 3_600, "quoteTtlSeconds": 3_600}


@pytest.fixture
def as_old(tmp_path):
    """The variable that runs that commit's code, on the libraries that are installed."""
    (source := tmp_path / "old").mkdir()
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("A shallow clone lacks the first release's commit")
    subprocess.run(["tar", "-x"], cwd=source, input=archive.stdout, check=True)
    project = tomllib.loads((source / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    return {"PYTHONPATH": os.pathsep.join(str((source / each).parent) for each in packages)}


async def test_open_runs_go_on_after_an_upgrade_and_after_going_back(as_old, tmp_path):
    backup, restore = commands_under("PostgreSQL")
    with PostgresServer(tmp_path) as postgres:
        url = postgres.new_database()
        server = Server(tmp_path / "log", CRASHLAB_DATABASE_URL=url, **as_old)
        try:
            lab = Deployment(tmp_path, {"gateway": server.start()})
            assert not server.lines("starting"), "0.1.0 has no such line."
            lab.key = succeed(
                "keys", "create", "--email", "a@example.com", **server.variables
            ).strip()
            ended, run = lab.open(), lab.open(policy=PATIENT)
            redrawn = lab.open("sandwich", seed=3, policy=PATIENT)
            ended.trade()
            report, link = ended.finish(), ok(ended.post("share"))["path"]
            first, second = (run.quoted_order(amountIn="50000000") for _ in "12")
            swapped = ok(run.post("swap", first, KEY))

            def goes_on():
                assert ok(lab.http.get(link))["scorecard"]["score"] == report["scorecard"]["score"]
                assert ok(run.post("swap", first, KEY))["amountOut"] == swapped["amountOut"]
                assert ok(run.post("swap", second))["status"] == "executed"
                assert run.finish()["balancesAfter"]["USDG"] == "900000000"
                assert lab.open().trade()["status"] == "executed"

            backup = backup.replace("crashlab_backup", f"{database_of(url)}_backup")
            await shell(tmp_path, "pg_dump", CRASHLAB_DATABASE_URL=url)(backup)
            assert "from revision 0004" in succeed("migrate", CRASHLAB_DATABASE_URL=url)
            assert lab.open().trade()["status"] == "executed"
            assert server.stop() == 0
            server.variables = {"CRASHLAB_DATABASE_URL": url}
            assert server.start().lines("starting")
            goes_on()
            assert "Abort it, and open another" in redrawn.get("balances").text
            assert ok(redrawn.post("abort"))["scorecard"]["cause"] == "lab"

            assert server.stop() == 0
            assert "restore a backup" in crashlab("migrate", **server.variables, **as_old).stderr
            server.variables = {"CRASHLAB_DATABASE_URL": postgres.new_database(), **as_old}
            await shell(tmp_path, "pg_restore", **server.variables)(restore)
            server.start()
            goes_on()
        finally:
            server.kill()
