"""Talking to the person at the terminal."""

import asyncio
import sys
from collections.abc import Coroutine
from enum import IntEnum
from io import TextIOWrapper
from typing import Any, NoReturn, TypeVar

import typer
from rich.console import Console

from crashlab_kit.errors import OUR_FAULT, ServiceError, StartupError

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


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot command the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def fail(message: str, status: Exit) -> NoReturn:
    err.print(f"crashlab: {printable(message)}", style="red", soft_wrap=True)
    raise typer.Exit(status)


def new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """Do a command's work, and turn an expected failure into a message and an exit status."""
    from crashlab_kit.logs import quiet_logs

    quiet_logs()
    try:
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            return runner.run(work)
    except StartupError as error:
        fail(str(error), Exit.WRONG_CALL)
    except ServiceError as error:
        fail(error.message, Exit.LAB_FAILED if error.code in OUR_FAULT else Exit.WRONG_CALL)
