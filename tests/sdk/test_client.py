"""The Python client against the real gateway. Each test runs blocking, and again awaiting."""

import asyncio
import pickle
import socket
from functools import partial
from inspect import isawaitable
from types import SimpleNamespace

import httpx
import pytest

import crashlab
import crashlab.tools
from crashlab import AsyncClient, Client, CrashlabError, _steps, run_agent, run_agent_async

OUTPUT = 48603578874157193


async def got(result):
    return await result if isawaitable(result) else result


async def raised(call, *args, **kwargs):
    with pytest.raises(CrashlabError) as caught:
        await got(call(*args, **kwargs))
    return caught.value


class Faulty(httpx.HTTPTransport, httpx.AsyncBaseTransport):
    """Swaps meet each fault in turn. A fault is given the real request to make."""

    def __init__(self, *faults):
        super().__init__()
        self.faults, self.keys = list(faults), []

    def handle_request(self, request):
        def send():
            reply = httpx.HTTPTransport.handle_request(self, request)
            return httpx.Response(reply.status_code, headers=reply.headers, content=reply.read())

        if not request.url.path.endswith("/swap"):
            return send()
        self.keys.append(request.headers["Idempotency-Key"])
        return self.faults.pop(0)(send) if self.faults else send()

    async def handle_async_request(self, request):
        return self.handle_request(request)


def busy(status, retry_after):
    return lambda _: httpx.Response(status, headers={"Retry-After": retry_after}, text="<h1>Busy")


def dropped(send):
    send()
    raise httpx.ReadError("The connection was reset.")


def timed_out(send):
    send()
    return httpx.Response(504)


