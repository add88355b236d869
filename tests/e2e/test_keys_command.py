"""`crashlab keys`, on the ledger of a server that is running."""

import re
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from crashlab_cli.main import app
from tests.support.http_run import HttpRun, error_of


@pytest.fixture
def keys(one_process_lab):
    def invoke(*args):
        folder = ["--data-dir", str(one_process_lab.folder)]
        return CliRunner().invoke(
            app, ["keys", *args, *folder], env={"CRASHLAB_DATABASE_URL": None}
        )

    return invoke


def create_run(lab, key):
    headers = {"Authorization": f"Bearer {key}"}
    return lab.http.post("/v1/runs", json={"scenario": "swap-deep"}, headers=headers)


def test_a_key_works_from_its_creation_to_its_revocation(one_process_lab, keys):
    lab = one_process_lab
    printed = [
        keys("create", "--email", email, "--name", name).stdout
        for email, name in (("ops@example.com", "[bold]ci"), (" Ops@Example.com ", "laptop"))
    ]
    assert all(re.fullmatch(r"clk_[\w-]{43}\n", each) for each in printed)
    first, second = (each.strip() for each in printed)
    run = HttpRun(lab.http, create_run(lab, first).json())

    listing = keys("list", "--email", "ops@example.com").stdout
    assert "[bold]ci" in listing
    assert "clk_" not in listing
    first_id, second_id = re.findall(r"key_\w+", listing)

    assert keys("revoke", first).stdout == f"Revoked {first_id}.\n"
    assert error_of(create_run(lab, first)) == (401, "unauthorized")
    assert create_run(lab, second).status_code == 201
    assert keys("revoke", second_id).exit_code == keys("revoke", second_id).exit_code == 0
    assert error_of(create_run(lab, second)) == (401, "unauthorized")
    assert error_of(run.post("finish")) == (401, "unauthorized")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["create", "--email", "nobody"], "is not an address"),
        (["list", "--email", "nobody@example.com"], "No account"),
        (["revoke", "clk_wrong"], "no such key"),
    ],
)
def test_a_wrong_call_says_why_on_standard_error(keys, args, cause):
    result = keys(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_failing_ledger_leaves_nothing_where_the_key_would_be(tmp_path):
    def create():
        args = ["keys", "create", "--email", "a@example.com", "--data-dir", str(tmp_path)]
        return CliRunner().invoke(app, args, env={"CRASHLAB_DATABASE_URL": None})

    assert create().exit_code == 0
    with closing(sqlite3.connect(tmp_path / "crashlab.db")) as ledger:
        ledger.execute("DROP TABLE api_keys")
    result = create()
    assert (result.exit_code, result.stdout) == (3, "")
    assert "no such table" in result.stderr


def test_a_server_with_an_empty_ledger_prints_a_key_that_works(one_process_lab):
    printed = one_process_lab.servers["gateway"].log_path.read_text()
    [key] = re.findall(r"export CRASHLAB_API_KEY=(\S+)", printed)
    assert create_run(one_process_lab, key).status_code == 201
