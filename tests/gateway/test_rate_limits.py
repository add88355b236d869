"""The rates at their real sizes, and whose address they count against."""

import pytest

from tests.support.deployment import deployment
from tests.support.http_run import error_of, ok

LIMITED = 429, "rate_limited"


@pytest.fixture(scope="module")
def behind_proxy(tmp_path_factory):
    """The tests are its trusted proxy, so each can speak for a client of its own."""
    variables = {"CRASHLAB_RATE_LIMITS": "", "CRASHLAB_TRUSTED_PROXIES": "127.0.0.1, 10.0.0.0/8"}
    with deployment(tmp_path_factory.mktemp("limited"), **variables) as lab:
        yield lab


def speak_for(lab, addresses):
    lab.http.headers["X-Forwarded-For"] = addresses


def assert_limited(reply):
    assert error_of(reply) == LIMITED
    assert 1 <= int(reply.headers["retry-after"]) <= 60


def test_an_address_opens_30_runs_a_minute(behind_proxy):
    lab = behind_proxy
    speak_for(lab, "192.0.2.1")
    runs = [lab.open() for _ in range(30)]
    assert_limited(lab.create())
    run = runs[0]
    assert lab.http.post("/v1/runs", headers=run.headers).json()["runId"] == run.id

    # What a client wrote in front of its own address, and our proxies after it, change nothing.
    speak_for(lab, "198.51.100.7, 192.0.2.1, 10.1.2.3")
    assert_limited(lab.create())
    speak_for(lab, "192.0.2.2")
    lab.open()


def test_an_address_makes_600_tool_calls_a_minute_and_can_always_end_its_runs(behind_proxy):
    lab = behind_proxy
    speak_for(lab, "192.0.2.3")
    run, other = lab.open(), lab.open()
    for _ in range(600):
        ok(run.get("context"))
    assert_limited(run.get("balances"))
    assert_limited(other.post("swap"))

    assert len(run.finish()["events"]) == 602
    assert len(ok(other.post("abort"))["events"]) == 2
    for reply in (run.get("report"), run.get("events"), run.post("share")):
        assert reply.status_code == 200


def test_x_forwarded_for_from_anyone_else_is_ignored(tmp_path):
    with deployment(tmp_path, CRASHLAB_RATE_LIMITS="") as lab:
        guesses = [{"X-Forwarded-For": f"192.0.2.{number}"} for number in range(31)]
        statuses = [lab.http.post("/v1/runs", headers=each).status_code for each in guesses]
    assert statuses == [401] * 30 + [429]


def test_the_rates_can_be_lifted(one_process_lab):
    assert {one_process_lab.create().status_code for _ in range(31)} == {201}
