"""`crashlab run --suite stock` from start to exit, beside a process that only imports."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.measuring import AtMost, Line, alternate, seconds
from tests.support.processes import CRASHLAB, clean_env

ROUNDS = 5

_LIST_MODULES = """
import sys, sysconfig
from crashlab_cli.main import app

app(standalone_mode=False)
installed = sysconfig.get_path("purelib"), sysconfig.get_path("platlib")
specs = (getattr(module, "__spec__", None) for module in list(sys.modules.values()))
names = (spec.name for spec in specs if spec and str(spec.origin).startswith(installed))
print(*(name for name in names if not name.startswith("crashlab")))
"""
_IMPORT_MODULES = """
import importlib, sys

for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def _output(command: list[str]) -> str:
    return subprocess.run(
        command, env=clean_env(), capture_output=True, text=True, check=True
    ).stdout


def measure(folder: Path) -> Iterator[Line]:
    arguments = ["run", "--suite", "stock", "--out", str(folder)]
    loaded = _output([sys.executable, "-c", _LIST_MODULES, *arguments]).splitlines()[-1].split()
    lab = partial(_output, [*CRASHLAB, *arguments])
    imports = partial(_output, [sys.executable, "-c", _IMPORT_MODULES, *loaded])
    yield Line(
        "`crashlab run --suite stock`, the whole process",
        "importing the third-party modules that it loads",
        alternate(partial(seconds, lab), partial(seconds, imports), rounds=ROUNDS),
        "s",
        AtMost(2),
    )
