"""What the fence and the throwaway copy add to a signing bot's run."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from eth_account import Account

from bench.measuring import AtMost, Figure, Line, Pair, alternate, seconds
from crashlab import Client
from crashlab_lab.connection import connect
from crashlab_lab.masking import Mask
from crashlab_lab.play.launcher import FenceOptions, Launcher
from crashlab_lab.play.watchdog import Watchdog
from crashlab_market.settings import MarketSettings

ALLOWANCE_S = 0.15
ROUNDS = 9
OWN_FILES, PACKAGES, FILES_A_PACKAGE = 200, 1_000, 50

_BOT = """
require("package-0/0.js");
const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "eth_blockNumber", params: [] });
fetch(process.env.RPC_URL, { method: "POST", body }).then((reply) => process.exit(+!reply.ok));
"""
_VIEM_BOT = Path(__file__).parents[2] / "sdk/examples/rpc/careful.mjs"


def _write_project(folder: Path) -> None:
    counts = {f"node_modules/package-{number}": FILES_A_PACKAGE for number in range(PACKAGES)}
    for name, count in (counts | {"src": OWN_FILES}).items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            (folder / name / f"{number}.js").write_text("// A line of code.\n" * 100)
    (folder / "bot.cjs").write_text(_BOT)


def _run_s(client: Client, command: list[str], launcher: Launcher | None) -> float:
    account = Account.create()
    run = client.create_run("swap-deep", wallet=account.address)
    variables = {
        "RPC_URL": run.rpc_url or "",
        "PRIVATE_KEY": account.key.to_0x_hex(),
        "CRASHLAB_TASK": run.context.model_dump_json(),
    }

    def start() -> None:
        if launcher is None:
            subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
        elif (ending := launcher.launch(client, run, Watchdog(None), variables)).error:
            raise RuntimeError(f"The bot failed:\n{ending.output}")

    return seconds(start)


def _beside_bare(client: Client, command: list[str]) -> Pair:
    mask = Mask.of(os.environ.items(), command)
    launcher = Launcher(command, FenceOptions(), mask, os.environ, signs=True)
    run_s = partial(_run_s, client, command)
    return alternate(partial(run_s, launcher), partial(run_s, None), rounds=ROUNDS)


def measure(folder: Path) -> Iterator[Line | Figure]:
    _write_project(folder)
    with connect(None, MarketSettings(market="anvil"), listen=True) as client:
        with chdir(folder):
            fenced_s, bare_s = _beside_bare(client, ["node", "bot.cjs"])
        yield Line(
            "A bot behind the fence and in its copy, beside a `node_modules` of 50,000 files",
            f"the bot started bare, plus {ALLOWANCE_S} s",
            Pair(fenced_s, bare_s + ALLOWANCE_S),
            "s",
            AtMost(1),
        )
        with chdir(_VIEM_BOT.parent):
            fenced_s, bare_s = _beside_bare(client, ["node", _VIEM_BOT.name])
        yield Figure(
            "Added to a whole trade with viem, the preload included", fenced_s - bare_s, "s"
        )
