"""The command. Each module in `commands` brings its subcommands as a Typer app."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

from crashlab_cli import commands
from crashlab_host.init import reap_orphans_if_init
from crashlab_kit.version import VERSION

app = typer.Typer(
    help="Crash-test an on-chain AI agent before it touches real money.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"crashlab {VERSION}")
        raise typer.Exit


_VERSION = typer.Option("--version", help="Print the version.", callback=_print_version)


@app.callback()
def _before_any_command(version: Annotated[bool, _VERSION] = False) -> None:
    reap_orphans_if_init()


for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(import_module(module.name).app)
