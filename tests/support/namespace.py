"""Running a command where there is no network but a loopback of its own.

A bot that names an outside host runs only in there, so that a fault in the fence still reaches
nobody. The command cannot reach the tests' servers either, so it must start its own: use
`crashlab run` without `--url`, or put whole tests in there with `pass_offline`.
"""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from tests.support.paths import ROOT
from tests.support.processes import CRASHLAB, clean_env
from tests.support.programs import require

OUTSIDE = "192.0.2.10"
"""In there, a mock can listen at this address, and the names in `namespace.hosts` lead to it."""

_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_SET_UP = f"""
    "$0" link set lo up && "$0" address add {OUTSIDE} dev lo && mount --bind "$1" /etc/hosts &&
    shift && exec "$@"
"""
_AS_AN_ORDINARY_USER = ("unshare", "--map-user=1000", "--map-group=1000")


@cache
def _prefix():
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    set_up = ["sh", "-c", _SET_UP, require("ip"), Path(__file__).with_suffix(".hosts")]
    prefix = [require("unshare"), "--net", "--mount", *as_root, *set_up]
    if (trial := subprocess.run([*prefix, "true"], capture_output=True, text=True)).returncode:
        (pytest.fail if os.getenv("CI") == "true" else pytest.skip)(
            f"No network namespace can be made here: {trial.stderr}"
        )
    return prefix


def offline(*command, cwd=None, timeout=240, as_root=True, **variables):
    """Run a command to its end, as root or with no privilege at all."""
    inherited = {name: value for name, value in clean_env().items() if name.lower() not in _PROXIES}
    return subprocess.run(
        [*_prefix(), *(() if as_root else _AS_AN_ORDINARY_USER), *map(str, command)],
        cwd=cwd,
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def crashlab_offline(*args, **options):
    """Anvil and the contracts must have been fetched before, as by any test on that market."""
    return offline(*CRASHLAB, *args, **options)


def pass_offline(*arguments, **options):
    """Run pytest in there, in a folder whose path is short enough for a Unix socket."""
    with TemporaryDirectory() as folder:
        quietly = "-q", "-p", "no:cacheprovider", f"--basetemp={folder}/in"
        done = offline(sys.executable, "-m", "pytest", *quietly, *arguments, cwd=ROOT, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def require_offline():
    up = [name for name, interface in psutil.net_if_stats().items() if interface.isup]
    addresses = [each.address for each in psutil.net_if_addrs().get("lo", ())]
    assert up == ["lo"] and OUTSIDE in addresses, "This test runs only through `pass_offline`."
