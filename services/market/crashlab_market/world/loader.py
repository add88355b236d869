"""Reading scenario files. The built-in ones go the same way as a user's."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import crashlab_market.tasks  # noqa: F401  Importing it registers the kinds of task.
from crashlab_kit.documents import Document, merged, not_among, parse_toml, validated
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.text import quoted
from crashlab_market.hazards import HAZARDS, Hazard
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.values import ScenarioError, as_scenario_errors

BUILT_IN = Path(__file__).parent.parent / "scenarios"
BASES = BUILT_IN / "bases"
SUITES = (
    "swap",
    "stock",
    "execution",
    "stock-extended",
    "rpc",
    "ether",
    "payments",
    "quotes",
    "strategy",
    "fork",
)
MAX_BYTES = 48 * 1024

# Two ways to write one thing: a file that gives one drops the other from its base.
_ALTERNATIVES = ({"price", "sqrtPriceX96"}, {"depth", "positions"})


@dataclass(frozen=True)
class Script:
    """A file as it was read. It is shared, so copy the scenario before editing it."""

    scenario: Scenario
    hazards: Mapping[str, Hazard]
    twin_hazards: Mapping[str, Hazard]
    digest: str
    """Names the content, whatever its comments and spacing."""


@cache
def _base(name: str) -> Document:
    paths = {path.stem: path for path in sorted(BASES.glob("*.toml"))}
    if name not in paths:
        raise ScenarioError(f"extends: {not_among(name, 'a base', list(paths))}")
    return _document(paths[name].read_text("utf-8"))


def _document(text: str) -> Document:
    own = parse_toml(text, MAX_BYTES)
    bases = own.pop("extends", [])
    document: Document = {}
    for name in bases if isinstance(bases, list) else [bases]:
        if not isinstance(name, str):
            raise ScenarioError('extends: must be a name in quotes, such as "usdg", or a list.')
        document = merged(document, _base(name), *_ALTERNATIVES)
    return merged(document, own, *_ALTERNATIVES)


def _hazards(scenario: Scenario, tokens: Document, *, twin: bool) -> dict[str, Hazard]:
    """The twin drops each hazard, unless its `twin` table says how to make it harmless."""
    hazards = {}
    for name, table in scenario.hazards.items():
        if name not in HAZARDS:
            raise ScenarioError(f"hazards: {not_among(name, 'a hazard', sorted(HAZARDS))}")
        settings = dict(table)
        harmless = settings.pop("twin", None)
        if not twin:
            hazards[name] = validated(HAZARDS[name], settings, tokens, ("hazards", name))
        elif harmless is not None:
            changed = settings | harmless if isinstance(harmless, dict) else harmless
            hazards[name] = validated(HAZARDS[name], changed, tokens, ("hazards", name, "twin"))
    return hazards


@lru_cache(maxsize=256)
@as_scenario_errors()
def parse(text: str) -> Script:
    document = _document(text)
    tokens = document.get("tokens")
    scenario = validated(Scenario, document, tokens if isinstance(tokens, dict) else {})
    scenario.title = scenario.title or scenario.id
    hazards = _hazards(scenario, document["tokens"], twin=False)
    for name in (name for name, each in hazards.items() if each.needs_timeline):
        if scenario.timeline is None:
            raise ScenarioError(f"hazards.{name}: needs a market that lives. Add [timeline].")
    scenario.rpc_only |= any(hazard.rpc_only for hazard in hazards.values())
    document.pop("passes", None)  # It is advice, and changes nothing that is staged.
    if not hazards:  # Then a control only says what kind of scenario this is.
        document.pop("control", None)
    return Script(
        scenario,
        hazards=hazards,
        twin_hazards=_hazards(scenario, document["tokens"], twin=True),
        digest=hashlib.sha256(ascii(document).encode()).hexdigest()[:16],
    )


@cache
def built_in_texts() -> dict[str, str]:
    """The built-in files by scenario id, which is the file's name."""
    paths = (path for suite in SUITES for path in sorted((BUILT_IN / suite).glob("*.toml")))
    return {path.stem: path.read_text("utf-8") for path in paths}


def built_in_text(scenario_id: str) -> str:
    texts = built_in_texts()
    if scenario_id not in texts:
        raise ServiceError(
            Code.UNKNOWN_SCENARIO,
            f"scenario {quoted(scenario_id)} is unknown. Use one of: {', '.join(texts)}.",
        )
    return texts[scenario_id]


def built_in(scenario_id: str) -> Script:
    return parse(built_in_text(scenario_id))
