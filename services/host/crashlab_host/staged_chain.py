"""`crashlab chain`: a staged anvil, kept until the user stops it."""

import asyncio
import json
import secrets
import signal
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from eth_keys.datatypes import PrivateKey

from crashlab_evm.abi import as_bytes
from crashlab_evm.profiles import Profile
from crashlab_kit.amounts import format_units
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.text import printable
from crashlab_market.backends.anvil.node import AnvilNode
from crashlab_market.backends.anvil.replica import Replica
from crashlab_market.backends.anvil.standalone import WALLET_KEY, staged_anvil
from crashlab_market.backends.anvil.toolchain import install
from crashlab_market.settings import ChainSettings
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage
from crashlab_market.world.building import staging_of
from crashlab_market.world.files import read_scenario
from crashlab_protos.v1.market_pb2 import WorldChoice


def _contracts(chain: Profile) -> dict[str, str | None]:
    at = chain.contracts
    places = {
        "registry": at.stock_factory,
        "accessRegistry": at.access_registry,
        "factory": at.v3_factory,
        "router": at.swap_router02,
        "quoter": at.quoter_v2,
        "multicall": at.multicall3,
    }
    return {key: next(iter(addresses), None) for key, addresses in places.items()}


def _as_json(url: str, stage: Stage, key: str) -> dict[str, Any]:
    return {
        "rpcUrl": url,
        "chainId": stage.chain.id,
        "timestamp": stage.time_s,
        "wallet": stage.wallet,
        "privateKey": key,
        "issuer": addresses.ISSUER,
        **_contracts(stage.chain),
        "contracts": {name: at for at, name in reversed(stage.chain.contracts.named())},
        "tokens": [
            {
                "symbol": token.symbol,
                "address": token.address,
                "decimals": token.decimals,
                "kind": token.kind,
                "feed": token.feed and token.feed.address,
                "balance": str(dict(stage.holdings).get(token.address, 0)),
            }
            for token in stage.erc20s
        ],
        "pools": [
            {key: getattr(pool, key) for key in ("address", "token0", "token1", "fee", "exchange")}
            for pool in stage.pools
        ],
    }


def _show(url: str, stage: Stage, key: str) -> None:
    def name(address: str) -> str:
        token = stage.token(address)
        return f"fake {token.symbol}" if token.imitates else token.symbol

    held = (f"{format_units(n, stage.token(t).decimals)} {name(t)}" for t, n in stage.holdings)
    rows = [
        ("RPC URL", url),
        ("Chain id", str(stage.chain.id)),
        ("Market time", datetime.fromtimestamp(stage.time_s, UTC).isoformat()),
        ("Wallet", stage.wallet),
        ("  its throwaway key" if stage.chain.is_real else "  its public test key", key),
        ("  holds", ", ".join([*held, "ether for gas"])),
        ("Issuer (unlocked)", addresses.ISSUER),
        *((contract, address) for address, contract in stage.chain.contracts.named()),
    ]
    for token in stage.erc20s:
        rows.append((name(token.address), token.address))
        if token.feed:
            rows.append(("  its feed", token.feed.address))
    rows += [
        (f"Pool {name(p.token0)}/{name(p.token1)} {p.fee} {p.exchange}", p.address)
        for p in stage.pools
    ]
    width = max(len(label) for label, _ in rows)
    for label, value in rows:
        print(printable(f"{label:{width}}  {value}"))
    print("\nReady. Stop it with Ctrl-C.", flush=True)


async def keep_running(
    choice: WorldChoice, port: int, settings: ChainSettings, *, as_json: bool
) -> None:
    if choice.scenario.lower().endswith(".toml"):
        choice.scenario_toml, _ = read_scenario(Path(choice.scenario))
    chain, chain_toml = settings.chosen_chain
    # What a well-known key signs under a real chain's id is valid on that chain.
    key = PrivateKey(secrets.token_bytes(32) if chain.is_real else as_bytes(WALLET_KEY))
    wallet = key.public_key.to_checksum_address()
    choice.MergeFrom(WorldChoice(chain=chain.name, chain_toml=chain_toml, wallet=wallet))
    staging = staging_of(choice)
    if staging.fork:
        raise invalid(
            f"{staging.scenario_id} is the real chain's own market, with nothing to stage."
        )
    stage, tools = staging.for_wallet(wallet).stage, install(settings)
    async with AnvilNode.running("replica", tools.anvil, chain.id) as node:
        overlay = await Replica(node, tools.init_code).overlay_of(stage)

    async with staged_anvil(tools.anvil, stage, overlay, port) as anvil:
        running = asyncio.create_task(anvil.ended())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        if as_json:
            print(json.dumps(_as_json(anvil.url, stage, key.to_hex())), flush=True)
        else:
            _show(anvil.url, stage, key.to_hex())
        await asyncio.wait([running])
        if not running.cancelled():
            raise ServiceError(Code.UNAVAILABLE, "Anvil ended unexpectedly.")
