import json
import sys
import textwrap

import pytest

from tests.support.paths import ROOT


@pytest.fixture
def play(lab_run, tmp_path):
    """Runs a script as a strategy. The result is its entry in results.json, with its `events`."""
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")

    def run(name, source, *options, scenario="strategy-calm", duration="10m", program=None):
        (tmp_path / name).write_text(textwrap.dedent(source))
        program = program or {"py": sys.executable, "sh": "sh"}.get(name.split(".")[-1], "node")
        chosen = "--rpc", "--chain", "base", "--scenarios", scenario, "--duration", duration
        done = lab_run(*chosen, "--only", "hazard", "--timeout", 120, *options, "--", program, name)
        assert done.status in (0, 1), done.text
        [entry] = done.runs
        report = json.loads((done.folder / entry["report"]).read_text())
        return entry | {"events": report["events"], "terminal": done.text}

    return run
