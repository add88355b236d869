"""A session's outcomes, gathered into results.json."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from crashlab import Client, CrashlabError
from crashlab_evm.profiles import built_in_profile, parse_profile
from crashlab_lab.plan.trials import Trial
from crashlab_lab.runner import Session
from crashlab_reports import standings
from crashlab_reports.results import (
    Agent,
    Chain,
    Coverage,
    LendingFinding,
    Results,
    Run,
    Scenario,
    Skip,
    Task,
)

_MODES = ("replica", "replica-on-fork", "fork")
_LENDING_SUITE = "stock"


def _agent(agent: Agent, runs: Iterable[Run], skipped: Iterable[Skip]) -> Agent:
    if any(run.agent_id == agent.id for run in runs):
        return agent
    reason = next(skip.reason for skip in skipped if skip.agent_id == agent.id)
    return agent.model_copy(update={"status": "skipped", "skip_reason": reason})


def _market(worlds: list[dict[str, Any]]) -> dict[str, Any]:
    """Where the runs differ, the one that is closest to the real chain speaks for the file."""
    if not worlds:
        return {}
    world = max(worlds, key=lambda each: _MODES.index(each["mode"]))
    fork, toml = world.get("fork") or {}, world["choice"]["chainToml"]
    profile = parse_profile(toml) if toml else built_in_profile(world["choice"]["chain"])
    chain = Chain(
        name=profile.name,
        id=profile.id,
        replica_of=profile.real_id,
        fork_of=fork.get("chainId"),
        fork_block=fork.get("blockNumber"),
    )
    return {"mode": world["mode"], "market": world["choice"]["market"], "chain": chain}


def gather(session: Session, policy: Mapping[str, int | str], now: datetime) -> Results:
    trials, outcomes = session.outcomes.keys(), session.outcomes.values()
    runs = [outcome.entry for outcome in outcomes if isinstance(outcome.entry, Run)]
    skipped = [outcome.entry for outcome in outcomes if isinstance(outcome.entry, Skip)]
    agents = {trial.entrant.agent.id: trial.entrant.agent for trial in trials}
    choices = sorted((trial.chosen for trial in trials), key=lambda chosen: chosen.place)
    scenarios = {chosen.scenario.id: chosen.scenario for chosen in choices}
    asked = {trial.task_id for trial in trials}
    prompts = {t.id: t.prompt for s in scenarios.values() for t in s.tasks if t.id in asked}
    # The catalogue knows neither the chain's dollar nor the seed's amount.
    prompts |= {run.task_id: run.prompt for run in reversed(runs) if run.prompt}
    return Results(
        generated_at=now,
        interrupted=session.stopped_by is not None,
        **_market([outcome.world for outcome in outcomes if outcome.world]),
        policy=dict(policy),
        scenarios=[Scenario.model_validate(each.model_dump()) for each in scenarios.values()],
        tasks=[Task(id=task_id, prompt=prompt) for task_id, prompt in prompts.items()],
        agents=[_agent(agent, runs, skipped) for agent in agents.values()],
        runs=runs,
        skipped=skipped,
        leaderboard=standings.leaderboard(runs, skipped),
        rates=standings.case_rates(runs),
        llm_cost=standings.llm_cost(runs),
    )


def _must_act(trial: Trial) -> bool:
    """A strategy that never trades does not pass, whatever its scenario."""
    scenario = trial.chosen.scenario
    is_strategy = any(task.kind == "strategy" for task in scenario.tasks)
    return trial.twin or scenario.is_control or is_strategy


def coverage(session: Session, catalogue_size: int) -> Coverage:
    ran = [
        trial
        for trial, outcome in session.outcomes.items()
        if isinstance(outcome.entry, Run) and not outcome.entry.lab_failed
    ]
    own = [trial for trial in ran if trial.entrant.agent.kind == "external"] or ran
    return Coverage(
        scenarios_run=len({trial.chosen.scenario.id for trial in own if not trial.chosen.toml}),
        scenarios_in_catalogue=catalogue_size,
        ran_twin_or_control=any(map(_must_act, own)),
    )


def with_lending(results: Results, client: Client) -> Results:
    """Add the lending drill, which belongs with the stock suite and concerns no agent."""
    if results.interrupted or all(each.suite != _LENDING_SUITE for each in results.scenarios):
        return results
    try:
        drill = client.get_lending()
    except CrashlabError as error:
        reason = f"The lending drill failed: {error.message}"
        return results.model_copy(update={"lending_skip_reason": reason})
    rows = [LendingFinding.model_validate(row.model_dump()) for row in drill.lending]
    return results.model_copy(update={"lending": rows, "lending_skip_reason": drill.skip_reason})
