"""Reading the JSON files that the lab wrote, as they come back from editors and other machines."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from crashlab_cli.lab.errors import WrongCall
from crashlab_kit.results import Results

Model = TypeVar("Model", bound=BaseModel)


def read_json(path: Path) -> object:
    try:
        return json.loads(path.expanduser().read_bytes())
    except OSError as error:
        raise WrongCall(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise WrongCall(f"{path} is not JSON: {error}.") from error


def as_model(model: type[Model], fields: object, complaint: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise WrongCall(f"{complaint} ({place}: {first['msg']}).") from error


def read_results(path: Path) -> Results:
    return as_model(Results, read_json(path), f"{path} is not a results.json")
