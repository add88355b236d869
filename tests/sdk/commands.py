"""Running other programs against a lab."""

import subprocess

from tests.support.paths import ROOT
from tests.support.processes import clean_env

TSX = ROOT / "node_modules/.bin/tsx"


def succeed(*command, lab=None, cwd=ROOT, stdin=None, **variables):
    """Run a command to a good end, pointed at the lab, and give its output."""
    if lab:
        variables |= {"CRASHLAB_URL": lab.url, "CRASHLAB_API_KEY": lab.key}
    env = clean_env(**variables)
    done = subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
