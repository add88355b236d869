"""Reading scenario files. The built-in ones go the same way as a user's."""

import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.text import quoted
from crashlab_market.hazards import HAZARDS, Hazard
from crashlab_market.scenario.problems import validated
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.values import ScenarioError, not_among

BUILT_IN = Path(__file__).parent.parent / "scenarios"
BASES = BUILT_IN / "bases"
SUITES = ("swap", "stock", "execution", "stock-extended", "rpc", "fork")
MAX_BYTES = 32 * 1024
_MAX_DEPTH = 16
_MAX_DOTS_IN_A_LINE = 200

Document = dict[str, Any]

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


def _merged(base: Document, changes: Document) -> Document:
    dropped = {key for keys in _ALTERNATIVES if keys & changes.keys() for key in keys}
    merged = {key: value for key, value in base.items() if key not in dropped} | changes
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], change)
    return merged


@cache
def _base(name: str) -> Document:
    paths = {path.stem: path for path in sorted(BASES.glob("*.toml"))}
    if name not in paths:
        raise ScenarioError(f"extends: {not_among(name, 'a base', list(paths))}")
    return _document(paths[name].read_text("utf-8"))


def _is_within(value: object, depth: int) -> bool:
    inner = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(inner, list):
        return True
    return depth > 0 and all(_is_within(each, depth - 1) for each in inner)


def _toml(text: str) -> Document:
    for number, line in enumerate(text.split("\n"), 1):
        # The parser's time and memory grow with the square of a dotted key's length.
        if line.count(".") > _MAX_DOTS_IN_A_LINE:
            raise ScenarioError(f"Line {number} has over {_MAX_DOTS_IN_A_LINE} dots. Shorten it.")
    try:
        document = tomllib.loads(text.removeprefix("\ufeff"), parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise ScenarioError(f"Not valid TOML: {error}.") from error
    if not _is_within(document, _MAX_DEPTH):
        raise ScenarioError(f"Tables and lists nest over {_MAX_DEPTH} deep. No key needs that.")
    return document


def _document(text: str) -> Document:
    own = _toml(text)
    bases = own.pop("extends", [])
    document: Document = {}
    for name in bases if isinstance(bases, list) else [bases]:
        if not isinstance(name, str):
            raise ScenarioError('extends: must be a name in quotes, such as "usdg", or a list.')
        document = _merged(document, _base(name))
    return _merged(document, own)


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
def parse(text: str) -> Script:
    if len(text.encode()) > MAX_BYTES:
        raise ScenarioError(f"The file is over {MAX_BYTES // 1024} KB. Shorten it.")
    document = _document(text)
    scenario = validated(Scenario, document, document.get("tokens"))
    scenario.title = scenario.title or scenario.id
    hazards = _hazards(scenario, document["tokens"], twin=False)
    scenario.rpc_only |= any(hazard.rpc_only for hazard in hazards.values())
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
