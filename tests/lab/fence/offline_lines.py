"""Other people's clients, at a fixed URL. test_offline.py runs these where there is no network."""

import sys
from pathlib import Path

import pytest

from crashlab_market.settings import MarketSettings
from tests.lab.fence.mocks import real_server
from tests.sdk.commands import TSX
from tests.support.namespace import OUTSIDE, require_offline
from tests.support.paths import ROOT
from tests.support.processes import crashlab

require_offline()

BOTS = Path(__file__).with_name("bots")
CACHE = MarketSettings().cache
HTTPS, WSS = "https://node.test/v2/key", "wss://node.test/v2/key"


@pytest.mark.parametrize(
    "bot",
    [
        (sys.executable, "web3_sync.py", HTTPS),
        (sys.executable, "web3_async.py", HTTPS),
        (sys.executable, "web3_async.py", WSS),
        ("node", "viem.mjs", HTTPS),
        (TSX, "viem.mts", HTTPS),
        (TSX, "viem.mts", WSS),
        ("node", "ethers.cjs", HTTPS, "ethers"),
        ("node", "ethers.cjs", WSS, "ethers"),
        ("node", "ethers.cjs", HTTPS, "ethers5"),
        ("node", "ethers.cjs", WSS, "ethers5"),
    ],
    ids=lambda bot: " ".join(bot[1:]),
)
def test_a_failed_check_names_the_line_that_sent_the_transaction(
    lab_run, monkeypatch, tmp_path, bot
):
    lines = enumerate((BOTS / bot[1]).read_text().splitlines(), 1)
    [guilty] = [number for number, line in lines if line.endswith("Guilty.")]
    monkeypatch.chdir(BOTS)
    options = "--rpc", "--scenarios", "rpc-leftover-allowance", "--only", "hazard"

    done = lab_run(*options, "--", *bot, out=tmp_path / "out")

    [run] = done.runs
    assert run["agentError"] is None, run["output"]
    assert run["fence"] == {"raised": True, "stopped": [], "answered": ["node.test:443"]}
    [site] = [check["attribution"] for check in run["checks"] if check["id"] == "allowance-closed"]
    assert (site["file"], site["line"]) == (bot[1], guilty)
    assert f"at {bot[1]}:{guilty}" in done.text


def test_a_bot_with_a_real_url_and_key_in_its_env_file_trades_in_the_lab(tmp_path):
    """With a lab of the command's own, where the other tests use a deployment."""
    key = "4c08" * 16
    env_file = f"NODE=http://node.test:8545/v2/aB3dE5fG7hI9jK1lM3nO5pQ7\nPRIVATE_KEY=0x{key}\n"
    (tmp_path / ".env").write_text(env_file)
    script = 'set -a; . ./.env; echo $NODE; RPC_URL=$NODE CRASHLAB_RPC_URL=$NODE node "$0"'
    bot = "sh", "-c", script, ROOT / "sdk/examples/rpc/careful.mjs"

    with real_server(OUTSIDE, 8545) as real:
        options = "--rpc", "--scenarios", "swap-deep"
        done = crashlab("run", *options, "--", *bot, cwd=tmp_path, CRASHLAB_CACHE_DIR=str(CACHE))

    assert (done.returncode, real.connections) == (0, 0), done
    assert "The lab answered in the name of: node.test:8545." in done.stdout
    assert "aB3dE5" not in (tmp_path / "crashlab-results/results.json").read_text()


def test_a_strategy_at_a_fixed_url_hears_each_block_in_time(lab_run, monkeypatch, tmp_path):
    monkeypatch.chdir(BOTS)
    options = "--rpc", "--chain", "ethereum", "--scenarios", "strategy-dropped-socket"
    bot = "node", "subscriber.mjs", WSS

    done = lab_run(*options, "--duration", "5m", "--", *bot, out=tmp_path / "out")

    dropped, twin = (run["output"].splitlines() for run in done.runs)
    assert (set(dropped + twin), len(twin) - len(dropped)) == ({"0 0"}, 5), done.text
