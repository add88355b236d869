"""A user's scenario file on disk."""

import re
from pathlib import Path

from crashlab_kit.documents import read_text
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.values import ScenarioError, as_scenario_errors
from crashlab_market.world import loader
from crashlab_market.world.building import staging_of
from crashlab_protos.v1.market_pb2 import WorldChoice


def first_draft(name: str, like: str | None) -> str:
    """The text of a new file: the template, or a built-in scenario under an id of its own."""
    scenario_id = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:64] or "my-scenario"
    if like is None:
        text = (loader.BUILT_IN / "template.toml").read_text("utf-8")
    else:
        text = re.sub(r"(?m)^suite = .*\n", "", loader.built_in_text(like))
    return re.sub(r"(?m)^id = .*$", f'id = "{scenario_id}"', text)


def every_world(text: str) -> list[WorldChoice]:
    """Each of a scenario's tasks, as written and in its twin."""
    scenario = loader.parse(text).scenario
    return [
        WorldChoice(scenario_toml=text, task=task, twin=twin)
        for task in scenario.tasks
        for twin in (False, True)[: 1 + scenario.has_twin]
    ]


def read_scenario(path: Path) -> tuple[str, Scenario]:
    """The file's text and what it says, once it is known to stage. Errors begin with its path."""
    try:
        with as_scenario_errors():
            text = read_text(path, loader.MAX_BYTES)
        for world in every_world(text):
            staging_of(world)
    except ScenarioError as error:
        lines = (f"{path}: {line}" for line in error.message.splitlines())
        raise ScenarioError("\n".join(lines)) from error
    return text, loader.parse(text).scenario
