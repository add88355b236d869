"""Talking to the person at the terminal."""

import asyncio
import sys
from collections.abc import Coroutine
from datetime import UTC, datetime
from enum import IntEnum
from io import TextIOWrapper
from typing import Any, NoReturn, TypeVar

import typer
from rich.console import Console

from crashlab_host.event_loop import new_event_loop
from crashlab_kit.errors import OUR_FAULT, ServiceError, StartupError
from crashlab_kit.text import printable

T = TypeVar("T")

# A name that the terminal's encoding lacks is spelt out, and does not end the command.
if isinstance(sys.stdout, TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")

# Markup is off so that users' text stays text. Style things with rich.text.Text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


class Exit(IntEnum):
    OK = 0
    AGENT_FAILED = 1
    WRONG_CALL = 2
    LAB_FAILED = 3


def utc_minute(at_ms: int | None) -> str:
    return f"{datetime.fromtimestamp(at_ms / 1_000, UTC):%Y-%m-%d %H:%M}" if at_ms else "-"


def fail(message: str, status: Exit) -> NoReturn:
    err.print(f"crashlab: {printable(message)}", style="red", soft_wrap=True)
    raise typer.Exit(status)


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """Do a command's work, and turn an expected failure into a message and an exit status."""
    from crashlab_kit.telemetry.logs import quiet_logs

    quiet_logs()
    try:
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            return runner.run(work)
    except StartupError as error:
        fail(str(error), Exit.WRONG_CALL)
    except ServiceError as error:
        fail(error.message, Exit.LAB_FAILED if error.code in OUR_FAULT else Exit.WRONG_CALL)
