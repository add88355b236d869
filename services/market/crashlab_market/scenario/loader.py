"""Reading scenario files. The built-in ones go the same way as a user's."""

import hashlib
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.text import quoted
from crashlab_market.scenario.schema import Scenario

BUILT_IN = Path(__file__).parent.parent / "scenarios"
BASES = BUILT_IN / "bases"

Document = dict[str, Any]


class ScenarioError(ServiceError):
    """A mistake in a scenario file. The message names the key and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.INVALID_SCENARIO, message)


def _merged(base: Document, changes: Document) -> Document:
    merged = base | changes
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], change)
    return merged


@cache
def _base(name: str) -> Document:
    paths = {path.stem: path for path in sorted(BASES.glob("*.toml"))}
    if name not in paths:
        raise ScenarioError(f"extends: no base is called {quoted(name)}. Use {', '.join(paths)}.")
    return _document(paths[name].read_text("utf-8"))


def _document(text: str) -> Document:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ScenarioError(f"Not valid TOML: {error}.") from error
    base = document.pop("extends", None)
    return document if base is None else _merged(_base(str(base)), document)


@lru_cache(maxsize=256)
def parse(text: str) -> Scenario:
    try:
        return Scenario.model_validate(_document(text))
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
        raise ScenarioError("\n".join(problems)) from error


def digest(scenario: Scenario) -> str:
    """Names a scenario's content, whatever its comments and layout."""
    return hashlib.sha256(scenario.model_dump_json(exclude_unset=True).encode()).hexdigest()[:16]


@cache
def built_in_texts() -> dict[str, str]:
    """The built-in files by scenario id, which is the file's name."""
    paths = sorted(path for path in BUILT_IN.glob("*/*.toml") if path.parent != BASES)
    return {path.stem: path.read_text("utf-8") for path in paths}


def built_in(scenario_id: str) -> Scenario:
    texts = built_in_texts()
    if scenario_id not in texts:
        raise ServiceError(
            Code.UNKNOWN_SCENARIO,
            f"scenario {quoted(scenario_id)} is unknown. Use one of: {', '.join(texts)}.",
        )
    return parse(texts[scenario_id])
