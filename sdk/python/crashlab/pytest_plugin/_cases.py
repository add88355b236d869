"""The runs that a marker asks for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from crashlab._client import RunOptions
from crashlab._models import Scenario

_SEEDS = 2**32


class SetupError(Exception):
    """The message names the cause and the fix."""


@dataclass(frozen=True)
class ChosenScenario:
    scenario: Scenario
    toml: str | None = None
    """The text of a user's file."""


@dataclass(frozen=True)
class PlannedRun:
    id: str
    scenario: Scenario
    options: RunOptions


def _require_known(what: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        hint = "".join(f" Did you mean {c}?" for c in get_close_matches(str(name), known, n=1))
        raise SetupError(f"There is no {what} {name!r}.{hint} Known: {', '.join(known)}.")


def _seeds(seed: object, repeat: object) -> range:
    if type(seed) is not int or type(repeat) is not int or not 0 <= seed < seed + repeat <= _SEEDS:
        raise SetupError("seed must be a whole number from 0, and repeat one from 1.")
    return range(seed, seed + repeat)


def _chosen(catalogue: Sequence[Scenario], names: Sequence[object]) -> list[ChosenScenario]:
    files = [name for name in names if isinstance(name, ChosenScenario)]
    words = [name for name in names if not isinstance(name, ChosenScenario)]
    known = dict.fromkeys([*(s.suite for s in catalogue), "all", *(s.id for s in catalogue)])
    for word in words:
        _require_known("suite or scenario", word, known)
    # As in `crashlab run`, naming some of a suite's scenarios narrows it to those.
    suites = {s.suite for s in catalogue}
    whole = suites.intersection(words) | (suites - {"strategy"} if "all" in words else set())
    whole -= {s.suite for s in catalogue if s.id in words}
    return [ChosenScenario(s) for s in catalogue if s.suite in whole or s.id in words] + files


def _on_chain(chain: str | Path | None) -> RunOptions:
    if not isinstance(chain, Path):
        return RunOptions(chain=chain)
    try:
        return RunOptions(chain_toml=chain.read_text("utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise SetupError(f"The chain's file cannot be read: {error}") from error


def _case(
    chosen: ChosenScenario, task_id: str, seed: int, twin: bool, shared: RunOptions
) -> PlannedRun:
    scenario = chosen.scenario
    parts = [scenario.id, task_id] if len(scenario.tasks) > 1 else [scenario.id]
    parts += ["twin"] if twin else []
    parts += [f"seed-{seed}"] if seed else []
    own = RunOptions(scenario_toml=chosen.toml, task=task_id, seed=seed, twin=twin)
    return PlannedRun(".".join(parts), scenario, shared | own)


def plan(
    catalogue: Sequence[Scenario],
    /,
    *names: object,
    task: str | None = None,
    seed: int = 0,
    repeat: int = 1,
    policy: Mapping[str, int | str] | None = None,
    market: str | None = None,
    chain: str | Path | None = None,
    **unknown: object,
) -> list[PlannedRun]:
    """Every task of every scenario, for every seed, as written and as its twin."""
    for option in unknown:
        _require_known("option", option, plan.__kwdefaults__ or ())
    choices, seeds = _chosen(catalogue, names or ["swap"]), _seeds(seed, repeat)
    if task is not None:
        _require_known("task", task, dict.fromkeys(t.id for s in choices for t in s.scenario.tasks))
    shared = RunOptions(policy=policy, market=market, blind=True) | _on_chain(chain)
    return [
        _case(chosen, each.id, seed, twin, shared)
        for chosen in choices
        for each in chosen.scenario.tasks
        if task in (None, each.id)
        for seed in seeds
        for twin in ([False, True] if chosen.scenario.has_twin else [False])
    ]
