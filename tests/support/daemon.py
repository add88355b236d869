"""What the tests' own PostgreSQL and Redis have in common."""

import itertools
import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import psutil

from tests.support.processes import eventually

# Below the ports that the system hands out, so that no connection takes one during a restart.
# Each process starts somewhere else.
_PORTS = (10_000 + (os.getpid() * 997 + step) % 22_000 for step in itertools.count())


def free_port():
    while True:
        port = next(_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Daemon:
    """A server on a loopback port, which it keeps when started again. `with` starts and ends it."""

    stop_signal = signal.SIGTERM
    process = None

    def __init__(self, log_path):
        self.log_path = log_path
        self.port = free_port()

    def launch(self, command, answers, **options):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **options)

        def ready():
            assert self.process.poll() is None, self.log_path.read_text()
            return answers()

        eventually(ready)
        return self

    def stop(self, how=None):
        if self.process:
            self.process.send_signal(how or self.stop_signal)
            self.process.wait(60)

    def restart(self):
        self.stop()
        return self.start()

    def frozen(self):
        return frozen(self.process)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_error):
        self.stop()


@contextmanager
def frozen(process):
    """Connections stay open and nothing answers, as when its machine hangs."""
    parent = psutil.Process(process.pid)
    parent.suspend()
    family = [parent, *parent.children()]
    try:
        _signal_each(family, signal.SIGSTOP)
        yield
    finally:
        _signal_each(family, signal.SIGCONT)


def _signal_each(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
