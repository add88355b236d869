"""One run of a strategy, from the bot's first start to its last exit."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from crashlab import Client, CrashlabError, Run
from crashlab_lab.fence.hosts import Endpoint
from crashlab_lab.masking import Secret
from crashlab_lab.play.launcher import Ending, Launcher
from crashlab_lab.play.preload import skipping_clock
from crashlab_lab.play.strategy.conductor import Conductor, Unskippable
from crashlab_lab.play.strategy.relay import relaying
from crashlab_lab.play.strategy.sleepers import listening_for_sleepers
from crashlab_lab.play.watchdog import Watchdog

_REAL_TIME = (
    "[crashlab] This run is in real time, since the lab can skip time only for Python and Node.\n"
)


@dataclass(frozen=True)
class Performance:
    launcher: Launcher
    client: Client
    run: Run
    variables_for: Callable[[str], Mapping[str, str]]
    """Given the URL at which the bot is to find its node."""
    secrets: Sequence[Secret]
    every_s: int | None

    def play(self, watchdog: Watchdog) -> tuple[Ending, str | None]:
        """Gives how the bot ended, and what the lab lacked if that was the cause."""
        return asyncio.run(self._play(watchdog))

    async def _play(self, watchdog: Watchdog) -> tuple[Ending, str | None]:
        run, changed, skips = self.run, asyncio.Event(), self.launcher.sets_clock
        async with (
            listening_for_sleepers(run.context.opened_at_s, changed.set) as sleepers,
            relaying(run.rpc_url or "", changed.set) as relay,
        ):
            variables = {**self.variables_for(relay.url)}
            if skips:
                variables |= skipping_clock(sleepers.folder)
            with self.launcher.prepared(
                self.client,
                run,
                variables,
                self.secrets,
                rpc_url=relay.url_for_fence,
                reachable=[Endpoint(str(sleepers.socket))],
            ) as site:
                conductor = Conductor(
                    run, site.start, self.every_s, sleepers, relay, changed, skips=skips
                )
                error, gap = await self._watched(conductor, watchdog)
                output = ("" if skips else _REAL_TIME) + conductor.supervisor.output
                return site.ending(error or conductor.supervisor.error, output), gap

    async def _watched(
        self, conductor: Conductor, watchdog: Watchdog
    ) -> tuple[str | None, str | None]:
        loop, playing = asyncio.get_running_loop(), asyncio.create_task(conductor.play())
        ended_because = None

        def end(why: str) -> None:
            nonlocal ended_because
            ended_because = why
            loop.call_soon_threadsafe(playing.cancel)

        try:
            with watchdog.watching(end, self.run.context.policy.deadline_seconds):
                await playing
        except asyncio.CancelledError:
            return ended_because, None
        except Unskippable as gap:
            return str(gap), str(gap)
        except CrashlabError as error:
            if error.code != "run_ended":
                raise
        return None, None
