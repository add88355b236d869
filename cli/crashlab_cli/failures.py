"""What a command does when it cannot go on."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from crashlab import CrashlabError
from crashlab_cli.terminal import Exit, fail
from crashlab_kit.errors import StartupError
from crashlab_lab.errors import is_callers_fault


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn a failure into a message and an exit status, which is never that of a failed agent."""
    try:
        yield
    except StartupError as error:
        fail(str(error), Exit.WRONG_CALL)
    except CrashlabError as error:
        fail(error.message, Exit.WRONG_CALL if is_callers_fault(error) else Exit.LAB_FAILED)
    except typer.Exit:
        raise
    except Exception:
        fail(f"The lab failed.\n{traceback.format_exc()}", Exit.LAB_FAILED)
