"""Users' scenario files, for the command and the lab."""

from pathlib import Path

from crashlab_market.world.files import first_draft, read_scenario
from crashlab_market.world.loader import parse
from crashlab_market.world.opening import summary
from crashlab_protos.json_form import Json, to_json

__all__ = ["catalogued", "catalogued_text", "first_draft"]


def catalogued(file: Path) -> tuple[str, Json]:
    """A file's text, and its entry as `GET /v1/scenarios` would list it."""
    text, scenario = read_scenario(file)
    return text, to_json(summary(scenario))


def catalogued_text(text: str) -> Json:
    return to_json(summary(parse(text).scenario))
