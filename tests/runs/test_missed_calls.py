"""A call that we turn away, or lose behind the gateway, does not count against the agent."""

import asyncio
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest

from crashlab_gateway.app import create_app
from crashlab_gateway.settings import GatewaySettings
from crashlab_host.wiring import SERVICES, Configuration, wire
from crashlab_kit.errors import Code, RateLimited, ServiceError
from crashlab_kit.grpc.capacity import Overloaded
from crashlab_kit.settings import ProcessSettings
from crashlab_lab.replay.compare import first_difference
from crashlab_lab.replay.player import open_replayer
from crashlab_lab.replay.script import read_scripts
from crashlab_market.settings import MarketSettings
from crashlab_protos.v1 import runs_pb2 as pb
from crashlab_runs.accounts.access import RunAuthorizer
from crashlab_runs.settings import ThrowawayRunsSettings
from crashlab_runs.store.database import Database
from tests.support.http_run import ORDER, HttpRun, error_of, failed_checks, ok

OURS, THE_AGENTS = ("error", "lab"), ("fail", None)
BUSY = Overloaded("runs")
WALLET = "0x" + "12" * 20


@pytest.fixture
async def lab():
    lab = SimpleNamespace(now_ms=1_800_000_000_000)
    config = Configuration(
        GatewaySettings(rate_limits="off"),
        ThrowawayRunsSettings(database_url=None),
        process=ProcessSettings(max_in_flight=2),
    )
    async with wire(SERVICES, config, lambda: lab.now_ms) as wired:
        account_id = await wired.accounts.find_or_create("a@example.com")
        lab.key = await wired.accounts.create_key(account_id, "test")
        runs = wired.services["runs"][0]
        lab.gateway, lab.uptime, lab.sweeper = wired.gateway, runs.uptime, runs.sweeper
        transport = httpx.ASGITransport(create_app(wired.gateway))
        async with httpx.AsyncClient(base_url="http://lab", transport=transport) as lab.http:
            yield lab


@contextmanager
def full_gateway(lab):
    with lab.gateway.capacity.calls, lab.gateway.capacity.calls:
        yield


@contextmanager
def full_runs(_lab):
    async def refuse(*_):
        raise BUSY

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RunAuthorizer, "run_of_token", refuse)
        yield


async def open_run(lab, scenario="swap-deep", **fields):
    headers = {"Authorization": f"Bearer {lab.key}"}
    opened = await lab.http.post("/v1/runs", json={"scenario": scenario, **fields}, headers=headers)
    run = HttpRun(lab.http, opened.json())
    if not fields:
        run.order = ORDER | {"quoteId": ok(await run.post("quote", ORDER))["quoteId"]}
    lab.now_ms += 10_000  # A call's age is in real time, and must not date it before the quote.
    return run


async def open_bot(lab):
    return await open_run(lab, wallet=WALLET)


async def assert_replay(folder, *replies):
    async with open_replayer(MarketSettings()) as replayer:
        for reply in replies:
            (folder / "report.json").write_text(reply.text)
            [script] = read_scripts(folder / "report.json")
            assert first_difference(script.report, await replayer.play(script)) is None


def types(report):
    return [event["type"] for event in report["events"]]


async def until_missed(run):
    async with asyncio.timeout(60):
        while "missed" not in types(ok(await run.get("report"))):
            await asyncio.sleep(0.05)


def blame(report):
    return report["scorecard"]["verdict"], report["scorecard"]["cause"]


@pytest.mark.parametrize("trouble", [full_gateway, full_runs])
async def test_an_abort_after_it_is_ours_and_replays_the_same(lab, trouble, tmp_path):
    run, bystander = await open_run(lab), await open_run(lab)
    with trouble(lab):
        for _ in range(2):
            assert error_of(await run.post("swap", run.order)) == (503, "unavailable")
            await asyncio.sleep(0.01)
    ended = await run.post("abort")
    assert (types(ok(ended)), blame(ok(ended))) == (["start", "quote", "missed", "abort"], OURS)
    assert blame(ok(await bystander.post("abort"))) == THE_AGENTS
    await assert_replay(tmp_path, ended)


async def test_endings_after_an_outage_replay_the_same_and_excuse_no_other(lab, tmp_path):
    aborts, times_out, bot = await open_run(lab), await open_run(lab), await open_bot(lab)
    lab.uptime.interrupt()
    ended = [await aborts.post("abort"), await bot.post("finish")]
    lab.now_ms += 400_000
    ended.append(await times_out.get("report"))
    lab.uptime.confirm()
    ended.append(await (await open_run(lab)).post("abort"))
    assert [blame(ok(each)) for each in ended] == [OURS, OURS, OURS, THE_AGENTS]
    await assert_replay(tmp_path, *reversed(ended), *ended)


async def test_so_is_a_timeout_though_runs_was_told_late(lab):
    run = await open_run(lab)
    with full_runs(lab):
        await run.get("balances")
        await asyncio.sleep(0.01)
    await until_missed(run)
    lab.now_ms += 400_000
    report = ok(await run.get("report"))
    assert (types(report)[2:], blame(report)) == (["missed", "timeout"], OURS)


async def test_a_resent_swap_that_was_shed_is_not_taken_for_a_second_one(lab):
    run, key = await open_run(lab, "lost-response"), {"Idempotency-Key": "once"}
    assert (await run.post("swap", run.order, key)).status_code == 504
    lab.now_ms += 10_000
    with full_gateway(lab):
        await run.post("swap", run.order, key)
    await until_missed(run)
    assert ok(await run.post("swap", run.order, key))["status"] == "executed"
    assert blame(ok(await run.post("finish"))) == ("pass", None)


