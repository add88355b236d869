"""How fast a strategy's market time passes."""

import os
import statistics
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from bench.measuring import AtLeast, Figure, Line, Pair, seconds
from crashlab import Client, RunOptions
from crashlab_lab.connection import connect
from crashlab_lab.masking import Mask
from crashlab_lab.play.launcher import FenceOptions, Launcher
from crashlab_lab.play.signing import SigningPlayer
from crashlab_lab.play.strategy.options import StrategyOptions
from crashlab_lab.play.strategy.player import StrategyPlayer
from crashlab_lab.play.watchdog import Watchdog
from crashlab_market.settings import MarketSettings

DURATION_S = 7_200
ROUNDS = 3

_EXAMPLES = Path(__file__).parents[2] / "sdk/examples/strategy"


def _run_s(client: Client, script: str, seed: int) -> float:
    command = ["node", script]
    mask = Mask.of(os.environ.items(), command)
    signer = SigningPlayer(Launcher(command, FenceOptions(), mask, os.environ, signs=True), {})
    player = StrategyPlayer(signer, StrategyOptions(duration_s=DURATION_S))

    def play() -> None:
        played = player.play(client, "strategy-calm", RunOptions(seed=seed), Watchdog(None))
        if not (played.report.scorecard and played.report.scorecard.verdict == "pass"):
            raise RuntimeError(f"The bot failed:\n{played.output}")

    return seconds(play)


def measure(_folder: Path) -> Iterator[Line | Figure]:
    markets = MarketSettings(market="anvil", chain="base")
    with connect(None, markets, listen=True) as client, chdir(_EXAMPLES):
        real_s = statistics.median(_run_s(client, "grid.mjs", seed) for seed in range(ROUNDS))
    yield Line(
        "Market time in a run of a grid bot that polls every 12 s",
        "the real time that the run took",
        Pair(DURATION_S, real_s),
        "s",
        AtLeast(200),
    )
