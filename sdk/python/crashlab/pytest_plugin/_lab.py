"""The lab that the tests use: the one at CRASHLAB_URL, or one started for them."""

import os
import re
import shutil
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from crashlab._client import Client
from crashlab._models import Scenario
from crashlab.pytest_plugin._cases import ChosenScenario, SetupError

_START_S = 300  # A first run on anvil downloads it.
_STOP_S = 30
_WELCOME = re.compile(r"Crashlab is at (\S+)\n.*CRASHLAB_API_KEY=(\S+)\n", re.DOTALL)
# Any other setting may be meant for a real deployment, such as its database.
_INHERITED = re.compile(r"(CRASHLAB|REVERS)_(CHAIN|MARKET|FORK_URL|FORK_BLOCK|ANVIL|CACHE_DIR)")


def _command(otherwise: str) -> str:
    beside_python = sysconfig.get_path("scripts")
    if found := shutil.which("crashlab", path=beside_python) or shutil.which("crashlab"):
        return found
    raise SetupError(f"Install the crashlab command, or {otherwise}.")


def _environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if _INHERITED.fullmatch(name.upper()) or not re.match("CRASHLAB_|REVERS_", name.upper())
    }


def _connect(server: subprocess.Popen[bytes], log: Path) -> Client:
    deadline = time.monotonic() + _START_S
    while server.poll() is None and time.monotonic() < deadline:
        if welcome := _WELCOME.search(log.read_text(errors="replace")):
            return Client(api_key=welcome[2], base_url=welcome[1])
        time.sleep(0.05)
    raise SetupError(f"`crashlab serve` did not start.\n{log.read_text(errors='replace')}")


@contextmanager
def _own_lab() -> Iterator[Client]:
    command = [_command(otherwise="set CRASHLAB_URL and CRASHLAB_API_KEY"), "serve"]
    command += ["--port=0", "--grpc-port=0", "--metrics-port=0"]
    with TemporaryDirectory(prefix="crashlab-", ignore_cleanup_errors=True) as folder:
        command += [f"--data-dir={folder}", "--rate-limits=off", "--log-level=warning"]
        log = Path(folder, "serve.log")
        with log.open("wb") as output:
            server = subprocess.Popen(
                command, env=_environment(), stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            with _connect(server, log) as client:
                yield client
        finally:
            server.terminate()
            try:
                server.wait(_STOP_S)
            except subprocess.TimeoutExpired:
                server.kill()


@contextmanager
def open_lab() -> Iterator[Client]:
    with Client() if os.getenv("CRASHLAB_URL", "").strip() else _own_lab() as client:
        yield client


@cache
def read_scenario(file: Path) -> ChosenScenario:
    """Only the command knows a file's tasks and twin, since a file can extend a built-in base."""
    command = [_command(otherwise="name built-in scenarios"), "scenario", "check", "--json"]
    checked = subprocess.run([*command, file], env=_environment(), capture_output=True)
    if checked.returncode:
        raise SetupError(checked.stderr.decode(errors="replace"))
    return ChosenScenario(Scenario.model_validate_json(checked.stdout), file.read_text("utf-8-sig"))
