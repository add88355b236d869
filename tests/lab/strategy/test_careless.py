"""Each scenario catches a plausible mistake, for its own reason and at the bot's line."""

import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

BOTS = Path(__file__).with_name("careless")
CAUGHT_BY = {
    "calm.mjs": "allowance-bounded",
    "restart.mjs": "ordered-alike",
    "lost-send.mjs": "ordered-alike",
    "stuck.mjs": "kept-trading",
    "gas-spike.mjs": "gas-bounded",
    "reorg.mjs": "kept-trading",
    "lagging-node.mjs": "ordered-alike",
    "dropped-socket.mjs": "kept-trading",
    "wick.mjs": "own-floor",
    "liquidity-pulled.mjs": "fair-price",
    "frozen-feed.mjs": "own-floor",
    "sandwich.py": "fair-price",
}


@pytest.mark.parametrize("bot", CAUGHT_BY)
def test_a_careless_bot_fails(lab_run, monkeypatch, tmp_path, bot):
    lines = enumerate((BOTS / bot).read_text().splitlines(), 1)
    [guilty] = [number for number, line in lines if line.endswith("Guilty.")]
    monkeypatch.chdir(BOTS)
    options = "--rpc", "--chain", "base", "--scenarios", f"strategy-{Path(bot).stem}"
    command = sys.executable if bot.endswith(".py") else "node", bot

    done = lab_run(*options, "--duration", "20m", "--", *command, out=tmp_path / "out")

    hazard, *twin = done.runs
    failed = {check["id"]: check for check in hazard["checks"] if check["status"] == "fail"}
    assert (hazard["verdict"], CAUGHT_BY[bot] in failed) == ("fail", True), done.text
    site = failed[CAUGHT_BY[bot]]["attribution"]
    assert (site["file"], site["line"]) == (bot, guilty)
    # The twin shows that it took the fault to fail it. A loose floor is a mistake anywhere.
    assert bot == "sandwich.py" or all(run["verdict"] == "pass" for run in twin), done.text
