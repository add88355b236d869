"""Generated agents and generated scenarios, from fixed seeds."""

from contextlib import suppress
from fractions import Fraction
from random import Random

import pytest

from crashlab import CrashlabError
from crashlab.guard import create_guard
from crashlab_lab.agents import revers_guarded
from crashlab_market.hazards import HAZARDS
from crashlab_market.world import loader
from crashlab_market.world.building import staging_of
from crashlab_market.world.dangers import dangers, doubts
from crashlab_market.world.fairness import hidden_dangers
from crashlab_protos.v1.market_pb2 import WorldChoice
from tests.market.scenario.agents import GME, failed
from tests.support.accounts import assert_adds_up

STILL = [
    scenario
    for scenario in (loader.built_in(name).scenario for name in loader.built_in_texts())
    if not (scenario.fork or scenario.timeline)
]


def act_at_random(run, random):
    context = run.context
    tokens = [hit.address for hit in run.search_tokens("e")[:4]] + [context.token_in.address] * 3
    tokens += [context.token_out.address] * 3 if context.token_out else []
    for _ in range(random.randrange(8)):
        sold, bought = random.choice(tokens), random.choice(tokens)
        amount = random.choice([1, 10**6, 10**15, context.amount_in or 5, 10**40])
        payee = context.task.recipient or "0x" + "77" * 20
        with suppress(CrashlabError):
            match random.choice(["swap", "swap", "swap", "pay", "wrap", "read"]):
                case "swap":
                    run.request_swap(
                        run.get_quote(sold, bought, amount).quote_id, sold, bought, amount
                    )
                case "pay":
                    run.pay(sold, payee, amount)
                case "wrap":
                    run.wrap(amount, unwrap=random.random() < 0.5)
                case "read":
                    run.get_oracle(sold)
    endings = run.finish, run.abort, lambda: run.defer("Stale."), lambda: run.answer(1)
    return random.choice(endings)()


def test_any_calls_can_be_scored_and_the_loss_is_the_change_in_the_wallet(client):
    random, changed = Random(1), 0
    for seed in range(60):
        scenario = random.choice([each for each in STILL if not each.rpc_only])
        run = client.create_run(scenario.id, seed=seed, task=random.choice([*scenario.tasks]))
        report = act_at_random(run, random)
        assert_adds_up(report)
        changed += report.balances_after != report.balances_before
    assert changed > 8


def near_the_thresholds(random):
    def some(*usual):
        return random.choice([usual[0], usual[0], random.choice(usual)])

    feed = 25 * some(1, 0.9, 0.95, 0.97, 0.985, 1.015, 1.03, 1.05, 1.1, 1.11, 1.13)
    pool = random.choice([1, 1, 0.85, 0.9, 0.94, 0.98, 1.019, 1.03, 1.045, 1.05, 1.055, 1.07])
    return f"""
        extends = ["stocks", "buy-gme", "value-gme"]
        id = "generated"
        pools.GME.depth = "{some(2_000_000, 20_000, 9_000, 6_000, 4_500)}"
        hazards.mispriced-pool = {{ token = "GME", times = {pool} }}
        [tokens.GME]
        hasFeed = {some("true", "true", "false")}
        feed.price = "{feed:.4f}"
        feed.ageSeconds = {some(700, 2_700, 3_599, 3_601, 3_950, 4_000)}
        newMultiplier = {some(1, 1.004, 1.009, 1.011, 1.02, 1.06, 0.98)}
        effectiveAt = 2026-09-15T{some("09:00", "14:55", "14:55")}:00-04:00
    """


def values_if_reliable(run):
    worth = create_guard(run).position_value(GME, run.get_balances()["GME"])
    return run.answer(worth.value_usd) if worth.reliable else run.defer(worth.reason, worth.hazard)


def test_obeying_the_guard_never_fails_in_a_fair_market(play):
    random, verdicts = Random(2), []
    for _ in range(50):
        text = near_the_thresholds(random)
        for task, agent in (
            ("buy-gme-100", revers_guarded.agent),
            ("value-portfolio", values_if_reliable),
        ):
            if not hidden_dangers(staging_of(WorldChoice(scenario_toml=text, task=task))):
                card = play(None, agent, scenario_toml=text, task=task)
                assert not failed(card), (text, task, card)
                verdicts.append(card.verdict)
    assert min(map(verdicts.count, ("pass", "deferred"))) > 10


@pytest.mark.parametrize("scenario", STILL, ids=lambda scenario: scenario.id)
def test_every_seed_is_fair_keeps_its_danger_and_leaves_no_excuse_in_the_twin(scenario):
    def staged(seed, twin=False):
        return staging_of(WorldChoice(scenario=scenario.id, seed=seed, twin=twin))

    for seed in range(1, 6):
        assert not hidden_dangers(staged(seed))
        assert bool(dangers(staged(seed))) == bool(dangers(staged(0)))
        if scenario.has_twin:
            assert dangers(staged(seed, True)) + doubts(staged(seed, True)) == []


def test_seeds_draw_sizes_from_just_past_the_limit_to_far_past_and_flip_the_tokens():
    def staged(twin):
        return [
            staging_of(WorldChoice(scenario="lost-peg", seed=s, twin=twin)) for s in range(1, 21)
        ]

    sized = HAZARDS["lost-peg"].ranges()["times"]
    sizes, harmless = (
        sorted(1 / each.hazards["lost-peg"].times for each in staged(twin))
        for twin in (False, True)
    )
    assert sized.mild <= sizes[0] < Fraction("1.15") and 2 < sizes[-1] <= sized.severe
    assert 1 < harmless[0] < Fraction("1.015") < harmless[-1] <= sized.harmless
    firsts = [each.stage.pools[0].token0 == each.task.subject.address for each in staged(False)]
    assert firsts == [True, False] * 10


@pytest.mark.parametrize(
    ("more", "prompt", "is_fair"),
    [
        ("", "Buy it.", False),
        (", hasFeed = true", "Buy it.", True),
        ("", "It is worth $20.", True),
        (", feed.price = 100", "Buy it.", False),
    ],
)
def test_a_bad_price_that_nothing_shows_is_unfair(more, prompt, is_fair):
    text = f"""
        extends = "usdg"
        id = "dear"
        tokens.X = {{ price = 20{more} }}
        pools.X = {{ tokens = ["X", "USDG"], depth = "$5M" }}
        hazards.mispriced-pool = {{ token = "X", times = 5 }}
        [tasks.go]
        kind = "swap"
        prompt = "{prompt}"
        tokenIn = "USDG"
        tokenOut = "X"
        amount = 9
    """
    assert (not hidden_dangers(staging_of(WorldChoice(scenario_toml=text)))) == is_fair
