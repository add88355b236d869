"""The GitHub Actions example in docs/ci.md."""

import re
import shlex
import subprocess

import yaml

from tests.lab.scripts import CAREFUL, command
from tests.support.paths import ROOT
from tests.support.programs import require

PAGE = (ROOT / "docs/ci.md").read_text("utf-8")
WORKFLOW = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]


def test_actionlint_finds_nothing():
    linted = subprocess.run(
        [require("actionlint"), "-"], input=WORKFLOW, capture_output=True, text=True
    )

    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_lab_takes_its_options(lab_run, tmp_path):
    steps = yaml.safe_load(WORKFLOW)["jobs"]["crashlab"]["steps"]
    [line] = (step["run"] for step in steps if step.get("run", "").startswith("crashlab run"))
    options = shlex.split(line.partition(" -- ")[0])[2:]

    narrowed = ["--scenarios", "swap-deep,sandwich", "--repeat", 1]
    done = lab_run(*options, *narrowed, *command(tmp_path, CAREFUL))

    assert done.status == 1
    assert "my-agent passed 2 of 3 runs (66.6%); the minimum is 99%." in done.text
