"""Running a user's command so that nothing that it started outlives it."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import psutil

from crashlab_lab.errors import WrongCall
from crashlab_lab.play.watchdog import Watchdog

KEPT_OUTPUT_BYTES = 64 * 1024
_LAST_OUTPUT_WAIT_S = 2


@dataclass(frozen=True)
class Ending:
    error: str | None
    """None when the command exited by itself, with status 0."""
    output: str


class _Tail(threading.Thread):
    """Drains a pipe, so that the writer never blocks, and keeps only the end."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self._pipe = pipe
        self._kept = b""
        self._total_bytes = 0
        self.start()

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(KEPT_OUTPUT_BYTES):
                self._total_bytes += len(chunk)
                self._kept = (self._kept + chunk)[-KEPT_OUTPUT_BYTES:]

    def text(self) -> str:
        self.join(_LAST_OUTPUT_WAIT_S)  # A daemon that got away may hold the pipe open for ever.
        dropped = self._total_bytes - len(self._kept)
        head = f"[{dropped:,} earlier bytes are left out]\n" if dropped else ""
        return head + self._kept.decode(errors="replace")


def _kill_group(leader_pid: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader_pid, signal.SIGKILL)


def _kill_family(child: subprocess.Popen[bytes]) -> None:
    """By descent, which also finds those that left the child's process group."""
    with suppress(psutil.Error):
        parent = psutil.Process(child.pid)
        parent.suspend()  # So that it neither starts another nor reacts to their deaths.
        for descendant in parent.children(recursive=True):
            with suppress(psutil.Error):
                descendant.kill()
    child.kill()


def _exit_error(status: int) -> str | None:
    if status < 0:
        return f"The command was ended by signal {-status}."
    return f"The command exited with status {status}." if status else None


def run_child(
    command: Sequence[str], variables: Mapping[str, str], watchdog: Watchdog, limit_s: float
) -> Ending:
    try:
        child = subprocess.Popen(
            command,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except OSError as error:
        raise WrongCall(
            f"Cannot start {command[0]}: {error.strerror}. After `--` comes a program and its "
            "arguments, such as: -- python agent.py"
        ) from error
    assert child.stdout
    tail = _Tail(child.stdout)
    ended_because = None

    def end(why: str) -> None:
        nonlocal ended_because
        if child.returncode is None:
            ended_because = why
            _kill_family(child)

    with watchdog.watching(end, limit_s):
        status = child.wait()
    _kill_group(child.pid)
    return Ending(ended_because or _exit_error(status), tail.text())
