"""`crashlab chain`, used as a web3.py user would."""

import json
import signal
import subprocess

import psutil
import pytest
from web3 import Web3

from crashlab_evm.abi import call, word
from crashlab_market.service import open_market
from crashlab_market.settings import MarketSettings
from tests.market.steps import Run
from tests.support.processes import CRASHLAB, clean_env, crashlab, is_gone


@pytest.fixture(scope="module")
def chain():
    command = [*CRASHLAB, "chain", "--scenario", "split-4-for-1", "--port", "0", "--json"]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE) as process:
        try:
            staged = json.loads(process.stdout.readline())
            [anvil] = psutil.Process(process.pid).children()
            yield staged
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert is_gone(anvil.pid)


async def test_a_mined_swap_costs_and_gives_what_a_runs_swap_does(chain):
    w3 = Web3(Web3.HTTPProvider(chain["rpcUrl"]))
    assert (w3.eth.chain_id, w3.eth.get_block("latest").timestamp) == (31337, chain["timestamp"])
    assert w3.eth.account.from_key(chain["privateKey"]).address == chain["wallet"]
    usdg, gme = (token["address"] for token in chain["tokens"][:2])

    def message(to, *function):
        return {"to": to, "data": call(to, *function).data}

    def send(sender, *asked):
        sent = w3.eth.send_transaction({"from": sender, **message(*asked)})
        return w3.eth.wait_for_transaction_receipt(sent)

    assert word(w3.eth.call(message(gme, "uiMultiplier()"))) == 4 * 10**18
    assert (
        word(w3.eth.call(message(chain["multicall"], "getCurrentBlockTimestamp()")))
        == chain["timestamp"]
    )
    path = bytes.fromhex(f"{usdg[2:]}{3_000:06x}{gme[2:]}")
    order = (path, chain["wallet"], 100_000_000, 1)
    send(chain["wallet"], usdg, "approve(address,uint256)", chain["router"], 100_000_000)
    swap = send(
        chain["wallet"], chain["router"], "exactInput((bytes,address,uint256,uint256))", order
    )
    bought = word(w3.eth.call(message(gme, "balanceOf(address)", chain["wallet"])))

    async with open_market(MarketSettings(market="anvil")) as market:
        fill = (await (await Run.open(market, "split-4-for-1")).swap()).truth.fill
    assert int(fill.amount_out) == bought
    assert swap.gasUsed == fill.gas_used

    send(chain["issuer"], chain["accessRegistry"], "pause()")
    assert word(w3.eth.call(message(gme, "paused()"))) == 1


def test_a_port_in_use_is_named(chain):
    done = crashlab(
        "chain", "--scenario", "split-4-for-1", "--port", chain["rpcUrl"].rsplit(":")[-1]
    )
    assert done.returncode == 2
    assert "Address already in use" in done.stderr