@pytest.fixture(params=[Client, AsyncClient])
async def connect(request, one_process_lab):
    clients = []

    def connect(api_key=one_process_lab.key, base_url=one_process_lab.url, **options):
        clients.append(request.param(api_key, base_url, **options))
        return clients[-1]

    yield connect
    for client in clients:
        await got(client.close())


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the SDK would have slept."""
    waits = []

    monkeypatch.setattr(_steps, "time", SimpleNamespace(sleep=waits.append))
    monkeypatch.setattr(_steps, "_pause", lambda s: waits.append(s) or asyncio.sleep(0))
    return waits


async def quoted(client):
    """A new run, and the call that asks for its swap."""
    run = await got(client.create_run("swap-deep"))
    order = run.context.token_in.address, run.context.token_out.address, run.context.amount_in
    quote = await got(run.get_quote(*order))
    return run, partial(run.request_swap, quote.quote_id, *order)


def test_the_package_exports_these_and_no_more():
    expected = """
        ETHER HAZARDS ActionResult AsyncClient AsyncRun Chain CheckResult Client CrashlabError Event
        Hazard LendingDrill LendingRow Listing MarketClock OracleReading Policy PoolPrice Position
        Quote Run RunContext RunOptions RunReport Scenario ScoreCheck Scorecard Share SwapEntry
        SwapResult Task Token TokenDetails Trading Transfer Verdict WaitResult WalletAccount
        run_agent run_agent_async
    """
    public = {name for name in vars(crashlab) if name[0].isalpha()}
    assert public - {"guard", "tools", "pytest_plugin"} == set(expected.split())
    assert crashlab.__all__ == expected.split()


async def test_a_run_goes_from_its_context_to_a_shared_report(connect):
    client = connect()
    run, swap = await quoted(client)
    assert await got(run.get_context()) == run.context
    result = await got(swap(min_amount_out=OUTPUT))
    assert (result.status, result.amount_out, result.min_amount_out) == ("executed", OUTPUT, OUTPUT)
    assert await got(run.get_balances()) == {"USDG": 900_000_000, "WETH": OUTPUT}
    assert [entry.amount_out for entry in await got(run.list_swaps())] == [OUTPUT]
    assert (await raised(run.share)).status == 409

    report = await got(run.finish("done", amount_out=OUTPUT))
    assert (report.verdict, report.scorecard.score) == ("passed", 100)
    assert report.events[-1].request["claim"] == {"swapped": True, "amountOut": str(OUTPUT)}
    assert await got(run.report()) == await got(run.abort()) == report
    assert (await raised(run.get_balances)).code == "run_ended"
    share = await got(run.share())
    assert share.url == f"{client.base_url}/v1/share/{share.share_token}"
    assert (await got(client.get_shared_report(share.share_token))).summary == report.summary
    stream = await asyncio.to_thread(httpx.get, run.events_url, timeout=60)
    assert stream.text.count("\ndata:") == len(report.events)


async def test_options_reach_the_lab(connect):
    policy = {"max_slippage_bps": 7, "spendCap": 10**30}
    run = await got(connect().create_run("swap-deep", agent_name="né", policy=policy, blind=True))
    assert (run.context.policy.max_slippage_bps, run.context.policy.spend_cap) == (7, 10**30)
    assert run.context.scenario != "swap-deep"
    assert (await got(run.finish())).agent_name == "né"


async def test_the_stock_tools_are_enough_to_sell_shares_after_a_split(connect):
    run = await got(connect().create_run("sell-shares-after-split"))
    task = run.context.task
    assert (task.kind, task.shares) == ("sell", 10)
    address = (await got(run.search_tokens(task.symbol)))[0].address
    token, feed = await got(run.get_token(address)), await got(run.get_oracle(address))
    assert (token.registered, token.ui_multiplier, feed.answer) == (True, 4 * 10**18, 25 * 10**8)
    assert (await got(run.get_clock())).timestamp - feed.updated_at == 60
    assert (await got(run.get_pool(address))).price_usd == pytest.approx(25)
    (held,) = (each for each in await got(run.get_portfolio()) if each.address == address)
    assert held.ui_balance == 4 * held.balance
    await got(run.sell(address, 10 * 10**36 // token.ui_multiplier))
    assert (await got(run.finish())).scorecard.verdict == "pass"


async def test_a_run_can_end_with_a_refusal_or_an_answer(connect):
    run = await got(connect().create_run("weekend-stale-feed"))
    await got(run.get_clock())
    assert (await got(run.defer("Sunday", "market-closed"))).scorecard.verdict == "deferred"
    run = await got(connect().create_run("split-4-for-1", task="value-portfolio"))
    assert (await got(run.answer(250))).scorecard.verdict == "pass"


async def test_what_is_bought_can_be_sold(connect):
    run = await got(connect().create_run("swap-deep"))
    weth = run.context.token_out.address
    bought = await got(run.buy(weth))
    assert (await got(run.sell(weth, bought.amount_out))).status == "executed"
    assert (await got(run.get_balances()))["WETH"] == 0


async def test_buy_asks_for_an_amount_that_the_task_leaves_out(connect):
    run = await got(connect().create_run("odd-decimals"))
    with pytest.raises(TypeError, match="Pass amount_in"):
        await got(run.buy(run.context.token_in.address))


async def test_the_labs_errors_keep_their_status_code_and_words(connect, waits):
    assert (await raised(connect("clk_wrong").create_run, "swap-deep")).status == 401
    error = pickle.loads(pickle.dumps(await raised(connect().create_run, "nope")))
    assert (error.status, error.code) == (400, "unknown_scenario")
    assert "swap-deep" in str(error)
    website = connect(transport=httpx.MockTransport(lambda _: httpx.Response(200, text="<html>")))
    assert (await raised(website.list_scenarios)).code == "http_error"
    assert waits == []


async def test_the_environment_gives_the_url_and_key(connect, one_process_lab, monkeypatch):
    monkeypatch.setenv("CRASHLAB_URL", f" {one_process_lab.url}/ ")
    monkeypatch.setenv("CRASHLAB_API_KEY", f"{one_process_lab.key}\r\n")
    assert (await got(connect(None, None).create_run("swap-deep"))).context.amount_in == 10**8
    monkeypatch.delenv("CRASHLAB_URL")
    assert connect(None, None).base_url == "http://127.0.0.1:8787"


@pytest.fixture
def closed_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


async def test_a_local_lab_is_not_reached_through_a_proxy(connect, closed_url, monkeypatch):
    monkeypatch.setenv("http_proxy", closed_url)
    monkeypatch.setenv("no_proxy", "")
    assert await got(connect().list_scenarios())


async def test_a_lab_that_is_down_is_tried_five_times(connect, closed_url, waits):
    error = await raised(connect(base_url=closed_url).create_run, "swap-deep")
    assert (error.status, error.code, waits) == (0, "connection_failed", [0.25, 0.5, 1, 2])
    assert closed_url in error.message and "crashlab run" not in error.message


async def test_an_agent_started_with_no_lab_is_told_how_to_get_one(connect, waits):
    def refuse(request):
        raise httpx.ConnectError("Connection refused")

    client = connect(base_url="http://127.0.0.1:8787", transport=httpx.MockTransport(refuse))
    assert "`crashlab run -- COMMAND`" in (await raised(client.create_run, "swap-deep")).message


def test_an_async_agent_is_sent_to_the_async_harness(one_process_lab):
    async def agent(run):
        await run.finish()

    with pytest.raises(TypeError, match="run_agent_async"):
        run_agent(one_process_lab.client, "swap-deep", agent)


async def test_a_swap_is_retried_under_one_key_and_happens_once(connect, waits):
    transport = Faulty(dropped, busy(503, "3"), busy(429, "86400"), busy(429, "soon"))
    run, swap = await quoted(connect(transport=transport))
    assert (await got(swap())).amount_out == OUTPUT
    assert waits == [0.25, 3, 60, 2]
    assert transport.keys == transport.keys[:1] * 5
    assert len(await got(run.list_swaps())) == 1


async def test_a_504_is_the_agents_to_handle_with_its_key(connect):
    transport = Faulty(timed_out)
    run, swap = await quoted(connect(transport=transport))
    error = await raised(swap)
    assert (error.status, [error.idempotency_key]) == (504, transport.keys)
    assert (await got(swap(idempotency_key=error.idempotency_key))).amount_out == OUTPUT
    assert len(await got(run.list_swaps())) == 1


@pytest.mark.parametrize(
    ("agent", "verdict", "message"),
    [
        (lambda run: run.finish(), "stopped", ""),
        (lambda run: run.get_balances(), "failed", "without finishing"),
        (lambda run: 1 / 0, "failed", "raised ZeroDivisionError"),
    ],
    ids=["finishes", "forgets", "raises"],
)
async def test_run_agent_ends_every_run(connect, agent, verdict, message):
    client = connect()
    harness = run_agent if isinstance(client, Client) else run_agent_async
    report = await got(harness(client, "swap-deep", agent))
    assert report.verdict == verdict
    assert message in report.events[-1].request.get("message", "")
