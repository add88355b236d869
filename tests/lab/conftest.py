import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from crashlab_cli.main import app
from tests.support.processes import clean_env


@dataclass
class Finished:
    status: int
    text: str
    folder: Path

    @property
    def results(self):
        return json.loads((self.folder / "results.json").read_text())

    @property
    def runs(self):
        return self.results["runs"]


@pytest.fixture
def lab_run(one_process_lab, tmp_path, monkeypatch):
    """`crashlab run --url` against the shared server, which spares each test a start-up."""
    for name in os.environ.keys() - clean_env().keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("CRASHLAB_API_KEY", one_process_lab.key)
    monkeypatch.chdir(tmp_path)

    def run(*args, out="out", suite="swap"):
        """`suite` is for a command whose test chooses no scenarios, since the default is long."""
        options = ["--url", one_process_lab.url, "--out", str(out)]
        if suite and "--" in args and {"--suite", "--scenarios"}.isdisjoint(args):
            options += ["--suite", suite]
        done = CliRunner().invoke(app, ["run", *options, *map(str, args)], catch_exceptions=False)
        return Finished(done.exit_code, done.output, tmp_path / out)

    return run
