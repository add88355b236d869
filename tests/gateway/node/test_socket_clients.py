"""Other people's clients, each over its own WebSocket transport."""

import sys
from pathlib import Path

import pytest

from tests.support.processes import crashlab

pytestmark = pytest.mark.slow

BOTS = Path(__file__).parent / "bots"


@pytest.mark.parametrize("bot", ["viem.mjs", "ethers.mjs", "web3py.py"])
def test_a_bot_trades_and_waits_on_a_socket_and_its_runs_replay(lab_run, bot):
    program = "node" if bot.endswith(".mjs") else sys.executable
    done = lab_run("--rpc", "--scenarios", "rpc-slow-receipt", "--", program, BOTS / bot)
    assert done.status == 0, done.text
    assert [run["score"] for run in done.runs] == [100, 100]
    replayed = crashlab("replay", done.folder / "results.json")
    assert "2 of 2 runs came out the same" in replayed.stdout, replayed
