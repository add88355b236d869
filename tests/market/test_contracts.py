"""The Foundry project."""

import subprocess
import sys

from tests.support.paths import ROOT

FORGE = ROOT / "services/market/contracts/forge.py"


def forge(command):
    done = subprocess.run([sys.executable, FORGE, command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_contracts_pass_their_own_tests():
    assert " 0 failed, 0 skipped" in forge("test").splitlines()[-1]


def test_the_shipped_artifacts_are_what_the_sources_compile_to():
    forge("check")
