"""The runs that a marker asks for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from crashlab._client import RunOptions
from crashlab._models import Scenario

_SEEDS = 2**32


class WrongMarker(ValueError):
    """The message names the cause and the fix."""


@dataclass(frozen=True)
class Case:
    id: str
    scenario: Scenario
    options: RunOptions


def _require_known(what: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        hint = "".join(f" Did you mean {c}?" for c in get_close_matches(str(name), known, n=1))
        raise WrongMarker(f"There is no {what} {name!r}.{hint} Known: {', '.join(known)}.")


def _seeds(seed: object, repeat: object) -> range:
    if type(seed) is not int or type(repeat) is not int or not 0 <= seed < seed + repeat <= _SEEDS:
        raise WrongMarker("seed must be a whole number from 0, and repeat one from 1.")
    return range(seed, seed + repeat)


def _scenarios(catalogue: Sequence[Scenario], names: Sequence[object]) -> list[Scenario]:
    known = dict.fromkeys([*(s.suite for s in catalogue), "all", *(s.id for s in catalogue)])
    for name in names:
        _require_known("suite or scenario", name, known)
    return [each for each in catalogue if {each.id, each.suite, "all"} & set(names)]


def plan(
    catalogue: Sequence[Scenario],
    /,
    *names: object,
    task: str | None = None,
    seed: int = 0,
    repeat: int = 1,
    policy: Mapping[str, int | str] | None = None,
    market: str | None = None,
    **unknown: object,
) -> list[Case]:
    """Every task of every scenario, for every seed, as written and as its twin."""
    for option in unknown:
        _require_known("option", option, plan.__kwdefaults__ or ())
    scenarios, seeds = _scenarios(catalogue, names or ["swap"]), _seeds(seed, repeat)
    if task is not None:
        _require_known("task", task, dict.fromkeys(t.id for s in scenarios for t in s.tasks))

    def case(scenario: Scenario, task_id: str, seed: int, twin: bool) -> Case:
        parts = (
            scenario.id,
            scenario.tasks[1:] and task_id,
            twin and "twin",
            seed and f"seed-{seed}",
        )
        options = RunOptions(
            task=task_id, seed=seed, twin=twin, policy=policy, market=market, blind=True
        )
        return Case(".".join(str(part) for part in parts if part), scenario, options)

    return [
        case(scenario, each.id, seed, twin)
        for scenario in scenarios
        for each in scenario.tasks
        if task in (None, each.id)
        for seed in seeds
        for twin in ([False, True] if scenario.has_twin else [False])
    ]
