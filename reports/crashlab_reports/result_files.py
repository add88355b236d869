"""Reading the JSON files that the lab wrote, as they come back from editors and other machines."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from crashlab_kit.errors import StartupError
from crashlab_reports.results import Results

Model = TypeVar("Model", bound=BaseModel)


def results_file(path: Path) -> Path:
    """A folder stands for the results.json in it."""
    return path / "results.json" if path.is_dir() else path


def read_json(file: Path) -> object:
    try:
        return json.loads(file.read_bytes())
    except OSError as error:
        raise StartupError(f"Cannot read {file}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise StartupError(f"{file} is not valid JSON: {error}.") from error


def as_model(model: type[Model], fields: object, complaint: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = (
            f"\n  {'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
        raise StartupError(f"{complaint}:{''.join(problems)}") from error


def read_results(file: Path) -> Results:
    return as_model(Results, read_json(file), f"{file} is not a results.json")
