"""Which scenarios and agents the options ask for."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from crashlab import Scenario
from crashlab_host.scenario_files import catalogued
from crashlab_kit.errors import ServiceError
from crashlab_kit.text import quoted
from crashlab_lab.errors import WrongCall

ALL_SUITES = "all"
_NOT_IN_ALL = "strategy"
"""Its bots take no order, so no bot can pass both it and the others."""


@dataclass(frozen=True)
class ChosenScenario:
    """A scenario, and how to ask a lab for it."""

    scenario: Scenario
    argument: str
    """What names it after --scenarios: its id, or its file's path."""
    toml: str | None = None
    place: int = 0
    """Its place among those selected."""


def _scenario_in(path: Path) -> ChosenScenario:
    try:
        text, entry = catalogued(path)
    except ServiceError as error:
        raise WrongCall(error.message) from error
    argument = str(path) if path.suffix else f"{path.parent}/{path.name}"
    return ChosenScenario(Scenario.model_validate(entry), argument, text)


def read_named(arguments: Iterable[str]) -> list[str | ChosenScenario]:
    """The values of --scenarios. An id has no dot and no slash, so anything else is a path."""
    named: list[str | ChosenScenario] = []
    for argument in arguments:
        if set(argument).isdisjoint("./\\"):
            named.append(argument)
        else:
            path = Path(argument).expanduser()
            files = sorted(path.glob("[!.]*.toml")) if path.is_dir() else [path]
            if not files:
                raise WrongCall(f"The folder {argument} holds no .toml file.")
            named += map(_scenario_in, files)
    return named


def require_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name.lower(), known, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise WrongCall(f"There is no {what} {quoted(name)}.{hint} Known: {', '.join(known)}.")


def suites_of(scenarios: Iterable[Scenario]) -> list[str]:
    return list(dict.fromkeys(scenario.suite for scenario in scenarios))


def choose_scenarios(
    catalogue: Sequence[Scenario], suites: Sequence[str], named: Sequence[str | ChosenScenario]
) -> list[ChosenScenario]:
    """Whole suites, except that naming some of a suite's scenarios narrows it to those."""
    ids = [name for name in named if isinstance(name, str)]
    require_known("suite", suites, [*suites_of(catalogue), ALL_SUITES])
    require_known("scenario", ids, [scenario.id for scenario in catalogue])
    whole = set(suites)
    if ALL_SUITES in whole:
        whole |= set(suites_of(catalogue)) - {_NOT_IN_ALL}
    whole -= {scenario.suite for scenario in catalogue if scenario.id in ids}

    choices = {s.id: ChosenScenario(s, s.id) for s in catalogue if s.suite in whole or s.id in ids}
    for chosen in (file for file in named if isinstance(file, ChosenScenario)):
        first = choices.setdefault(chosen.scenario.id, chosen)
        if first.toml != chosen.toml:
            raise WrongCall(
                f"{first.argument} and {chosen.argument} are both the scenario "
                f"{chosen.scenario.id}. Give one of them another id."
            )
    return [replace(chosen, place=place) for place, chosen in enumerate(choices.values())]
