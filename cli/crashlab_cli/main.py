"""The command. Each module in `commands` brings its subcommands as a Typer app."""

import pkgutil
from importlib import import_module

import typer

from crashlab_cli import commands

app = typer.Typer(
    help="Crash-test an on-chain AI agent before it touches real money.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(import_module(module.name).app)
