"""A deployment's anvil: started on first need, replaced when lost, and never left behind."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from crashlab_kit.errors import Code, ServiceError
from crashlab_market.backends.anvil import node
from crashlab_market.service import open_market
from crashlab_market.settings import MarketSettings
from crashlab_protos.v1.market_pb2 import MARKET_ANVIL
from tests.market.steps import Run
from tests.support.deployment import deployment
from tests.support.http_run import ok
from tests.support.processes import eventually, is_gone


def anvils(pid=None):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if child.name() == "anvil" and not is_gone(child.pid) else []
    return found


def test_runs_outlive_anvil_and_the_market_and_nothing_is_left_behind(tmp_path):
    with deployment(tmp_path) as lab:
        server = lab.servers["market"]

        def metrics():
            return httpx.get(f"http://{server.address('metrics')}/metrics").text

        modelled = lab.open("swap-deep")
        fills = [modelled.trade(amountIn="50000000")["amountOut"] for _ in range(3)]
        assert anvils(server.process.pid) == []

        def trade(run):
            return run.trade(amountIn="50000000")["amountOut"]

        with ThreadPoolExecutor(6) as pool:
            runs = list(pool.map(lambda _: lab.open("swap-deep", market="anvil"), range(6)))
            assert set(pool.map(trade, runs)) == {fills[0]}
            [first] = anvils(server.process.pid)
            assert {each.laddr.ip for each in first.net_connections()} == {"127.0.0.1"}
            assert 'crashlab_anvil_up{chain="replica"} 1.0' in metrics()

            first.kill()
            assert set(pool.map(trade, runs)) == {fills[1]}
            assert 'crashlab_anvil_restarts_total{chain="replica"} 1.0' in metrics()

            [second] = anvils(server.process.pid)
            family = [second, *second.children()]
            server.kill()
            eventually(lambda: all(is_gone(each.pid) for each in family))
            server.start()
            assert set(pool.map(trade, runs)) == {fills[2]}

        assert ok(runs[0].get("balances")) == ok(modelled.get("balances"))
        assert runs[0].finish()["world"]["choice"]["market"] == "anvil"
        [third] = anvils(server.process.pid)
        assert server.stop() == 0
        assert is_gone(third.pid)


async def test_two_markets_with_different_pasts_agree_on_gas():
    settings = MarketSettings(market="anvil")
    async with open_market(settings) as early:
        await (await Run.open(early, "transfer-tax", seed=3)).swap()
        run = await Run.open(early, "baseline")
        await run.swap()
        async with open_market(settings) as late:
            twin = Run(late, run.opened)
            twin.state = run.state
            swap = await run.swap()
            assert await twin.swap() == swap
    assert 80_000 < swap.truth.fill.gas_used < 250_000


async def test_an_anvil_that_hangs_is_replaced_under_a_waiting_call(monkeypatch):
    monkeypatch.setattr(node, "_PING_EVERY_S", 0.1)
    others = anvils()
    async with open_market(MarketSettings(market="anvil")) as market:
        run = await Run.open(market, "swap-deep")
        [hung] = set(anvils()) - set(others)
        hung.send_signal(signal.SIGSTOP)
        with monkeypatch.context() as impatient:
            impatient.setattr(node, "_HUNG_AFTER_S", 0.1)
            swap = asyncio.create_task(run.swap())
            await asyncio.to_thread(eventually, lambda: is_gone(hung.pid))
        assert (await swap).reply.swap.amount_out == "48603578874157193"


async def test_an_anvil_that_cannot_start_fails_only_its_own_runs(tmp_path):
    binary = tmp_path / "anvil"
    async with open_market(MarketSettings(anvil=str(binary))) as market:
        with pytest.raises(ServiceError, match="cannot start anvil") as raised:
            await Run.open(market, "swap-deep", market=MARKET_ANVIL)
        assert raised.value.code is Code.UNAVAILABLE
        assert (await (await Run.open(market, "swap-deep")).quote()).slippage_bps == 6

        binary.symlink_to(next(MarketSettings().cache.glob("toolchain/anvil-*/anvil")))
        run = await Run.open(market, "swap-deep", market=MARKET_ANVIL)
        assert (await run.swap()).truth.fill.gas_used
