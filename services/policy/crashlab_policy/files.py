"""Reading the operator's TOML files, whose keys are in snake_case. A mistake names its key."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, PlainValidator, StringConstraints, ValidationError
from pydantic_core import ErrorDetails

from crashlab_kit.documents import Document, DocumentError
from crashlab_kit.errors import StartupError
from crashlab_policy.model import DAY_S

Name = Annotated[str, StringConstraints(pattern=r"^[\w.-]+$", max_length=64)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=256)]

_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3_600, "day": DAY_S, "week": 7 * DAY_S}
_DURATION = re.compile(
    r"([0-9]{1,9}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
)
_MAX_DURATION_S = 3_650 * DAY_S


def _duration_s(value: object) -> int:
    if match := _DURATION.fullmatch(str(value).strip().lower()):
        [unit_s] = (seconds for unit, seconds in _SECONDS_IN.items() if unit[0] == match[2][0])
        if 0 < (seconds := int(match[1]) * unit_s) <= _MAX_DURATION_S:
            return seconds
    raise ValueError('Give a time of up to ten years with its unit, such as "30m", "24h" or "7d"')


Seconds = Annotated[int, PlainValidator(_duration_s)]


class Table(BaseModel):
    # A misspelt key would otherwise be a limit that silently is not there.
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, str_strip_whitespace=True, defer_build=True
    )


T = TypeVar("T", bound=Table)

_ADVICE = {
    "extra_forbidden": "There is no such key",
    "missing": "This key is required",
    "string_type": "Put this value in quotes",
    "string_pattern_mismatch": "Use only letters, digits, dots, hyphens and underscores",
    "list_type": "Give a list in square brackets, or write the table's name as [[name]]",
    "model_type": "Give a table",
}


def _problem(error: ErrorDetails) -> str:
    """Never with the value, which may be a token pasted where its digest belongs."""
    advice = _ADVICE.get(error["type"], error["msg"].removeprefix("Value error, "))
    key = ".".join(map(str, error["loc"]))
    return f"{key}{': ' if key else ''}{advice.removesuffix('.')}."


def validated(schema: type[T], document: Document) -> T:
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise DocumentError("\n".join(map(_problem, error.errors()))) from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StartupError(f"{path}: Cannot be read: {error.strerror}.") from error


def parse_file(path: Path, content: bytes, schema: type[T]) -> T:
    try:
        return validated(schema, tomllib.loads(content.decode("utf-8-sig"), parse_float=Decimal))
    except DocumentError as error:
        lines = (f"{path}: {line}" for line in str(error).splitlines())
        raise StartupError("\n".join(lines)) from None
    except (ValueError, RecursionError) as error:
        raise StartupError(f"{path}: Cannot be read as TOML in UTF-8: {error}.") from error


def read_toml(path: Path, schema: type[T]) -> T:
    return parse_file(path, read_bytes(path), schema)
