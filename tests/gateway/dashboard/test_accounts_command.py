"""`crashlab accounts`, on the ledger of a server that is running."""

import json
import re
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from crashlab_cli.main import app
from tests.support.http_run import error_of, ok
from tests.support.person import bearer, open_run


@pytest.fixture
def accounts(site):
    ledger = {k: str(v) for k, v in site.servers["runs"].variables.items() if "_DATA" in k}
    env = {"CRASHLAB_DATABASE_URL": None} | ledger
    return lambda *args: CliRunner().invoke(app, ["accounts", *args], env=env)


@pytest.fixture
def member(site, inbox, newcomer):
    """Makes someone who has every kind of credential."""

    def made():
        person = newcomer(site).sign_in(inbox)
        key = person.new_key()
        ended, still_open = open_run(site, key), open_run(site, key)
        report = ended.finish()
        link = ok(ended.post("share"))["path"]

        def doors():
            replies = person.http.get("/keys"), site.http.get("/v1/runs", headers=bearer(key))
            replies += still_open.get("balances"), site.http.get(link)
            return [reply.status_code for reply in replies]

        return SimpleNamespace(
            person=person, email=person.email, key=key, report=report, doors=doors
        )

    return made


OPEN, SHUT = [200] * 4, [303, 401, 401, 404]


def test_a_suspension_shuts_every_door_of_one_account_until_it_is_lifted(
    site, inbox, accounts, member
):
    ada, eve = member(), member()
    assert accounts("suspend", "--email", eve.email.upper()).exit_code == 0
    assert (ada.doors(), eve.doors()) == (OPEN, SHUT)
    refused = site.http.post("/v1/runs", headers=bearer(eve.key))
    assert error_of(refused) == (401, "unauthorized") and "suspended" in refused.text
    assert "suspended" in eve.person.submit(eve.person.ask_for_link(inbox)).text

    listing = accounts("list").stdout
    assert re.search(rf"{ada.email} +\S+ \S+ +2 +1 +- ", listing)
    assert re.search(rf"{eve.email} +\S+ \S+ +2 +1 +20\d\d-", listing)
    accounts("resume", "--email", eve.email)
    assert eve.doors() == OPEN


def test_an_export_has_the_accounts_own_reports_and_a_deletion_leaves_nothing(
    site, inbox, accounts, member
):
    ada, eve = member(), member()
    exported = accounts("export", "--email", eve.email).stdout
    account, ended, still_open = map(json.loads, exported.splitlines())
    assert (account["email"], account["keys"][0]["name"]) == (eve.email, "laptop")
    assert (ended, account["shares"][0]["runId"]) == (eve.report, eve.report["runId"])
    assert still_open["events"][0]["truth"] is None

    unconfirmed = accounts("delete", "--email", eve.email)
    assert (unconfirmed.exit_code, eve.doors()) == (2, OPEN)
    unused_link = eve.person.ask_for_link(inbox)
    assert accounts("delete", "--email", eve.email, "--yes").exit_code == 0
    assert (ada.doors(), eve.doors()) == (OPEN, SHUT)
    assert eve.person.submit(unused_link).status_code == 404
    assert eve.email not in accounts("list").stdout
    assert "No account has the address" in accounts("export", "--email", eve.email).stderr
