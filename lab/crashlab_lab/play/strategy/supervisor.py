"""Starting a bot again when it dies, or on a schedule, by the market's time."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta

from crashlab_lab.errors import WrongCall
from crashlab_lab.play.child import RunningChild

_MOST_RESTARTS = 25
_MOST_FALSE_STARTS = 3
_FIRST_PAUSE_MS, _LONGEST_PAUSE_MS = 1_000, 60_000
_MOST_AT_ONCE = 4
_KEPT_OUTPUT_CHARS = 64 * 1024


@dataclass
class _Life:
    child: RunningChild
    started_ms: int
    ending: asyncio.Task[None]
    was_ended: bool = False


class Supervisor:
    """Like systemd's `Restart=on-failure` or, with `every_s`, like cron."""

    def __init__(
        self,
        start: Callable[[], RunningChild],
        every_s: int | None,
        now_ms: Callable[[], int],
        on_change: Callable[[], None],
    ) -> None:
        self.next_start_ms: int | None = 0
        self.error: str | None = None
        """Why it gave the bot up."""
        self.output = ""
        self.has_reached_node = False
        self._start = start
        self._every_ms = every_s and every_s * 1_000
        self._now_ms = now_ms
        self._on_change = on_change
        self._lives: dict[int, _Life] = {}
        self._deaths = 0
        self._pause_ms = _FIRST_PAUSE_MS

    @property
    def keepers(self) -> Collection[int]:
        """The process at the root of each running command."""
        return self._lives.keys()

    def start_if_due(self) -> None:
        now_ms = self._now_ms()
        if self.next_start_ms is None or now_ms < self.next_start_ms:
            return
        every_ms = self._every_ms
        self.next_start_ms = (now_ms // every_ms + 1) * every_ms if every_ms else None
        if len(self._lives) < _MOST_AT_ONCE:
            child = self._start()
            self._lives[child.pid] = _Life(child, now_ms, asyncio.create_task(self._outlive(child)))

    async def kill(self) -> None:
        """As a crash would, so the bot is started again."""
        if not self._lives:
            return
        await self._kill_all()
        self._note("It was killed, as the scenario asks.")
        if not self._every_ms:
            self.next_start_ms = self._now_ms() + _FIRST_PAUSE_MS

    def terminate(self) -> None:
        self.next_start_ms = None
        for life in self._lives.values():
            life.was_ended = True
            life.child.terminate()

    async def close(self) -> None:
        self.next_start_ms = None
        await self._kill_all()

    async def _kill_all(self) -> None:
        lives = list(self._lives.values())
        for life in lives:
            life.was_ended = True
            life.child.kill()
        await asyncio.gather(*(life.ending for life in lives))

    async def _outlive(self, child: RunningChild) -> None:
        try:
            error, output = await asyncio.to_thread(child.wait)
        except WrongCall as cannot_start:  # It is raised again when the supervisor closes.
            self.error = str(cannot_start)
            self._on_change()
            raise
        life = self._lives.pop(child.pid)
        self.output = (self.output + output)[-_KEPT_OUTPUT_CHARS:]
        if error and not life.was_ended:
            self._note(error)
            self._after_death(error, life)
        elif not (life.was_ended or self._every_ms):
            self._note("The command exited with status 0, so it is not started again.")
        self._on_change()

    def _after_death(self, error: str, life: _Life) -> None:
        self._deaths += 1
        if not self.has_reached_node and self._deaths >= _MOST_FALSE_STARTS:
            self.error = error
        elif self._every_ms:
            return
        elif self._deaths > _MOST_RESTARTS:
            self.error = f"{error} It had been restarted {_MOST_RESTARTS} times."
        else:
            if self._now_ms() - life.started_ms > _LONGEST_PAUSE_MS:
                self._pause_ms = _FIRST_PAUSE_MS
            self.next_start_ms = self._now_ms() + self._pause_ms
            self._pause_ms = min(2 * self._pause_ms, _LONGEST_PAUSE_MS)

    def _note(self, text: str) -> None:
        self.output += f"[crashlab, at {timedelta(seconds=self._now_ms() // 1_000)}] {text}\n"
