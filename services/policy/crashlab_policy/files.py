"""Reading the operator's TOML files. A mistake stops the start, and names its file and key."""

import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError
from pydantic_core import ErrorDetails

from crashlab_kit.errors import StartupError

Name = Annotated[str, StringConstraints(pattern=r"^[\w.-]+$", max_length=64)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=256)]


class Table(BaseModel):
    # A misspelt key would otherwise be a limit that silently is not there.
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, str_strip_whitespace=True)


T = TypeVar("T", bound=Table)

_ADVICE = {
    "extra_forbidden": "There is no such key",
    "missing": "This key is required",
    "string_type": "Put this value in quotes",
    "string_pattern_mismatch": "Use only letters, digits, dots, hyphens and underscores",
}


def _problem(error: ErrorDetails) -> str:
    """Never with the value, which may be a token pasted where its digest belongs."""
    advice = _ADVICE.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{'.'.join(map(str, error['loc']))}: {advice}."


def read_toml(path: Path, schema: type[T]) -> T:
    try:
        return schema.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise StartupError("\n".join(f"{path}: {_problem(e)}" for e in error.errors())) from None
    except (OSError, ValueError) as error:
        raise StartupError(f"{path}: Cannot be read as TOML in UTF-8: {error}.") from error
