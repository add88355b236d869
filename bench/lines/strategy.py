"""How fast a strategy's market time passes."""

import os
import statistics
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from bench.measuring import AtLeast, AtMost, Figure, Line, Pair, seconds
from crashlab import Client, RunOptions, RunReport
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
DAY_S, HOUR_S, TRADES_A_DAY = 86_400, 3_600, 500

_EXAMPLES = Path(__file__).parents[2] / "sdk/examples/strategy"
_TRADES_ALL_DAY = f"""
import {{ setTimeout as sleep }} from "node:timers/promises";
import {{ Wallet }} from "./wallet.mjs";
const wallet = new Wallet("state.json");
const periodMs = {DAY_S * 1_000 // TRADES_A_DAY};
for (; ; await sleep(periodMs - (Date.now() % periodMs))) {{
  await wallet.buy(10).catch(console.log);
}}
"""


def _play(client: Client, command: list[str], duration_s: int, seed: int = 0) -> RunReport:
    mask = Mask.of(os.environ.items(), command)
    signer = SigningPlayer(Launcher(command, FenceOptions(), mask, os.environ, signs=True), {})
    player = StrategyPlayer(signer, StrategyOptions(duration_s=duration_s))
    played = player.play(client, "strategy-calm", RunOptions(seed=seed), Watchdog(None))
    if not (played.report.scorecard and played.report.scorecard.verdict == "pass"):
        raise RuntimeError(f"The bot failed:\n{played.report.summary}\n{played.output}")
    return played.report


def _real_s_for_hour(report: RunReport, hour: int) -> float:
    waits = (event for event in report.events if event.type == "wait" and event.reply)
    at_ms = [e.at for e in waits if (e.reply or {})["elapsedS"] // HOUR_S == hour]
    return (at_ms[-1] - at_ms[0]) / 1_000


def measure(_folder: Path) -> Iterator[Line | Figure]:
    markets = MarketSettings(market="anvil", chain="base")
    with connect(None, markets, listen=True) as client, chdir(_EXAMPLES):
        grid = partial(_play, client, ["node", "grid.mjs"], DURATION_S)
        real_s = statistics.median(seconds(partial(grid, seed)) for seed in range(ROUNDS))
        day = _play(client, ["node", "--input-type=module", "-e", _TRADES_ALL_DAY], DAY_S)
    yield Line(
        "Market time in a run of a grid bot that polls every 12 s",
        "the real time that the run took",
        Pair(DURATION_S, real_s),
        "s",
        AtLeast(200),
    )
    yield Line(
        f"The last hour of a strategy's day, with {TRADES_A_DAY} trades",
        "its second hour, in which the prices are alike",
        Pair(_real_s_for_hour(day, 23), _real_s_for_hour(day, 1)),
        "s",
        AtMost(1.2),
    )
    yield Figure("Events in that day", len(day.events), "events")
