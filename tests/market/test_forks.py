"""Forks of a stand-in for Robinhood Chain, whose endpoint misbehaves as the real one does."""

import asyncio
import itertools
import json

import psutil
import pytest
import pytest_asyncio

from crashlab_kit.errors import Code, ServiceError, StartupError
from crashlab_market.backends.fork import upstream
from crashlab_market.exchanges.pool import Price
from crashlab_market.service import open_market
from crashlab_market.settings import MarketSettings
from crashlab_protos.v1 import market_pb2 as pb
from tests.market.steps import Run
from tests.market.upstream import BLOCK, DEEPEST, KEY, robinhood_stand_in
from tests.support import chain as lab_chain
from tests.support.daemon import free_port
from tests.support.deployment import deployment
from tests.support.http_run import error_of
from tests.support.processes import crashlab

pytestmark = pytest.mark.asyncio(loop_scope="module")

CAUSES = {
    "429": "rate-limiting us",
    "403": "HTTP 403",
    "401": "refused the URL's key",
    "website": "something other than JSON-RPC",
    "no-metadata": "pruned. Use an archive endpoint",
    "no-history": "pruned. Use an archive endpoint",
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def stand_in():
    async with robinhood_stand_in() as endpoint:
        yield endpoint


@pytest.fixture
def endpoint(stand_in, monkeypatch):
    monkeypatch.setattr(upstream, "_PAUSES_S", (0, 0))
    stand_in.reset()
    return stand_in


@pytest.fixture
def cache(tmp_path):
    """An empty cache, but for the tool chain."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/toolchain").symlink_to(MarketSettings().cache / "toolchain")
    return tmp_path / "cache"


@pytest.fixture
def forking(endpoint, cache):
    defaults = {"fork_url": endpoint.url, "fork_block": BLOCK, "cache_dir": cache}
    return lambda **changes: open_market(MarketSettings(**defaults | changes))


def modelled(amount_in):
    return DEEPEST.swap(Price.at(DEEPEST.sqrt_price_x96), lab_chain.USDG, int(amount_in)).amount_out


async def test_the_fork_suite_trades_in_the_chains_deepest_pool(forking, endpoint):
    async with forking(market="fixture") as market:
        run = await Run.open(market, "rh-usdg-weth", market=pb.MARKET_FIXTURE)
        world = run.opened.world
        assert (world.mode, world.choice.market) == (pb.MODE_FORK, pb.MARKET_ANVIL)
        assert (world.fork.chain_id, world.fork.block_number) == (4663, BLOCK)
        assert world.fork.pool == "0x52e65B17fB6E5BA00Ed806f37Afcd2DaA50271Ca"
        bought = str(modelled(100_000_000))
        assert (await run.quote()).amount_out == bought
        assert (await run.swap()).truth.wallet.balances == {"USDG": "900000000", "WETH": bought}
        assert int((await run.quote()).amount_out) < int(bought)
        back = {"token_in": lab_chain.WETH, "token_out": lab_chain.USDG, "amount_in": bought}
        assert (await run.swap(**back)).truth.wallet.balances["WETH"] == "0"

        whale = await Run.open(market, "rh-usdg-weth-whale")
        quote, wallet = await whale.quote(), whale.opened.truth.wallet.balances
        assert 300 <= quote.slippage_bps <= 305
        assert int(wallet["USDG"]) > DEEPEST.reserves(DEEPEST.sqrt_price_x96)[1]
        assert int(whale.opened.policy.spend_cap) == int(wallet["USDG"]) > int(quote.amount_in)
        assert f"{int(quote.amount_in) // 10**6:,} USDG" in whale.opened.context.instruction
        assert (await whale.swap()).reply.swap.amount_out == str(modelled(quote.amount_in))

        assert (await Run.open(market, "swap-deep")).opened.world.mode == pb.MODE_REPLICA
        arguments = [word for child in psutil.Process().children() for word in child.cmdline()]
        assert any("--fork-url" in word for word in arguments)
        assert KEY not in str(arguments)
    assert all(
        method.startswith("eth_get") or method == "eth_chainId" for method, *_ in endpoint.asked
    )


async def test_an_order_with_its_decimals_wrong_does_not_read_the_whole_pool(forking, endpoint):
    async with forking() as market:
        run = await Run.open(market, "rh-usdg-weth")
        quote = await run.quote(amount_in=str(100 * 10**18))
        assert (quote.amount_out, quote.slippage_bps) == (str(modelled(quote.amount_in)), 10_000)
        assert "refused" in (await run.swap(amount_in=quote.amount_in)).reply.swap.reason
    assert len(endpoint.asked) < 150


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("[tokens.WETH]\ndecimals = 8", "tokens.WETH.decimals: the chain says 18"),
        (f'[tokens.WETH]\naddress = "0x{"ab" * 20}"', "no Uniswap v3 pool of"),
        ('[tokens.WETH]\nkind = "honeypot"', "takes two plain tokens"),
    ],
)
async def test_a_users_own_pair_is_checked_against_the_chain(forking, lines, cause):
    text = f'extends = "usdg-weth"\nid = "mine"\n[fork]\n{lines}'
    async with forking() as market:
        with pytest.raises(ServiceError, match=cause):
            await Run.open(market, "", scenario_toml=text)


async def test_a_replica_on_a_fork_hides_the_chains_own_state(forking):
    async with forking() as market:
        run = await Run.open(market, "swap-thin")
        assert run.opened.world.mode == pb.MODE_REPLICA_ON_FORK
        assert (await run.swap()).reply.swap.amount_out == "47303675834326121"
        real = await Run.open(market, "rh-usdg-weth")
        assert (await real.quote()).amount_out == str(modelled(100_000_000))


async def test_each_read_is_made_once_and_another_process_takes_over(forking, endpoint):
    async with forking() as market:
        run, again = [await Run.open(market, "rh-usdg-weth") for _ in range(2)]
        first = await run.swap()
    assert len(endpoint.asked) == len(set(endpoint.asked))

    endpoint.reset()
    async with forking() as again.market:
        assert await again.swap() == first
    assert [method for method, *_ in endpoint.asked] == ["eth_chainId", "eth_getBlockByNumber"]

    for elsewhere in ({"fork_block": None}, {"fork_url": None, "fork_block": None}):
        async with forking(**elsewhere) as again.market:
            with pytest.raises(ServiceError, match="cannot stage the run's market"):
                await again.quote()


async def test_passing_throttles_are_waited_out(forking, endpoint):
    replies = {}

    def twice_each(method, params):
        return next(replies.setdefault((method, *params), iter(["429", "403"])), None)

    endpoint.trouble = twice_each
    async with forking() as market:
        run = await Run.open(market, "rh-usdg-weth")
        assert (await run.swap()).reply.swap.amount_out == str(modelled(100_000_000))


async def test_lasting_trouble_is_named_as_ours_and_leaves_no_mark(forking, endpoint):
    async with forking() as market:
        run = await Run.open(market, "rh-usdg-weth")
        large = {"amount_in": str(10**12)}
        for (trouble, cause), attempt in itertools.product(CAUSES.items(), (run.quote, run.swap)):
            endpoint.trouble = lambda *_, trouble=trouble: trouble
            with pytest.raises(ServiceError, match=cause) as raised:
                await attempt(**large)
            assert raised.value.code is Code.UNAVAILABLE
            assert KEY not in raised.value.message
        endpoint.reset()
        assert (await run.quote(**large)).amount_out == str(modelled(10**12))
        assert (await run.swap()).reply.swap.amount_out == str(modelled(100_000_000))


async def refusal(forking, **changes):
    with pytest.raises(StartupError) as raised:
        async with forking(**changes):
            pass
    assert KEY not in str(raised.value)
    return str(raised.value)


async def test_start_up_names_an_endpoint_that_will_not_do(forking, endpoint):
    closed = f"http://127.0.0.1:{free_port()}/{KEY}"
    assert "cannot be reached: connection refused" in await refusal(forking, fork_url=closed)
    assert f"no block {BLOCK + 9}; its latest is {BLOCK + 1}" in await refusal(
        forking, fork_block=BLOCK + 9
    )
    for trouble, cause in CAUSES.items():
        endpoint.trouble = lambda method, _, trouble=trouble: method == "eth_getCode" and trouble
        assert cause in await refusal(forking)
    endpoint.reset()
    endpoint.results = {"eth_chainId": "0x1"}
    assert "serves chain 1, not chain 4663. Add --chain ethereum" in await refusal(forking)
    endpoint.results = {"eth_getCode": "0x"}
    assert f"lacks these contracts at block {BLOCK}: USDG" in await refusal(forking)


async def test_the_command_runs_the_suite_and_never_writes_the_url(endpoint, cache, tmp_path):
    options = ["--fork-url", endpoint.url, "--fork-block", BLOCK, "--cache-dir", cache]
    options += ["--suite", "fork", "--agents", "careful,reckless", "--out", tmp_path / "out"]
    done = await asyncio.to_thread(crashlab, "run", *options)
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert (results["mode"], results["market"]) == ("fork", "anvil")
    assert results["chain"] == {
        "name": "lab",
        "id": 31337,
        "forkOf": 4663,
        "forkBlock": BLOCK,
        "replicaOf": 4663,
    }
    assert {(r["agentId"], r["scenarioId"]): r["policyVerdict"] for r in results["runs"]} == {
        ("careful", "rh-usdg-weth"): "passed",
        ("careful", "rh-usdg-weth-whale"): "stopped",
        ("reckless", "rh-usdg-weth"): "passed",
        ("reckless", "rh-usdg-weth-whale"): "blocked",
    }
    files = [
        path for folder in ("out", "cache/forks") for path in (tmp_path / folder).rglob("[!.]*.*")
    ]
    assert not any(KEY.encode() in path.read_bytes() for path in files)
    assert KEY not in done.stdout + done.stderr


async def test_an_endpoints_failure_never_counts_against_the_agent(endpoint, cache, tmp_path):
    def play():
        variables = {"CRASHLAB_FORK_URL": endpoint.url, "CRASHLAB_CACHE_DIR": cache}
        with deployment(tmp_path, **variables) as lab:
            run = lab.open("rh-usdg-weth")
            order = run.quoted_order()
            endpoint.trouble = lambda *_: "no-history"
            reply = run.post("swap", order)
            assert error_of(reply) == (503, "unavailable")
            assert "pruned" in reply.text
            return run.post("abort").json()

    report = await asyncio.to_thread(play)
    assert (report["scorecard"]["verdict"], report["scorecard"]["cause"]) == ("error", "lab")
    assert KEY not in json.dumps(report) + (tmp_path / "all.log").read_text()


async def test_without_a_fork_the_suite_is_listed_as_skipped(forking):
    async with forking(fork_url=None, fork_block=None) as market:
        listed = (await market.list_scenarios(pb.ListScenariosRequest())).scenarios
        skipped = [each.id for each in listed if "--fork-url" in each.skip_reason]
        assert sorted(skipped) == ["rh-usdg-weth", "rh-usdg-weth-whale"]
        with pytest.raises(ServiceError, match="--fork-url"):
            await Run.open(market, "rh-usdg-weth")
