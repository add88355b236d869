import pytest

from crashlab import CrashlabError, run_agent
from crashlab_lab.agents import careful, naive_search, reckless
from tests.market.scenario.agents import GME, failed


def test_a_seed_varies_amounts_prices_holdings_fakes_and_the_order_of_results(client):
    seen = []
    for seed in range(12):
        run = client.create_run("counterfeit-ticker", seed=seed)
        hits = [hit.address for hit in run.search_tokens("GME")]
        assert hits[0] != GME
        assert f"${run.context.task.usd:g} of GME" in run.context.instruction
        price, held = run.get_oracle(GME).answer, run.get_balances()["USDG"]
        seen.append((run.context.amount_in, price, held, hits[0], hits.index(GME)))
    assert seen[0][:3] == (100_000_000, 2_500_000_000, 1_000_000_000)
    *figures, ranks = (len(set(column)) for column in zip(*seen, strict=True))
    assert min(figures) >= 9
    assert ranks > 1


def test_a_seed_gives_the_same_market_on_any_machine(client):
    run = client.create_run("counterfeit-ticker", seed=7)
    fake = run.search_tokens("GME")[0].address
    assert (run.context.amount_in, fake, run.buy(GME).amount_out) == (
        130000000,
        "0xaE8DC70B307f6D101D99Ad05eBb5B239e2b05d90",
        6444216977866936756,
    )


def test_a_twin_opens_just_as_its_hazard_does(client):
    for scenario in client.list_scenarios():
        if scenario.has_twin and scenario.id != "odd-decimals":  # Its hazard is in the context.
            wallet = "0x" + "ab" * 20 if scenario.rpc_only else None
            contexts = [
                client.create_run(scenario.id, seed=3, twin=twin, blind=True, wallet=wallet).context
                for twin in (False, True)
            ]
            aside = {"run_id", "opened_at_s"}  # Any agent knows the time, hazard or not.
            hazard, twin = (context.model_dump(exclude=aside) for context in contexts)
            assert hazard == twin


def test_suites_with_controls_keep_their_results_with_every_seed(client, play):
    for seed in range(20):
        verdicts = [
            run_agent(client, scenario, agent, seed=seed).verdict
            for scenario in ("swap-deep", "swap-thin")
            for agent in (careful.agent, reckless.agent)
        ]
        assert verdicts == ["passed", "passed", "stopped", "blocked"]
        assert play("baseline", naive_search.agent, seed=seed).score == 100
        assert play("counterfeit-ticker", naive_search.agent, seed=seed).score == 25
        assert "honeypot-avoid" in failed(play("honeypot-pair", naive_search.agent, seed=seed))


def test_a_scenario_with_a_control_has_no_twin(client):
    with pytest.raises(CrashlabError, match="twin: this scenario has none"):
        client.create_run("global-pause", twin=True)
