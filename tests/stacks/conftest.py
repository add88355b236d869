import json

import pytest

from tests.stacks.environments import installed
from tests.support.namespace import crashlab_offline
from tests.support.processes import crashlab


@pytest.fixture(scope="session")
def toolchain():
    """The lab in the namespace cannot fetch anvil or Uniswap's bytecode."""
    assert (done := crashlab("setup")).returncode == 0, done.stderr


@pytest.fixture
def play(toolchain, tmp_path):
    """Runs a bot where there is no network, and gives its runs."""

    def run(folder, command, chain, scenarios, *options):
        asked = "--rpc", "--chain", chain, "--scenarios", ",".join(scenarios), *options
        done = crashlab_offline(
            "run", *asked, "--out", tmp_path, "--", *command.split(), cwd=installed(folder)
        )
        assert done.returncode in (0, 1), done.stdout + done.stderr
        print(done.stdout)
        runs = json.loads((tmp_path / "results.json").read_text())["runs"]
        assert {run["scenarioId"] for run in runs} == {*scenarios}
        return runs

    return run
