"""Runs a second in `crashlab run`, beside the same trade through web3.py.

The command is called in this process, so that neither side pays for its imports. Everything else
counts: starting the lab and its anvil, the runs, scoring, and writing the folder of results.
"""

import json
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

from typer.testing import CliRunner

from bench.measuring import AtLeast, Line, Pair, alternate, seconds
from bench.web3_trader import LeanTrader, Trader, staged_chain
from crashlab_cli.main import app

SCENARIO = "swap-deep"
AMOUNT_IN = 100 * 10**6
TRADES_A_ROUND = 15
RUNS_A_ROUND = 200
ROUNDS = 5


def _lab(market: str, folder: Path, first_seed: int, runs: int) -> None:
    command = (
        f"run --market {market} --scenarios {SCENARIO} --agents careful "
        f"--seed {first_seed} --repeat {runs} --min-pass-rate 1"
    )
    ended = CliRunner().invoke(app, [*command.split(), "--out", str(folder)])
    if ended.exit_code:
        raise RuntimeError(f"Not every run passed:\n{ended.output}")


def _require_same_trade(market: str, folder: Path, trader: Trader) -> None:
    _lab(market, folder, first_seed=0, runs=1)
    [report] = (folder / "reports").iterdir()
    events = json.loads(report.read_bytes())["events"]
    [swap] = (event for event in events if event["type"] == "swap")
    if int(swap["reply"]["amountOut"]) != trader.run(AMOUNT_IN):
        raise RuntimeError("The baseline's trade is not the lab's.")


def _runs_a_second(market: str, folder: Path, first_seeds: Iterator[int]) -> float:
    seed = next(first_seeds)
    return RUNS_A_ROUND / seconds(partial(_lab, market, folder / str(seed), seed, RUNS_A_ROUND))


def _trades_a_second(trader: Trader) -> float:
    return TRADES_A_ROUND / seconds(lambda: [trader.run(AMOUNT_IN) for _ in range(TRADES_A_ROUND)])


def measure(folder: Path) -> Iterator[Line]:
    # No seed comes twice, so every run stages a market that no cache has seen.
    first_seeds = count(1, RUNS_A_ROUND)

    def beside(market: str, trader: Trader) -> Pair:
        _require_same_trade(market, folder / market, trader)
        runs = partial(_runs_a_second, market, folder, first_seeds)
        return alternate(runs, partial(_trades_a_second, trader), rounds=ROUNDS)

    with staged_chain(SCENARIO) as chain:
        yield Line(
            "Lab runs, scored and recorded, with `--market anvil`",
            "the same trade on anvil through web3.py",
            beside("anvil", Trader(chain)),
            "runs/s",
            AtLeast(1.5),
        )
        yield Line(
            "Lab runs, scored and recorded, with `--market fixture`",
            "the least that a user would write on anvil with web3.py",
            beside("fixture", LeanTrader(chain)),
            "runs/s",
            AtLeast(4),
        )
