"""The market that saved runs are replayed on."""

from collections.abc import Sequence

from crashlab_lab.connection import chosen_market
from crashlab_lab.errors import WrongCall
from crashlab_lab.replay.script import Script
from crashlab_market.settings import MarketSettings
from crashlab_protos.v1.market_pb2 import MARKET_ANVIL


def markets_for(scripts: Sequence[Script], asked: MarketSettings) -> MarketSettings:
    """Settings under which each run finds its market, or the one that --market names."""
    blocks = {script.fork.block_number for script in scripts if script.fork}
    if len(blocks) > 1:
        raise WrongCall("These runs are on forks at different blocks. Replay them one by one.")
    if blocks:
        if not asked.fork_url:
            raise WrongCall(f"This was on a fork at block {min(blocks)}. Give --fork-url.")
        forked = next(script.opening.world for script in scripts if script.fork)
        chain = asked.chain if forked.HasField("chain_toml") else forked.chain
        return asked.model_copy(
            update={"fork_block": asked.fork_block or min(blocks), "chain": chain}
        )
    if chosen_market(asked) and not asked.fork_url:
        for script in scripts:
            script.opening.world.ClearField("market")
        return asked
    on_anvil = any(script.opening.world.market == MARKET_ANVIL for script in scripts)
    market = "anvil" if on_anvil else "fixture"
    return asked.model_copy(update={"market": market, "fork_url": None, "fork_block": None})
