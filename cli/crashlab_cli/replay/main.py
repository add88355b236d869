"""One `crashlab replay`, from the file to the exit status."""

from collections.abc import Sequence

from crashlab import RunReport
from crashlab_cli.lab.connection import chosen_market
from crashlab_cli.lab.display import say
from crashlab_cli.lab.errors import WrongCall
from crashlab_cli.lab.wording import counted
from crashlab_cli.replay.compare import first_difference
from crashlab_cli.replay.player import open_replayer
from crashlab_cli.replay.script import Script
from crashlab_cli.terminal import Exit
from crashlab_market.settings import MarketSettings
from crashlab_protos.v1.market_pb2 import MARKET_ANVIL


def _staging(scripts: Sequence[Script], asked: MarketSettings) -> MarketSettings:
    """Settings under which each run finds its market, or the one that --market names."""
    blocks = {script.fork.block_number for script in scripts if script.fork}
    if len(blocks) > 1:
        raise WrongCall("These runs are on forks at different blocks. Replay them one by one.")
    if blocks:
        if not asked.fork_url:
            raise WrongCall(f"This was on a fork at block {min(blocks)}. Give --fork-url.")
        return asked.model_copy(update={"fork_block": asked.fork_block or min(blocks)})
    if chosen_market(asked) and not asked.fork_url:
        for script in scripts:
            script.opening.world.ClearField("market")
        return asked
    on_anvil = any(script.opening.world.market == MARKET_ANVIL for script in scripts)
    market = "anvil" if on_anvil else "fixture"
    return asked.model_copy(update={"market": market, "fork_url": None, "fork_block": None})


def _tell(script: Script, replayed: RunReport) -> bool:
    saved = script.report
    if difference := first_difference(saved, replayed):
        say(f"DIFFERENT {script.file}", "bold red")
        say(f"  {difference}")
        if (saved.world or {}).get("scenarioDigest") != (replayed.world or {})["scenarioDigest"]:
            say("  The scenario has changed since the report was saved.")
        return False
    assert saved.scorecard
    fills = sum(bool((event.truth or {}).get("fill")) for event in saved.events)
    say(
        f"Same {script.file}: {counted(len(saved.events), 'event')}, {counted(fills, 'fill')}, "
        f"verdict {saved.verdict}, scorecard {saved.scorecard.verdict}, "
        f"score {saved.scorecard.score}."
    )
    return True


async def replay_all(scripts: Sequence[Script], markets: MarketSettings) -> Exit:
    async with open_replayer(_staging(scripts, markets)) as replayer:
        same = [_tell(script, await replayer.play(script)) for script in scripts]
    if len(same) > 1:
        say(f"{sum(same):,} of {counted(len(same), 'run')} came out the same.")
    return Exit.OK if all(same) else Exit.AGENT_FAILED
