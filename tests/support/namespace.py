"""Running a command where there is no network but a loopback of its own.

A library with a real host's name written in runs only in there, so that a fault in the fence still
reaches nobody. The command cannot reach the tests' servers either, so it must start its own: use
`crashlab run` without `--url`.
"""

import os
import subprocess
from functools import cache

import pytest

from tests.support.processes import CRASHLAB, clean_env
from tests.support.programs import require

_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


@cache
def _prefix():
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    raises_loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', require("ip")]
    prefix = [require("unshare"), "--net", *as_root, *raises_loopback]
    if (trial := subprocess.run([*prefix, "true"], capture_output=True, text=True)).returncode:
        (pytest.fail if os.getenv("CI") == "true" else pytest.skip)(
            f"No network namespace can be made here: {trial.stderr}"
        )
    return prefix


def offline(*command, cwd=None, timeout=240, **variables):
    """Run a command to its end."""
    inherited = {name: value for name, value in clean_env().items() if name.lower() not in _PROXIES}
    return subprocess.run(
        [*_prefix(), *map(str, command)],
        cwd=cwd,
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def crashlab_offline(*args, **options):
    """Anvil and the contracts must have been fetched before, as by any test on that market."""
    return offline(*CRASHLAB, *args, **options)