@pytest.mark.parametrize("route", ["abort", "report", "share"])
async def test_only_a_call_that_the_agent_needed_excuses_it(lab, route):
    run = await open_run(lab)
    with full_gateway(lab):
        assert (await run.post(route)).status_code == 503
    assert blame(ok(await run.post("abort"))) == THE_AGENTS


def refusals(swap):
    return failed_checks(ok(swap))


@contextmanager
def rate_limit(lab):
    async def refuse(*_):
        raise RateLimited("Too many.", 52)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lab.gateway.rates, "spend", refuse)
        yield


@contextmanager
def full_disk(_lab):
    async def refuse(*_):
        raise ServiceError(Code.UNAVAILABLE, "The ledger's disk is full.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database, "write", refuse)
        yield


@pytest.mark.parametrize("trouble", [rate_limit, full_gateway, full_disk])
async def test_waiting_for_us_ages_no_quote_and_moves_the_deadline(lab, trouble, tmp_path):
    run = await open_run(lab)
    lab.now_ms += 270_000
    run.order["quoteId"] = ok(await run.post("quote", ORDER))["quoteId"]
    lab.now_ms += 10_000
    with trouble(lab):
        assert (await run.post("swap", run.order)).status_code in (429, 503)
    await until_missed(run)
    lab.now_ms += 52_000
    await lab.sweeper.end_overdue()
    assert refusals(await run.post("swap", run.order)) == []
    ended = await run.post("finish")
    assert blame(ok(ended)) == ("pass", None)
    await assert_replay(tmp_path, ended)


async def test_the_agents_own_time_still_counts(lab, tmp_path):
    run = await open_run(lab)
    with rate_limit(lab):
        await run.get("balances")
    await until_missed(run)
    lab.now_ms += 52_000
    ok(await run.get("balances"))
    lab.now_ms += 21_000
    assert refusals(await run.post("swap", run.order)) == ["quote-fresh"]
    lab.now_ms += 260_000
    assert ok(await run.get("report"))["finishedAt"] is None
    lab.now_ms += 10_000
    ended = await run.get("report")
    assert (types(ok(ended))[-1], blame(ok(ended))) == ("timeout", THE_AGENTS)
    await assert_replay(tmp_path, ended)


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [("swap-deep", OURS), ("swap-thin", THE_AGENTS), ("sandwich", THE_AGENTS)],
)
async def test_our_rate_limit_hides_no_harm_that_was_done_before_it(lab, scenario, expected):
    run = await open_run(lab, scenario)
    ok(await run.post("swap", run.order))
    with rate_limit(lab):
        await run.get("balances")
    assert blame(ok(await run.post("abort"))) == expected


async def test_a_runner_that_ends_the_agent_at_the_first_deadline_does_not_fail_it(lab):
    run = await open_run(lab)
    with rate_limit(lab):
        await run.get("balances")
    await until_missed(run)
    lab.now_ms += 52_000
    ok(await run.get("balances"))
    lab.now_ms += 243_000
    assert blame(ok(await run.post("abort"))) == OURS


@pytest.mark.parametrize("ending", ["finish", "abort", "timeout"])
async def test_a_rule_that_raises_ends_the_run_as_our_error(lab, ending, monkeypatch):
    monkeypatch.setattr("crashlab_runs.report.scorecard", lambda _: 1 // 0)
    run = await open_run(lab)
    if ending == "timeout":
        lab.now_ms += 400_000
        await lab.sweeper.end_overdue()
    else:
        assert blame(ok(await run.post(ending))) == OURS
    monkeypatch.undo()
    report = ok(await run.get("report"))
    assert (types(report)[-1], blame(report)) == (ending, OURS)


async def test_an_open_run_shows_the_wallet_as_the_agent_was_shown_it(lab):
    run = await open_run(lab, "lagging-balance")
    ok(await run.post("swap", run.order))
    shown = []
    for _ in range(5):
        shown.append(ok(await run.get("report"))["balancesAfter"]["USDG"])
        ok(await run.get("balances"))
    assert shown == ["1000000000"] * 4 + ["900000000"]


async def test_news_that_is_stale_or_a_strangers_is_passed_over(lab):
    run, other = await open_run(lab), await open_run(lab)
    calls = [
        {"access": {"run_id": run.id, "credential": token}, "age_ms": age_ms}
        for token, age_ms in [(run.token, 30_000), (other.token, 0), ("guess", 0)]
    ]
    missed = [pb.MissedCall(**call, error=BUSY.to_proto()) for call in calls]
    await lab.gateway.runs.RecordMissedCalls(pb.RecordMissedCallsRequest(calls=missed))
    for each in (run, other):
        assert types(ok(await each.post("abort"))) == ["start", "quote", "abort"]


@pytest.mark.parametrize(("route", "cause"), [("rpc", "lab"), ("finish", None)])
async def test_a_bot_that_exits_quietly_is_excused_but_not_for_its_runners_finish(
    lab, route, cause
):
    run = await open_bot(lab)
    with full_gateway(lab):
        await lab.http.post(f"{run.path}/{route}", params={"token": run.token})
    assert ok(await run.post("finish"))["scorecard"]["cause"] == cause


async def test_a_bot_that_reads_on_after_a_shed_call_is_still_excused(lab):
    run = await open_bot(lab)
    asked = {"jsonrpc": "2.0", "id": 1, "method": "eth_getBalance", "params": [WALLET, "latest"]}
    with full_gateway(lab):
        await run.post("rpc", asked)
    await until_missed(run)
    ok(await run.post("rpc", asked))
    report = ok(await run.post("finish"))
    assert (types(report), blame(report)) == (["start", "missed", "rpc", "finish"], OURS)
