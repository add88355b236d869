"""Validation errors in a scenario author's words: the key, then the fix."""

import json
import re
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crashlab_kit.text import clipped
from crashlab_market.scenario.values import ScenarioError, Table

T = TypeVar("T", bound=Table)

_MAX_PROBLEMS = 10
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_IN_PLAIN_WORDS = {
    "missing": "is missing. Add it.",
    "dict_type": "must be a table.",
    "model_type": "must be a table.",
    "string_type": "must be text in quotes.",
    "bool_type": "must be true or false.",
    "bool_parsing": "must be true or false.",
    "list_type": "must be a list in square brackets.",
    "tuple_type": 'must be a list of two tokens, such as ["GME", "USDG"].',
}


def _key(path: tuple[int | str, ...]) -> str:
    parts = (clipped(str(part), 64) for part in path if part != "[key]")
    return ".".join(part if _BARE_KEY.fullmatch(part) else json.dumps(part) for part in parts)


def _problem(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "string_pattern_mismatch":
        letters = "letters" if "A-Z" in error["ctx"]["pattern"] else "lower-case letters"
        return f"must be a short name of {letters}, digits and hyphens."
    return _IN_PLAIN_WORDS.get(error["type"]) or error["msg"].replace("Input should", "must") + "."


def validated(model: type[T], table: object, tokens: Any, at: tuple[str, ...] = ()) -> T:
    """`tokens` is the file's raw table of them, against which references are checked."""
    try:
        return model.model_validate(table, context=tokens)
    except ValidationError as error:
        problems = [(_key(at + each["loc"]), _problem(each)) for each in error.errors()]
        lines = [f"{key}: {problem}" if key else problem for key, problem in problems]
        raise ScenarioError("\n".join(lines[:_MAX_PROBLEMS])) from error
