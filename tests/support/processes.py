"""Real `crashlab` processes on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

CRASHLAB = [sys.executable, "-m", "crashlab_cli"]


def clean_env(**variables):
    """The environment without whatever the developer has set for Crashlab itself."""
    ours = ("CRASHLAB_", "REVERS_", "OTEL_", "ANTHROPIC_")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each process spends seconds on its imports.
    # A login profile on disk would be enough to call a paid model.
    return kept | {"CRASHLAB_LLM_BUDGET_USD": "0"} | variables


def crashlab(*args, cwd=None, timeout=240, **variables):
    """Run the command to its end."""
    return subprocess.run(
        [*CRASHLAB, *map(str, args)],
        cwd=cwd,
        env=clean_env(**variables),
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def eventually(probe, timeout_s=60):
    """Poll until the probe gives something true, and return that."""
    deadline = time.monotonic() + timeout_s
    while not (found := probe()):
        assert time.monotonic() < deadline, f"{probe} never came true"
        time.sleep(0.05)
    return found


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server:
    """One `crashlab serve`. It picks free ports, and keeps them when it is started again."""

    def __init__(self, log_path: Path, *args, under=(), **variables):
        self.under = under
        """A command that starts it."""
        self.log_path = log_path
        self.args = list(map(str, args))
        self.variables = variables
        self.ports = {"http": 0, "grpc": 0, "metrics": 0}
        self.process = None

    def launch(self):
        self._starts_before = len(self.lines("serving"))
        ports = {
            "CRASHLAB_PORT": self.ports["http"],
            "CRASHLAB_GRPC_PORT": self.ports["grpc"],
            "CRASHLAB_METRICS_PORT": self.ports["metrics"],
        }
        env = clean_env(**{k: str(v) for k, v in (ports | self.variables).items()})
        with self.log_path.open("ab") as log:
            command = [*self.under, *CRASHLAB, "serve", *self.args]
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        return self

    def wait(self):
        def serving():
            assert self.process.poll() is None, self.log_path.read_text()
            return self.lines("serving")[self._starts_before :]

        self.ports |= eventually(serving, 120)[0]["ports"]
        return self

    def start(self):
        return self.launch().wait()

    def stop(self, how=signal.SIGTERM):
        if self.process is None:
            return None
        self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)

    def lines(self, event):
        """The structured log lines of one kind."""
        text = self.log_path.read_text() if self.log_path.exists() else ""
        likely = (line for line in text.splitlines() if event in line)
        whole = (line for line in likely if line[:1] + line[-1:] == "{}")
        return [line for line in map(json.loads, whole) if line["event"] == event]

    def address(self, port):
        return f"127.0.0.1:{self.ports[port]}"
