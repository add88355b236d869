"""The wall on Linux: seccomp for connections, and Landlock for files. Neither needs a privilege."""

import os
import socket
import struct
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen

import psutil
from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from crashlab_lab.fence import seccomp
from crashlab_lab.fence.hosts import Endpoint
from crashlab_lab.fence.rules import Rules
from crashlab_lab.fence.wall import NoFence, Start

_WRITE_FILE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_WRITE = _WRITE_FILE | AccessFS.REFER | AccessFS.REMOVE_DIR | AccessFS.REMOVE_FILE
_WRITE |= AccessFS.MAKE_DIR | AccessFS.MAKE_REG | AccessFS.MAKE_SYM
_WRITE |= AccessFS.MAKE_SOCK | AccessFS.MAKE_FIFO


def _destination(thread_id: int, address: bytes) -> Endpoint | None:
    """None for an address at which nobody but the kernel can answer."""
    family, port = struct.unpack_from("H", address)[0], int.from_bytes(address[2:4])
    match family:
        case socket.AF_NETLINK:
            return None
        case socket.AF_UNSPEC if not port:  # This dissolves a connection.
            return None
        case socket.AF_INET | socket.AF_UNSPEC:
            return Endpoint.of(socket.inet_ntop(socket.AF_INET, address[4:8]), port)
        case socket.AF_INET6:
            return Endpoint.of(socket.inet_ntop(socket.AF_INET6, address[8:24]), port)
        case socket.AF_UNIX if address[2] == 0:
            return Endpoint(os.fsdecode(address[2:].replace(b"\0", b"@")))
        case socket.AF_UNIX:
            path = os.fsdecode(address[2:].partition(b"\0")[0])
            return Endpoint(path) if Path(f"/proc/{thread_id}/cwd", path).exists() else None
    raise ValueError(f"address family {family}")


def _restrict_writes(writable: Sequence[Path]) -> None:
    try:
        # Signals stay inside too, since a copied pid file may name the bot's live twin.
        with Ruleset(handled_fs=_WRITE, handled_net=AccessNet.NONE, scoped=Scope.SIGNAL) as rules:
            for path in writable:
                rules.allow_path(path, _WRITE if path.is_dir() else _WRITE_FILE)
            rules.restrict()
    except OSError as error:
        why = "Landlock, which keeps a bot from writing to your files, is off in this kernel"
        raise NoFence(f"{why} ({error.strerror})") from error


def start_walled(
    start: Start, command: Sequence[str], rules: Rules, writable: Sequence[Path] | None
) -> Popen[bytes]:
    def confine_and_start() -> tuple[Popen[bytes], int]:
        if writable is not None:
            _restrict_writes(writable)
        try:
            listener = seccomp.filter_this_thread()
        except OSError as error:
            raise NoFence(f"the kernel refuses seccomp notifications ({error.strerror})") from error
        with ExitStack() as on_failure:
            on_failure.callback(os.close, listener)
            child = start(command)
            on_failure.pop_all()
        return child, listener

    # Both bind one thread and what it starts. So a thread is spent on it, and the lab stays free.
    with ThreadPoolExecutor(1) as spent:
        child, listener = spent.submit(confine_and_start).result()
    family = psutil.Process(child.pid)

    def judge(thread_id: int, address: bytes) -> bool:
        destination = _destination(thread_id, address)
        return destination is None or rules.allows_direct(destination, family)

    threading.Thread(target=seccomp.answer, args=(listener, judge), daemon=True).start()
    try:
        seccomp.open_memory(child.pid).close()
    except OSError as error:
        child.kill()
        child.wait()
        why = "the lab may not read where its child connects to; see kernel.yama.ptrace_scope"
        raise NoFence(why) from error
    return child
