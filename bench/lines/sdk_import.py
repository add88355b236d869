"""What an agent on the Python SDK pays to import it, in every run."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.measuring import AtMost, Line, alternate
from tests.support.processes import clean_env

ROUNDS = 11
_TIMED = "import time; s = time.process_time(); {}; print(1_000 * (time.process_time() - s))"


def _cpu_ms(statement: str) -> float:
    command = [sys.executable, "-c", _TIMED.format(statement)]
    return float(subprocess.check_output(command, env=clean_env()))


def measure(folder: Path) -> Iterator[Line]:
    ours, theirs = "from crashlab import Client, run_agent", "import httpx"
    yield Line(
        f"`{ours}`",
        f"`{theirs}`",
        alternate(partial(_cpu_ms, ours), partial(_cpu_ms, theirs), rounds=ROUNDS),
        "ms of CPU",
        AtMost(1.5),
    )
