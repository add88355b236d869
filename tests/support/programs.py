"""System programs that some tests need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT

_OFF_PATH = [
    Path(sys.executable).parent,
    ROOT / ".tools/conda/bin",
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1],
]


def find(name):
    return shutil.which(name, path=os.pathsep.join([*map(str, _OFF_PATH), os.environ["PATH"]]))


def require(name):
    """The program's path. Without it the test is skipped, except in CI, which installs them all."""
    path = find(name)
    if path is None:
        (pytest.fail if os.getenv("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return path
