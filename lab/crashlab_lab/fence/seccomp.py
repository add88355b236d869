"""Linux's seccomp notifications: the kernel holds each call that names a destination, and asks us.

See seccomp_unotify(2). libseccomp is not used, because it keeps one listener for a whole process,
and the lab needs one for each run.
"""

import ctypes
import errno
import fcntl
import os
import platform
import select
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple


class _Numbers(NamedTuple):
    architecture: int
    seccomp: int
    connect: int
    sendto: int
    sendmsg: int
    sendmmsg: int
    io_uring_setup: int = 425


_MACHINES = {
    "x86_64": _Numbers(0xC000003E, seccomp=317, connect=42, sendto=44, sendmsg=46, sendmmsg=307),
    "aarch64": _Numbers(
        0xC00000B7, seccomp=277, connect=203, sendto=206, sendmsg=211, sendmmsg=269
    ),
}

_PR_SET_NO_NEW_PRIVS = 38
_SET_MODE_FILTER, _FLAG_NEW_LISTENER, _FLAG_CONTINUE = 1, 8, 1
_IOCTL_RECEIVE, _IOCTL_SEND = 0xC0502100, 0xC0182101
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _ASK, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _SIXTH_ARGUMENT_OFFSET = 0, 4, 56
_FIRST_X32_CALL = 0x40000000

_INSTRUCTION = struct.Struct("HBBI")
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_MESSAGE_NAME = struct.Struct("QI")
_MMSGHDR_BYTES, _MOST_MESSAGES, _SOCKADDR_BYTES = 64, 1_024, 128

Judge = Callable[[int, bytes], bool]
"""Whether a thread may reach a `struct sockaddr`."""


def _numbers() -> _Numbers:
    if (machine := platform.machine()) not in _MACHINES:
        raise OSError(errno.ENOSYS, f"the fence does not know {machine} processors")
    return _MACHINES[machine]


def _program(calls: _Numbers) -> bytes:
    def returns_if(test: int, value: int, action: int) -> list[tuple[int, int, int, int]]:
        return [(test, 0, 1, value), (_RETURN, 0, 0, action)]

    instructions = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_JUMP_IF_EQUAL, 1, 0, calls.architecture),
        (_RETURN, 0, 0, _NO_SUCH_CALL),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        *returns_if(_JUMP_IF_AT_LEAST, _FIRST_X32_CALL, _NO_SUCH_CALL),
        # A ring would connect without a system call. Its users fall back to the plain ones.
        *returns_if(_JUMP_IF_EQUAL, calls.io_uring_setup, _NO_SUCH_CALL),
        *returns_if(_JUMP_IF_EQUAL, calls.connect, _ASK),
        *returns_if(_JUMP_IF_EQUAL, calls.sendmsg, _ASK),
        *returns_if(_JUMP_IF_EQUAL, calls.sendmmsg, _ASK),
        (_JUMP_IF_EQUAL, 1, 0, calls.sendto),
        (_RETURN, 0, 0, _ALLOW),
        # A plain send() is a sendto() whose address has no length.
        (_LOAD, 0, 0, _SIXTH_ARGUMENT_OFFSET),
        *returns_if(_JUMP_IF_EQUAL, 0, _ALLOW),
        (_RETURN, 0, 0, _ASK),
    ]
    return b"".join(_INSTRUCTION.pack(*each) for each in instructions)


def filter_this_thread() -> int:
    """For good, and with all that it starts. Returns the descriptor on which the kernel asks."""
    calls, libc = _numbers(), ctypes.CDLL(None, use_errno=True)
    program = _program(calls)
    buffer = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _INSTRUCTION.size, ctypes.addressof(buffer))
    libc.prctl(*map(ctypes.c_ulong, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    arguments = map(ctypes.c_long, (calls.seccomp, _SET_MODE_FILTER, _FLAG_NEW_LISTENER))
    listener: int = libc.syscall(*arguments, header)
    if listener < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return listener


def open_memory(thread_id: int) -> BinaryIO:
    return Path(f"/proc/{thread_id}/mem").open("rb", buffering=0)


def _destinations(memory: BinaryIO, call: int, arguments: list[int]) -> Iterator[bytes]:
    def read(pointer: int, size: int) -> bytes:
        return os.pread(memory.fileno(), min(size & 0xFFFFFFFF, _SOCKADDR_BYTES), pointer)

    calls = _numbers()
    if call == calls.connect:
        yield read(arguments[1], arguments[2])
    elif call == calls.sendto:
        if arguments[4]:
            yield read(arguments[4], arguments[5])
    else:
        for index in range(min(arguments[2], _MOST_MESSAGES) if call == calls.sendmmsg else 1):
            header = read(arguments[1] + index * _MMSGHDR_BYTES, _MESSAGE_NAME.size)
            pointer, size = _MESSAGE_NAME.unpack(header)
            if pointer and size:
                yield read(pointer, size)


def _answer_one(listener: int, judge: Judge) -> None:
    asked = bytearray(_NOTIFICATION.size)
    fcntl.ioctl(listener, _IOCTL_RECEIVE, asked)
    question, thread_id, _, call, _, _, *arguments = _NOTIFICATION.unpack(asked)
    allowed = False
    with suppress(Exception), open_memory(thread_id) as memory:  # In doubt, the answer is no.
        allowed = all(judge(thread_id, each) for each in _destinations(memory, call, arguments))
    verdict = (0, _FLAG_CONTINUE) if allowed else (-errno.EACCES, 0)
    fcntl.ioctl(listener, _IOCTL_SEND, _RESPONSE.pack(question, 0, *verdict))


def answer(listener: int, judge: Judge) -> None:
    """Until the last filtered process is gone. With the listener closed, every such call fails."""
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    try:
        while waiting.poll()[0][1] & (select.POLLIN | select.POLLHUP) != select.POLLHUP:
            with suppress(FileNotFoundError):  # The caller was killed while it waited.
                _answer_one(listener, judge)
    finally:
        os.close(listener)
