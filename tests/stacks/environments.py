"""Each folder in `bots/`, with the libraries that its lock file pins, apart from the project's."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.support.paths import ROOT
from tests.support.programs import require

BOTS = Path(__file__).with_name("bots")
_INSTALLED = ROOT / ".tools/stacks"


def _run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def _install(folder):
    """No install script is run, and no library is imported, since this has the network."""
    if (folder / "package.json").exists():
        _run(folder, require("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund")
        return
    uv = shutil.which("uv") or ROOT / ".tools/bin/uv"
    _run(folder, uv, "venv", "--clear", "--no-project", "--python", sys.executable, ".venv")
    # Behind the fence, Python cannot keep what it compiles.
    _run(folder, uv, "pip", "sync", "--python", ".venv", "--compile-bytecode", "requirements.txt")


@cache
def installed(name):
    """The bots' folder, ready to run in. It is installed again only when its lock file changes."""
    source, folder = BOTS / name, _INSTALLED / name
    [lock] = (*source.glob("package-lock.json"), *source.glob("requirements.txt"))
    digest, stamp = hashlib.sha256(lock.read_bytes()).hexdigest(), folder / ".installed"
    folder.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        shutil.copytree(source, folder, dirs_exist_ok=True)
        if not stamp.exists() or stamp.read_text() != digest:
            _install(folder)
            stamp.write_text(digest)
    return folder
