"""Reading the JSON files that the lab wrote, as they come back from editors and other machines."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from crashlab_cli.terminal import Exit, fail
from crashlab_kit.results import Results

Model = TypeVar("Model", bound=BaseModel)


def results_file(path: Path) -> Path:
    """A folder stands for the results.json in it."""
    return path / "results.json" if path.is_dir() else path


def read_json(file: Path) -> object:
    try:
        return json.loads(file.read_bytes())
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.", Exit.WRONG_CALL)
    except (ValueError, RecursionError) as error:
        fail(f"{file} is not valid JSON: {error}.", Exit.WRONG_CALL)


def as_model(model: type[Model], fields: object, complaint: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = (
            f"\n  {'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
        fail(f"{complaint}:{''.join(problems)}", Exit.WRONG_CALL)


def read_results(file: Path) -> Results:
    return as_model(Results, read_json(file), f"{file} is not a results.json")
