"""One `crashlab replay`, from the file to the exit status."""

from collections.abc import Sequence

from crashlab import RunReport
from crashlab_cli.display import say
from crashlab_cli.terminal import Exit
from crashlab_lab.replay.compare import first_difference
from crashlab_lab.replay.markets import markets_for
from crashlab_lab.replay.player import open_replayer
from crashlab_lab.replay.script import Script
from crashlab_market.settings import MarketSettings
from crashlab_reports.wording import counted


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
    async with open_replayer(markets_for(scripts, markets)) as replayer:
        same = [_tell(script, await replayer.play(script)) for script in scripts]
    if len(same) > 1:
        say(f"{sum(same):,} of {counted(len(same), 'run')} came out the same.")
    return Exit.OK if all(same) else Exit.AGENT_FAILED
