"""One `crashlab replay`, from the file to the exit status."""

from collections.abc import Sequence

from crashlab import RunReport
from crashlab_cli.display import say
from crashlab_cli.terminal import Exit
from crashlab_lab.replay.compare import changed_since, first_difference
from crashlab_lab.replay.markets import markets_for
from crashlab_lab.replay.player import open_replayer
from crashlab_lab.replay.script import Script
from crashlab_market.settings import MarketSettings
from crashlab_reports.wording import counted


def _tell(script: Script, replayed: RunReport) -> bool | None:
    """Whether it came out the same. None where its world has changed."""
    saved = script.report
    difference = first_difference(saved, replayed)
    if difference and (part := changed_since(saved, replayed)):
        say(f"Changed {script.file}: {part} changed since it was saved, so it cannot be compared.")
        return None
    if difference:
        say(f"DIFFERENT {script.file}", "bold red")
        say(f"  {difference}")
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
        say(f"{same.count(True):,} of {counted(len(same), 'run')} came out the same.")
    return Exit.AGENT_FAILED if False in same else Exit.OK
