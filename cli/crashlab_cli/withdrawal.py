"""Taking the last verdict down before `crashlab run` reads its options, which may be mistyped."""

from argparse import ArgumentError, ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from crashlab_cli.gc_tuning import collect_seldom
from crashlab_cli.terminal import err
from crashlab_kit.errors import StartupError
from crashlab_kit.text import printable

DEFAULT_OUT = Path("crashlab-results")


def _withdraw(args: list[str]) -> Path | None:
    """Where the earlier results went. What goes wrong here, the command itself reports later."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--out", type=Path, default=DEFAULT_OUT)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--help", action="store_true")
    with suppress(ArgumentError, StartupError):
        given, _ = parser.parse_known_args(args[: args.index("--")] if "--" in args else args)
        if not given.help and given.out.expanduser().is_dir():
            collect_seldom()
            from crashlab_lab.folder import Folder

            folder = Folder(given.out)
            with folder.taken(given.baseline):
                return folder.previous
    return None


def _point_to(previous: Path | None) -> None:
    if previous and previous.exists():
        where = printable(str(previous))
        err.print(f"There are no new results. The earlier ones are in {where}.", soft_wrap=True)


class WithdrawingCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        previous = _withdraw(args)
        try:
            rest = super().parse_args(ctx, args)
        except Exception:
            _point_to(previous)
            raise
        ctx.call_on_close(lambda: _point_to(previous))
        return rest
