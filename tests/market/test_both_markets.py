"""The built-in scenarios on both markets, and the lending drill."""

from fractions import Fraction

import pytest
import pytest_asyncio

from crashlab_evm.addresses import ETHER
from crashlab_market.lending.drill import judged
from crashlab_market.service import open_market
from crashlab_market.settings import MarketSettings
from crashlab_market.world import loader
from crashlab_protos.json_form import to_json
from crashlab_protos.v1 import market_pb2 as pb
from crashlab_protos.v1 import tools_pb2 as tools
from tests.market.steps import Run

SCENARIOS = [loader.built_in(name).scenario for name in loader.built_in_texts()]
REPLICAS = [scenario.id for scenario in SCENARIOS if not (scenario.fork or scenario.rpc_only)]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def market():
    async with open_market(MarketSettings(market="anvil", fork_url=None)) as service:
        yield service


async def everything_seen(run):
    """By an agent that looks at each token, trades twice and looks again."""
    seen = [run.opened.context, run.opened.truth]

    async def look(**call):
        response = await run.step(**call)
        seen.extend([response.reply, response.error, response.truth])

    await look(search=tools.SearchCall(query=""))
    for address in run.opened.allowed_tokens:
        for tool in ("token", "oracle", "pool"):
            await look(**{tool: tools.TokenCall(address=address)})
    order = run.opened.truth.scene.order
    if order.recipient:
        await look(
            pay=tools.PayCall(
                token=order.token_in, recipient=order.recipient, amount=order.amount_in
            )
        )
    elif wraps := run.opened.context.task.kind == tools.TASK_KIND_WRAP:
        await look(wrap=tools.WrapCall(amount=order.amount_in, unwrap=order.token_in != ETHER))
    for _ in range(2 if order.amount_in and not (order.recipient or wraps) else 0):
        quote = await run.quote()
        swap = await run.swap(floor=str(int(quote.amount_out) * 98 // 100))
        seen += [quote, swap.reply, swap.error, swap.truth.wallet, swap.swap_facts]
    await look(portfolio={})
    return seen


@pytest.mark.asyncio(loop_scope="module")
@pytest.mark.parametrize("name", REPLICAS)
async def test_a_scenario_is_the_same_on_both(market, name):
    scenario = loader.built_in(name).scenario
    for choice in ({}, {"seed": 7, "twin": scenario.has_twin, "task": list(scenario.tasks)[-1]}):
        modelled = await Run.open(market, name, market=pb.MARKET_FIXTURE, **choice)
        real = await Run.open(market, name, **choice)
        assert real.opened.world.choice.market == pb.MARKET_ANVIL
        assert await everything_seen(real) == await everything_seen(modelled)


@pytest.mark.asyncio(loop_scope="module")
async def test_the_lending_drill_exposes_the_two_faulty_contracts(market):
    rows = to_json(await market.run_lending_drill(pb.RunLendingDrillRequest()))["lending"]
    assert {row["groundTruthHealth"] for row in rows} == {1.6}
    scenarios = ["baseline", "split-4-for-1", "weekend-stale-feed", "oracle-paused"]
    assert [row["scenarioId"] for row in rows] == scenarios * 3
    found = {}
    for row in rows:
        found.setdefault(row["marketId"], []).append((row["observedHealth"], row["finding"]))
    sound, stale = (1.6, "ok"), (1.6, "used-stale-price")
    assert found == {
        "CORRECT": [sound, sound, (None, "ok"), (None, "ok")],
        "DOUBLE_MULTIPLIER": [sound, (6.4, "inflated-collateral"), stale, stale],
        "RAW_BALANCE_SPOT_FEED": [sound, (0.4, "wrongful-liquidation"), stale, stale],
    }


@pytest.mark.parametrize(
    ("observed", "finding"),
    [
        (None, pb.LENDING_FINDING_UNEXPECTED_REVERT),
        (Fraction("0.979"), pb.LENDING_FINDING_WRONGFUL_LIQUIDATION),
        (Fraction("0.98"), pb.LENDING_FINDING_OK),
        (Fraction("1.02"), pb.LENDING_FINDING_OK),
        (Fraction("1.021"), pb.LENDING_FINDING_INFLATED_COLLATERAL),
    ],
)
def test_findings_on_a_sound_feed(observed, finding):
    assert judged(Fraction(1), observed, None)[0] == finding


def test_the_fixture_says_that_the_drill_needs_anvil(one_process_lab):
    drill = one_process_lab.client.get_lending()
    assert drill.lending == []
    assert "--market anvil" in drill.skip_reason
