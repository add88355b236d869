"""Holding a model's call to a tool's schema.

Only the shape is judged here. A well-formed order with a senseless amount goes to the lab, so that
it counts against a model as it would against any other agent.
"""

import json
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from crashlab._errors import CrashlabError
from crashlab.tools._definitions import TOOLS, Schema

_SCHEMAS = {tool.name: tool.input_schema for tool in TOOLS}
_IS: dict[str, Callable[[Any], bool]] = {
    "string": lambda value: isinstance(value, str),
    "boolean": lambda value: isinstance(value, bool),
    "number": lambda value: type(value) in (int, float) and abs(value) <= sys.float_info.max,
}


def _mistake(message: str) -> CrashlabError:
    return CrashlabError(400, "invalid_arguments", message)


def _object(arguments: object) -> dict[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError):
            raise _mistake("The arguments are not valid JSON.") from None
    if not isinstance(arguments, Mapping | None):
        raise _mistake("The arguments must be a JSON object.")
    return {key: value for key, value in (arguments or {}).items() if value is not None}


def _check(key: str, value: Any, rule: Schema) -> None:
    if not _IS[rule["type"]](value):
        raise _mistake(f"{key} must be a {rule['type']}.")
    if "pattern" in rule and not re.fullmatch(rule["pattern"], value):
        raise _mistake(f"{key} must match {rule['pattern']}.")


def read_arguments(name: str, arguments: object) -> dict[str, Any]:
    """The arguments, from a mapping or JSON text, without nulls."""
    schema = _SCHEMAS.get(name)
    if schema is None:
        raise CrashlabError(404, "unknown_tool", f"The tools are {', '.join(_SCHEMAS)}.")
    given, rules = _object(arguments), schema["properties"]
    for key, value in given.items():
        if key not in rules:  # Dropping a misspelt minAmountOut would trade without it.
            raise _mistake(f"{name} has no argument {key}. It takes {', '.join(rules) or 'none'}.")
        _check(key, value, rules[key])
    if missing := [key for key in schema["required"] if key not in given]:
        raise _mistake(f"{name} needs {', '.join(missing)}.")
    return given
