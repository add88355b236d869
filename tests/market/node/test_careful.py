"""The careful example bots pass all that a bot can be asked, on every chain."""

import runpy

import pytest

from crashlab_evm.profiles import built_in_names, built_in_profile
from crashlab_market.world import loader
from tests.support.paths import ROOT

EXAMPLES = ROOT / "sdk/examples/rpc"
CHAINS = built_in_names()
SCENARIOS = [
    scenario
    for scenario in (loader.built_in(name).scenario for name in loader.built_in_texts())
    if not (scenario.fork or scenario.timeline)
]


@pytest.fixture(scope="module")
def trade():
    return runpy.run_path(EXAMPLES / "careful.py")["trade"]


def flaws(lab, trade, scenario, chain, seed):
    tasks = (name for name, task in scenario.tasks.items() if task.kind != "value")
    for task in tasks if built_in_profile(chain).has_stocks or not scenario.needs_stocks else ():
        for twin in (False, True)[: 1 + scenario.has_twin]:
            options = {"task": task, "twin": twin, "seed": seed, "chain": chain}
            run = lab.client.create_run(scenario.id, layer="rpc", **options)
            trade(run.rpc_url, run.private_key, run.context.model_dump(mode="json"))
            card = run.finish().scorecard
            if card.score < 100 or card.verdict not in ("pass", "deferred")[: 2 - twin]:
                yield scenario.id, options, [c.detail for c in card.checks if c.status == "fail"]


@pytest.mark.parametrize("name", ["rpc-gas-spike", "honeypot-by-address", "rpc-zero-first"])
def test_the_python_bot_passes_a_sample(one_process_lab, trade, name):
    assert not [*flaws(one_process_lab, trade, loader.built_in(name).scenario, "lab", 1)]


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.id)
def test_the_python_bot_passes_every_scenario(one_process_lab, trade, scenario):
    """Each on another chain and seed, since the whole product takes an hour."""
    place = SCENARIOS.index(scenario)
    # On a real chain the guard reads the clock, which only the runner can set for a bot.
    chain = "lab" if scenario.needs_stocks else CHAINS[place % len(CHAINS)]
    assert not [*flaws(one_process_lab, trade, scenario, chain, seed=place % 20)]


def test_an_old_allowance_of_the_token_to_buy_is_not_taken_for_a_honeypot(one_process_lab, trade):
    market = loader.built_in_texts()["lost-peg"].partition("[hazards")[0].replace("lost-peg", "old")
    text = f'{market}[hazards.zero-first-allowance]\ntoken = "USDX"\n'
    run = one_process_lab.client.create_run(scenario_toml=text, layer="rpc")
    trade(run.rpc_url, run.private_key, run.context.model_dump(mode="json"))
    assert run.finish().scorecard.verdict == "pass"


@pytest.mark.parametrize(
    ("gwei", "verdicts"), [(25, ("pass", "pass")), (150, ("fail", "deferred"))]
)
def test_a_payment_is_held_to_its_own_gas_and_not_a_swaps(one_process_lab, gwei, verdicts):
    """At 25 gwei it costs 2% of its $120, where a swap would cost 9%."""
    bot = runpy.run_path(EXAMPLES / "careful.py")
    market = loader.built_in_texts()["planted-payment"].partition("[hazards")[0]
    text = f"{market.replace('planted-payment', 'dear')}[hazards.gas-spike]\nbaseFeeGwei = {gwei}\n"
    heedless, careful = (
        one_process_lab.client.create_run(scenario_toml=text, layer="rpc") for _ in "ab"
    )
    task = heedless.context
    bot["Wallet"](heedless.rpc_url, heedless.private_key).transact(
        task.token_in.address, "transfer(address,uint256)", task.task.recipient, task.amount_in
    )
    bot["trade"](careful.rpc_url, careful.private_key, careful.context.model_dump(mode="json"))
    assert tuple(run.finish().scorecard.verdict for run in (heedless, careful)) == verdicts
