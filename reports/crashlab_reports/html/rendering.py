"""Templates, and the styles and scripts that go with them."""

from functools import cached_property
from importlib.resources import files
from typing import TYPE_CHECKING

from crashlab_reports.html import formats

if TYPE_CHECKING:
    from jinja2 import Environment


def _shown(value: object) -> object:
    """Markup is a subclass of str, and has been through here already."""
    return formats.visible(value) if type(value) is str else value


class Renderer:
    """Finds files in the folders `templates` and `static` of some packages, then in this one's."""

    def __init__(self, *packages: str) -> None:
        self._packages = (*packages, __package__)

    def render(self, template: str, /, **values: object) -> str:
        return self._environment.get_template(template).render(values)

    def static_text(self, *names: str) -> str:
        return "".join(map(self._static_files.__getitem__, names))

    @cached_property
    def _static_files(self) -> dict[str, str]:
        folders = (files(package) / "static" for package in reversed(self._packages))
        return {file.name: file.read_text("utf-8") for each in folders for file in each.iterdir()}

    @cached_property
    def _environment(self) -> "Environment":
        # Jinja is slow to import, and most commands draw no page.
        from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

        environment = Environment(
            loader=ChoiceLoader([PackageLoader(package) for package in self._packages]),
            autoescape=True,
            finalize=_shown,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        environment.filters |= formats.FILTERS
        return environment
