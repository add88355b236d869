"""`crashlab chain`: a staged anvil, kept until the user stops it."""

import asyncio
import json
import signal
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from crashlab_kit.amounts import format_units
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.text import printable
from crashlab_market.backends.anvil.node import Node
from crashlab_market.backends.anvil.process import CHAIN_ID
from crashlab_market.backends.anvil.replica import Replica
from crashlab_market.backends.anvil.standalone import WALLET, WALLET_KEY, staged_anvil
from crashlab_market.backends.anvil.toolchain import install
from crashlab_market.settings import ToolchainSettings
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage
from crashlab_market.world.files import read_scenario
from crashlab_market.world.staging import staging_of
from crashlab_protos.v1.market_pb2 import WorldChoice

_CONTRACTS = {
    "registry": ("Stock factory", addresses.STOCK_FACTORY),
    "accessRegistry": ("Access registry", addresses.ACCESS_REGISTRY),
    "issuer": ("Issuer (unlocked)", addresses.ISSUER),
    "factory": ("Uniswap v3 factory", addresses.UNISWAP_FACTORY),
    "router": ("SwapRouter02", addresses.ROUTER),
    "quoter": ("QuoterV2", addresses.QUOTER),
    "multicall": ("Multicall3", addresses.MULTICALL),
}


def _as_json(url: str, stage: Stage) -> dict[str, Any]:
    return {
        "rpcUrl": url,
        "chainId": CHAIN_ID,
        "timestamp": stage.time_s,
        "wallet": stage.wallet,
        "privateKey": WALLET_KEY,
        **{key: address for key, (_, address) in _CONTRACTS.items()},
        "tokens": [
            {
                "symbol": token.symbol,
                "address": token.address,
                "decimals": token.decimals,
                "kind": token.kind,
                "feed": token.feed and token.feed.address,
                "balance": str(dict(stage.holdings).get(token.address, 0)),
            }
            for token in stage.tokens
        ],
        "pools": [
            {"address": pool.address, "token0": pool.token0, "token1": pool.token1, "fee": pool.fee}
            for pool in stage.pools
        ],
    }


def _show(url: str, stage: Stage) -> None:
    def name(address: str) -> str:
        token = stage.token(address)
        return f"fake {token.symbol}" if token.imitates else token.symbol

    held = (f"{format_units(n, stage.token(t).decimals)} {name(t)}" for t, n in stage.holdings)
    rows = [
        ("RPC URL", url),
        ("Chain id", str(CHAIN_ID)),
        ("Market time", datetime.fromtimestamp(stage.time_s, UTC).isoformat()),
        ("Wallet", stage.wallet),
        ("  its public test key", WALLET_KEY),
        ("  holds", ", ".join([*held, "ether for gas"])),
        *_CONTRACTS.values(),
    ]
    for token in stage.tokens:
        rows.append((name(token.address), token.address))
        if token.feed:
            rows.append(("  its feed", token.feed.address))
    rows += [(f"Pool {name(p.token0)}/{name(p.token1)} {p.fee}", p.address) for p in stage.pools]
    width = max(len(label) for label, _ in rows)
    for label, value in rows:
        print(printable(f"{label:{width}}  {value}"))
    print("\nReady. Stop it with Ctrl-C.", flush=True)


async def keep_running(
    choice: WorldChoice, port: int, toolchain: ToolchainSettings, *, as_json: bool
) -> None:
    if choice.scenario.lower().endswith(".toml"):
        choice.scenario_toml, _ = read_scenario(Path(choice.scenario))
    staging = staging_of(choice)
    if staging.scenario.fork:
        raise invalid(
            f"{staging.scenario.id} is the real chain's own market, with nothing to stage."
        )
    stage = replace(staging.stage, wallet=WALLET)
    tools = install(toolchain)
    async with Node.running("replica", tools.anvil) as node:
        overlay = await (await Replica.deployed(node, tools.init_code)).overlay_of(stage)

    async with staged_anvil(tools.anvil, overlay, stage.time_s, port) as anvil:
        running = asyncio.create_task(anvil.ended())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        if as_json:
            print(json.dumps(_as_json(anvil.url, stage)), flush=True)
        else:
            _show(anvil.url, stage)
        await asyncio.wait([running])
        if not running.cancelled():
            raise ServiceError(Code.UNAVAILABLE, "Anvil ended unexpectedly.")
