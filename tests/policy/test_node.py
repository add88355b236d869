"""Authorize behind a node that fails, lags or lies. Its URL holds a key."""

import asyncio
import logging

import pytest
from aiohttp import web

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.grpc.admission import current_caller
from crashlab_kit.readiness import Readiness
from crashlab_policy.authorize.authorizer import open_authorizer
from crashlab_policy.policy_file import parse_policy
from crashlab_policy.settings import PolicySettings
from tests.market.node.wallets import STRANGER
from tests.policy.desk import asking, desk, now_s, payment, unsigned
from tests.support.processes import crashlab

KEY = "the-providers-s3cret"
POLICY = parse_policy(desk(cap=150)).policy


def without_logs(frame):
    return frame | {"logs": [], "calls": list(map(without_logs, frame.get("calls", ())))}


def on(method, change):
    return lambda asked, reply: change(reply) if asked == method else reply


def traced(change):
    return on("debug_traceCall", lambda reply: {"result": change(reply["result"])})


@pytest.fixture
async def behind(wallet, tmp_path):
    """An authorizer whose node is the real one, with each reply passed through `behind.tamper`."""

    async def relay(request):
        body = await request.json()
        real = await asyncio.to_thread(wallet.reply, body["method"], *body["params"])
        reply = authorizer.tamper(body["method"], real)
        return reply if isinstance(reply, web.Response) else web.json_response(reply)

    app = web.Application()
    app.router.add_post(f"/{KEY}", relay)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url, readiness = f"http://127.0.0.1:{runner.addresses[0][1]}/{KEY}", Readiness()
    settings = PolicySettings(policy_nodes=f"base={url}", data_dir=tmp_path)
    async with open_authorizer(settings, readiness, lambda: authorizer.now_ms) as authorizer:
        authorizer.tamper, authorizer.now_ms = on("", None), 1_000 * now_s(wallet)
        authorizer.readiness, authorizer.unplug = readiness, runner.cleanup
        authorizer.pay = lambda dollars, *payee, **changes: authorizer.authorize(
            POLICY, asking(wallet, unsigned(payment(dollars, *payee), **changes))
        )
        yield authorizer
    await runner.cleanup()


@pytest.mark.parametrize(
    ("tamper", "says"),
    [
        (lambda *_: web.Response(status=429, text=KEY), "HTTP status 429"),
        (lambda *_: web.Response(status=307, headers={"location": f"/{KEY}"}), "status 307"),
        (lambda *_: web.Response(text=f"<p>{KEY}"), "gave no answer"),
        (lambda *_: {"error": {"code": -32000, "message": KEY}}, "did not give its chain"),
        (on("eth_chainId", lambda _: {"result": "0x1"}), "is on chain 1"),
        (on("debug_traceCall", lambda _: {"error": {"code": -32601}}), "does not offer debug_"),
        (on("debug_traceCall", lambda _: {"error": {"message": KEY}}), "did not trace it"),
        (traced(lambda _: {"structLogs": [KEY]}), "cannot be read"),
        (traced(lambda frame: frame | {"from": STRANGER}), "another call"),
        (traced(without_logs), "shows no log"),
        (on("eth_call", lambda _: {"result": "0x"}), "its feed gave no price"),
    ],
)
async def test_a_failing_node_gets_a_stored_refusal(behind, tamper, says, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    behind.tamper = tamper
    decision = await behind.pay(1)
    assert (decision.allowed, says in decision.refusal) == (False, True), decision.refusal
    assert (await behind.get(decision.decision_id)).state == "refused"
    assert (
        KEY not in f"{decision}{await behind.readiness.faults()}{caplog.text}{capsys.readouterr()}"
    )


async def test_a_node_that_is_gone_is_not_named(behind):
    await behind.unplug()
    said = f"{(await behind.pay(1)).refusal} {await behind.readiness.faults()}"
    assert said.count("The node of base gave no answer") == 2
    assert KEY not in said
    assert "127.0.0.1" not in said


async def test_a_node_that_has_fallen_behind_allows_nothing(behind):
    behind.now_ms += 120_000
    assert (await behind.pay(1)).allowed
    behind.now_ms += 1_000
    assert "121 s from the present" in (await behind.pay(2)).refusal


async def test_an_unreported_spend_counts_for_exactly_its_period(behind):
    began_ms = behind.now_ms

    def at_present(reply):
        return {"result": reply["result"] | {"timestamp": hex(behind.now_ms // 1_000)}}

    behind.tamper = on("eth_getBlockByNumber", at_present)
    assert (await behind.pay(100)).allowed
    behind.now_ms = began_ms + 86_400_000 - 1
    assert "would total 200000000" in (await behind.pay(100, nonce=1)).refusal
    behind.now_ms += 1
    assert (await behind.pay(100, nonce=1)).allowed


async def test_a_caller_cannot_see_or_release_anothers_decision(behind):
    decision_id = (await behind.pay(1)).decision_id
    current_caller.set("another-team")
    for asked in (behind.get(decision_id), behind.release(decision_id)):
        with pytest.raises(ServiceError) as caught:
            await asked
        assert caught.value.code is Code.NOT_FOUND


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--policy-nodes", f"http://127.0.0.1:1/?key={KEY}"], "CHAIN=URL"),
        (["--policy-nodes", f"bsae=http://127.0.0.1:1/{KEY}"], "Did you mean base?"),
        (["--policy-nodes", f"base=http://127.0.0.1:1/{KEY}", "--host", "0.0.0.0"], "credential"),
    ],
)
def test_a_mistake_stops_the_start_without_the_url(options, says, tmp_path):
    ports = ("--grpc-port", 0, "--metrics-port", 0, "--data-dir", tmp_path)
    done = crashlab("serve", "policy", *ports, *options)
    assert (done.returncode, says in done.stderr, KEY in done.stderr) == (2, True, False)
