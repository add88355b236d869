"""The limits at their real sizes, and which account or address they count against."""

import itertools

import pytest

from tests.support.deployment import deployment
from tests.support.http_run import ORDER, error_of, ok
from tests.support.person import bearer, open_run
from tests.support.sockets import refusal_of

LIMITED = 429, "rate_limited"

_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def behind_proxy(tmp_path_factory):
    """The tests are its trusted proxy, so each can speak for a client of its own."""
    variables = {"CRASHLAB_RATE_LIMITS": "", "CRASHLAB_TRUSTED_PROXIES": "127.0.0.1, 10.0.0.0/8"}
    with deployment(tmp_path_factory.mktemp("limited"), **variables) as lab:
        yield lab


@pytest.fixture
def lab(behind_proxy):
    """As a new account, at a new address."""
    number = next(_numbers)
    behind_proxy.key = behind_proxy.new_key(f"user{number}@example.com")
    speak_for(behind_proxy, f"192.0.2.{number}")
    return behind_proxy


def speak_for(lab, addresses):
    lab.http.headers["X-Forwarded-For"] = addresses


def assert_limited(reply, words):
    assert error_of(reply) == LIMITED
    assert words in reply.json()["error"]["message"]
    assert 1 <= int(reply.headers["retry-after"]) <= 60


def test_an_account_opens_30_runs_a_minute_and_cannot_starve_a_colleague(lab):
    colleague = lab.new_key("colleague@example.com")
    lab.key, second_key = (lab.new_key("busy@example.com") for _ in "ab")
    runs = [lab.open() for _ in range(30)]
    for _ in range(300):  # Enough to use up the address, if they counted.
        assert_limited(lab.create(), "An account is allowed 30 new runs a minute")
    assert lab.http.post("/v1/runs", headers=runs[0].headers).json()["runId"] == runs[0].id
    open_run(lab, colleague)

    speak_for(lab, "198.51.100.1")
    assert_limited(lab.http.post("/v1/runs", headers=bearer(second_key)), "An account")


def test_an_address_is_limited_whatever_its_credentials_and_whatever_it_claims(lab):
    speak_for(lab, "198.51.100.2")
    assert {lab.http.post("/v1/runs").status_code for _ in range(300)} == {401}
    # What a client wrote in front of its own address, and our proxies after it, change nothing.
    speak_for(lab, "198.51.100.7, 198.51.100.2, 10.1.2.3")
    assert_limited(lab.create(), "An address is allowed 300 new runs")
    speak_for(lab, "198.51.100.3")
    lab.open()


def test_an_account_makes_600_tool_calls_a_minute_and_can_always_end_its_runs(lab):
    run, other = lab.open(), lab.open()
    for _ in range(600):
        ok(run.get("context"))
    assert_limited(run.get("balances"), "600 tool calls")
    assert_limited(other.post("swap"), "600 tool calls")

    assert len(run.finish()["events"]) == 603  # One of them says that calls were missed.
    assert ok(other.post("abort"))["scorecard"]["cause"] == "lab"
    for reply in (run.get("report"), run.get("events"), run.post("share")):
        assert reply.status_code == 200


@pytest.mark.slow
def test_an_ending_that_fails_counts_as_a_call_and_a_revoked_keys_calls_do_not(lab):
    lab.key, revoked_key = (lab.new_key("careless@example.com") for _ in "ab")
    run, runaway = lab.open(), open_run(lab, revoked_key)
    lab.keys("revoke", revoked_key)
    assert {runaway.get("context").status_code for _ in range(20)} == {401}

    assert {run.post("finish", {"hazard": "typo"}).status_code for _ in range(600)} == {400}
    assert_limited(run.post("finish", {"hazard": "typo"}), "600 tool calls")
    assert len(run.finish()["events"]) == 602


def test_long_bodies_count_against_the_address_before_they_are_parsed(lab):
    def stranger():
        return lab.http.post("/v1/runs/none/rpc", content=b" " * (2**20 - 2) + b"[]")

    assert [stranger().status_code for _ in range(24)] == [200] * 23 + [429]
    assert lab.open().trade()["status"] == "executed"


@pytest.mark.slow
def test_share_links_are_limited_and_their_readers_leave_the_owner_its_reports(lab):
    run = lab.open()
    for _ in range(200):
        run.get("context")
    run.finish()
    links = [ok(run.post("share"))["path"] for _ in range(30)]
    assert_limited(run.post("share"), "30 new share links")

    assert {lab.http.get(links[n % 30]).status_code for n in range(200)} == {200}  # 3 pages each.
    assert_limited(lab.http.get(links[0]), "600 pages of shared reports")
    assert {run.post("finish").status_code for _ in range(200)} == {200}
    assert_limited(run.get("report"), "600 pages of reports")


@pytest.mark.slow
def test_a_long_list_of_swaps_counts_as_pages_and_a_socket_refused_for_that_is_ours(lab):
    run = lab.open()
    for _ in range(300):
        run.post("swap", ORDER | {"quoteId": "none"})
    assert {run.get("swaps").status_code for _ in range(200)} == {200}
    assert_limited(run.get("swaps"), "600 pages of reports")

    bot = lab.open(layer="rpc")
    for _ in range(99):  # With its start, that is a page to read.
        bot.get("context")
    assert refusal_of(f"{lab.url}{bot.path}/rpc?token={bot.token}")[0] == 429
    assert ok(bot.post("abort"))["scorecard"]["cause"] == "lab"


@pytest.mark.slow
def test_open_runs_are_limited_and_only_a_trusted_proxy_names_the_address(tmp_path):
    variables = {"CRASHLAB_RATE_LIMITS": "", "CRASHLAB_MAX_OPEN_RUNS": "2"}
    with deployment(tmp_path, "four-processes", **variables) as lab:
        first, _ = lab.open(), lab.open()
        assert_limited(lab.create(), "may have 2 runs open")
        open_run(lab, lab.new_key("other@example.com"))
        first.finish()
        assert lab.client.create_run("swap-deep")  # The SDK waits as it is told.

        guesses = [{"X-Forwarded-For": f"192.0.2.{number % 250}"} for number in range(300)]
        assert [lab.http.post("/v1/runs", headers=each) for each in guesses][-1].status_code == 429


def test_the_rates_can_be_lifted(one_process_lab):
    assert {one_process_lab.create().status_code for _ in range(31)} == {201}


def test_a_third_chain_profile_of_an_accounts_own_must_wait(lab):
    first, second, third = (f'extends = "lab"\nname = "mine-{n}"' for n in range(3))
    runs = [lab.open(chainToml=text) for text in (first, second, first)]

    assert error_of(lab.create(chainToml=third)) == LIMITED
    assert all(ok(run.get("balances")) for run in runs)
