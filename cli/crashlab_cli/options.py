"""Command-line options made from settings, so that a flag and its variable cannot drift apart."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from crashlab_cli.terminal import Exit, fail
from crashlab_kit.settings import Settings

Command = Callable[..., None]

LAST_SEED = 2**32 - 1


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _option(name: str, field: FieldInfo) -> inspect.Parameter:
    """Unset unless given. Reading the variable and judging the value are left to the settings."""
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    is_switch = field.annotation is bool
    option = typer.Option(
        _flag(name),
        help=field.description,
        metavar=None if is_switch else "|".join(choices) or name.rsplit("_")[-1].upper(),
        show_default=str(field.default) if field.default and not field.is_required() else False,
    )
    annotation = Annotated[bool | None if is_switch else str | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _build(settings: type[Settings], given: dict[str, Any]) -> Settings:
    try:
        return settings(**{k: v for k, v in given.items() if k in settings.model_fields})
    except ValidationError as error:
        problems = (
            f"{_flag(str(e['loc'][0]))} (or CRASHLAB_{str(e['loc'][0]).upper()}): {e['msg']}"
            if e["loc"]
            else e["msg"]
            for e in error.errors()
        )
        fail("\n".join(problems).replace("Value error, ", ""), Exit.WRONG_CALL)


def with_settings(command: Command) -> Command:
    """Replace each parameter whose type is a Settings class with an option for each field."""
    parameters = inspect.signature(command).parameters
    classes = {
        name: kind
        for name, parameter in parameters.items()
        if inspect.isclass(kind := parameter.annotation) and issubclass(kind, Settings)
    }
    fields = {name: field for kind in classes.values() for name, field in kind.model_fields.items()}

    @wraps(command, assigned=("__name__", "__doc__"))
    def wrapper(**arguments: Any) -> None:
        given = {name: value for name in fields if (value := arguments.pop(name)) is not None}
        command(**arguments, **{name: _build(kind, given) for name, kind in classes.items()})

    own = [parameter for name, parameter in parameters.items() if name not in classes]
    signature = inspect.Signature([*own, *(_option(*item) for item in fields.items())])
    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
    return wrapper
