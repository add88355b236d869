"""Running a user's command under a keeper, so that nothing that it started outlives it."""

import marshal
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from crashlab_lab.errors import WrongCall
from crashlab_lab.fence.wall import Start

_KEPT_OUTPUT_BYTES = 64 * 1024
_LONGEST_SECRET_BYTES = 8 * 1024
_LAST_OUTPUT_WAIT_S = 2
_KEEPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")))

Confine = Callable[[Start, Sequence[str]], subprocess.Popen[bytes]]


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


class RunningChild:
    def __init__(self, child: Child, confine: Confine, clean: Callable[[str], str]) -> None:
        self._lifeline, keepers_end = socket.socketpair()
        self._clean = clean
        self._killed_because: str | None = None

        def start(command: Sequence[str]) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                command,
                stdin=keepers_end.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )

        with keepers_end, ExitStack() as on_failure:
            on_failure.enter_context(self._lifeline)
            self._keeper = confine(start, _KEEPER)
            assert self._keeper.stdout
            self._tail = _Tail(self._keeper.stdout)
            order = [*child.command], {**child.variables}, str(child.folder), str(child.scratch)
            self._lifeline.sendall(marshal.dumps((*order, [*map(os.path.abspath, sys.path)])))
            on_failure.pop_all()
        self._program = clean(child.command[0])

    @property
    def pid(self) -> int:
        """The keeper's, from which every process of the command descends."""
        return self._keeper.pid

    def terminate(self) -> None:
        with suppress(OSError):
            self._lifeline.sendall(b".")

    def kill(self, why: str | None = None) -> None:
        self._killed_because = why
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)

    def wait(self) -> tuple[str | None, str]:
        """What went wrong, unless it exited with status 0, and the end of its output."""
        with self._lifeline, self._lifeline.makefile("rb") as answers:
            answer = b""
            with suppress(ConnectionResetError):  # The keeper ended with a byte of ours unread.
                while more := answers.read1():
                    answer += more
            keepers_status = self._keeper.wait()
        status = marshal.loads(answer) if answer else keepers_status
        if isinstance(status, str):
            raise WrongCall(
                f"Cannot start {self._program}: {status}. After `--` comes a program and its "
                "arguments, such as: -- python agent.py"
            )
        error = (self._killed_because or _exit_error(status)) if status else None
        return error, self._tail.text(self._clean)
