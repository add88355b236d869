"""Running a user's command under a keeper, so that nothing that it started outlives it."""

import marshal
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from crashlab_lab.fence.wall import Start
from crashlab_lab.play.watchdog import Watchdog

_KEPT_OUTPUT_BYTES = 64 * 1024
_LONGEST_SECRET_BYTES = 8 * 1024
_LAST_OUTPUT_WAIT_S = 2
_KEEPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")))

Confine = Callable[[Start, Sequence[str]], subprocess.Popen[bytes]]


class CannotStart(Exception):
    """With the system's reason."""


@dataclass(frozen=True)
class Child:
    command: Sequence[str]
    variables: Mapping[str, str]
    folder: Path
    scratch: Path
    """What the keeper is to remove if the lab dies."""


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
            while chunk := self._pipe.read(_KEPT_OUTPUT_BYTES):
                self._total_bytes += len(chunk)
                self._kept = (self._kept + chunk)[-_KEPT_OUTPUT_BYTES - _LONGEST_SECRET_BYTES :]

    def text(self, clean: Callable[[str], str]) -> str:
        """Cleaned before it is cut, because half a secret would not be recognised."""
        self.join(_LAST_OUTPUT_WAIT_S)  # The pipe may have been handed to a stranger.
        text = clean(self._kept.decode(errors="replace"))
        if self._total_bytes <= _KEPT_OUTPUT_BYTES + _LONGEST_SECRET_BYTES:
            return text
        dropped = self._total_bytes - _KEPT_OUTPUT_BYTES
        end = text.encode()[_LONGEST_SECRET_BYTES:].decode(errors="replace")
        return f"[about {dropped:,} earlier bytes are left out]\n{end}"


def _exit_error(status: int) -> str | None:
    if status < 0:
        return f"The command was ended by signal {-status}."
    return f"The command exited with status {status}." if status else None


def run_child(
    child: Child, confine: Confine, clean: Callable[[str], str], watchdog: Watchdog, limit_s: float
) -> tuple[str | None, str]:
    """What went wrong, unless it exited by itself with status 0, and the end of its output."""
    lifeline, keepers_end = socket.socketpair()
    ended_because = None

    def start(command: Sequence[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            stdin=keepers_end.fileno(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )

    def end(why: str) -> None:
        nonlocal ended_because
        ended_because = why
        with suppress(OSError):
            lifeline.shutdown(socket.SHUT_WR)

    with lifeline:
        with keepers_end:
            keeper = confine(start, _KEEPER)
        assert keeper.stdout
        tail = _Tail(keeper.stdout)
        order = [*child.command], {**child.variables}, str(child.folder), str(child.scratch)
        lifeline.sendall(marshal.dumps((*order, [*map(os.path.abspath, sys.path)])))
        with watchdog.watching(end, limit_s), lifeline.makefile("rb") as answers:
            answer = answers.read()
        keepers_status = keeper.wait()
    status = marshal.loads(answer) if answer else keepers_status
    if isinstance(status, str):
        raise CannotStart(status)
    return (ended_because or _exit_error(status)) if status else None, tail.text(clean)
