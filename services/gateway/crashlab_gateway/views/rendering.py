"""Templates, and the styles and scripts that go with them."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from crashlab_gateway.views import formats

if TYPE_CHECKING:
    from jinja2 import Environment


def _shown(value: object) -> object:
    """Markup is a subclass of str, and has been through here already."""
    return formats.visible(value) if type(value) is str else value


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Slow to import.

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {function.__name__: function for function in formats.FILTERS}
    return environment


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def static_text(*names: str) -> str:
    return "".join((files(__package__) / "static" / name).read_text("utf-8") for name in names)
