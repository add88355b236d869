"""`crashlab run --rpc` with the careful web3.py example, beside the same bot on plain anvil."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from web3 import HTTPProvider, Web3
from web3.types import RPCEndpoint

from bench.load import cpu_seconds
from bench.measuring import AtLeast, AtMost, Figure, Line, Pair, seconds
from bench.web3_trader import staged_chain
from crashlab_lab.connection import connect
from crashlab_market.settings import MarketSettings
from tests.support.processes import CRASHLAB, clean_env

SCENARIO = "swap-deep"
RUNS = 12
_BOT = Path(__file__).parents[2] / "sdk/examples/rpc/careful.py"
_COMMAND = [sys.executable, _BOT.name]


def _in_the_lab(folder: Path, *options: str) -> None:
    suite = f"run --rpc --scenarios {SCENARIO} --repeat {RUNS} --min-pass-rate 1".split()
    command = [*CRASHLAB, *suite, *options, "--", *_COMMAND]
    subprocess.run(command, cwd=folder, env=clean_env(), capture_output=True, check=True)


def _on_anvil(folder: Path, chain: dict[str, Any], task: str, runs: int) -> None:
    web3 = Web3(HTTPProvider(chain["rpcUrl"]))
    env = clean_env(
        CRASHLAB_RPC_URL=chain["rpcUrl"],
        CRASHLAB_PRIVATE_KEY=chain["privateKey"],
        CRASHLAB_TASK=task,
    )
    for _ in range(runs):
        snapshot = web3.manager.request_blocking(RPCEndpoint("evm_snapshot"), [])
        nonce = web3.eth.get_transaction_count(chain["wallet"])
        subprocess.run(_COMMAND, cwd=folder, env=env, capture_output=True, check=True)
        if web3.eth.get_transaction_count(chain["wallet"]) != nonce + 2:
            raise RuntimeError("On plain anvil, the bot did not approve and swap.")
        web3.manager.request_blocking(RPCEndpoint("evm_revert"), [snapshot])


def _wall_and_cpu_s(work: Callable[[], None]) -> tuple[float, float]:
    before_s = cpu_seconds(os.getpid())
    return seconds(work), cpu_seconds(os.getpid()) - before_s


def measure(folder: Path) -> Iterator[Line | Figure]:
    shutil.copy(_BOT, folder)
    with connect(None, MarketSettings(market="anvil")) as client:
        task = client.create_run(SCENARIO, layer="rpc").context.model_dump_json()
    with staged_chain(SCENARIO) as chain:
        _on_anvil(folder, chain, task, 1)  # It compiles the bot's imports.
        bare_s, bare_cpu_s = _wall_and_cpu_s(partial(_on_anvil, folder, chain, task, RUNS))
    one_job_s, cpu_s = _wall_and_cpu_s(partial(_in_the_lab, folder, "--jobs", "1"))
    yield Line(
        f"{RUNS} runs of a signing bot, fence included, with one job",
        "the same bot, as often, on plain anvil",
        Pair(one_job_s, bare_s),
        "s",
        AtMost(1.25),
    )
    yield Figure("Those runs of a signing bot, in CPU time", cpu_s / bare_cpu_s, "times anvil's")
    yield Line(
        "The same with the default `--jobs`",
        "one job",
        Pair(RUNS / seconds(partial(_in_the_lab, folder)), RUNS / one_job_s),
        "runs/s",
        AtLeast(1.6),
    )
