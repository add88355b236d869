"""The clock of a strategy's run. It stands still while the bot works, and jumps while it waits.

The market follows, but only when the bot could notice: before a request, after a send, and block
by block while there is a subscription. Times are milliseconds since the market opened.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from crashlab import Run
from crashlab_lab.play.child import RunningChild
from crashlab_lab.play.strategy.pace import SECOND_MS, Pace
from crashlab_lab.play.strategy.relay import Relay
from crashlab_lab.play.strategy.sleepers import Sleepers
from crashlab_lab.play.strategy.supervisor import Supervisor

_STALL_S = 30
"""After this much real time with no sleep, the clock runs on at the real pace, so timeouts fire."""
_MOST_STALLED_S = 600
_QUIET_S = 3
"""A bot with nothing at all to wait for may be about to do something that the preload misses."""
_TICK_S = 0.1
_GRACE_S = 10
"""Between SIGTERM and SIGKILL, as in Docker: in the market's time, and at most in real time."""


class Unskippable(Exception):
    def __str__(self) -> str:
        return (
            f"For {_MOST_STALLED_S // 60} minutes the bot's time could not be skipped: it had a "
            "request open, or waited outside Python and Node. Switch long polling off, use --every "
            "in place of a shell's loop, or give a --duration shorter than that."
        )


class Conductor:
    def __init__(
        self,
        run: Run,
        start: Callable[[], RunningChild],
        every_s: int | None,
        sleepers: Sleepers,
        relay: Relay,
        changed: asyncio.Event,
        *,
        skips: bool,
    ) -> None:
        self.block_ms = run.context.chain.block_seconds * SECOND_MS
        self.supervisor = Supervisor(start, every_s, lambda: self._now_ms, changed.set)
        self._run = run
        self._sleepers = sleepers
        self._relay = relay
        self._changed = changed
        self._skips = skips
        self._pace = Pace()
        self._end_ms = self._until_ms = (run.context.task.duration_s or 0) * SECOND_MS
        self._now_ms = self._market_ms = self._told_ms = 0
        self._moved_at_s = time.monotonic()
        self._stalled_s = 0.0
        self._has_sent = False
        self._kills = 0
        self._moving = asyncio.Lock()
        self._failure: Exception | None = None
        relay.clock = self

    async def play(self) -> None:
        """Until the market's time is up, or the supervisor gives the bot up."""
        try:
            await self._conduct()
            if not (self._failure or self.supervisor.error):
                await self._wind_down()
            if self._failure:
                raise self._failure
        finally:
            await self.supervisor.close()

    async def admit(self, *, sends: bool, is_alone: bool) -> bool:
        self.supervisor.has_reached_node, kills = True, self._kills
        if self._skips and is_alone and (cost_ms := self._pace.request_ms()):
            await self.spend(cost_ms)
        await self._move(self._now_ms, with_market=True)
        self._has_sent |= sends
        return kills == self._kills

    async def spend(self, duration_ms: int) -> bool:
        kills, until_ms = self._kills, self._now_ms + duration_ms
        if self._skips:
            await self._move(until_ms)
            await self._notify()
            self._sleepers.wake()
        else:
            await asyncio.sleep(duration_ms / SECOND_MS)
        return kills == self._kills and self._now_ms < self._until_ms

    async def _conduct(self) -> None:
        while not self._is_over:
            self.supervisor.start_if_due()
            await self._step()

    async def _wind_down(self) -> None:
        await self._move(self._end_ms, with_market=True)
        self._until_ms += _GRACE_S * SECOND_MS
        self.supervisor.terminate()
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_S):
                await self._change_within(_QUIET_S * bool(self.supervisor.keepers))
                while self.supervisor.keepers and not self._is_over:
                    await self._step()

    async def _step(self) -> None:
        """Timers fire before a block's notifications come, so that the two never race."""
        if not await self._settles():
            await self._run_on()
        elif await self._notify():
            return
        elif await self._has_reason_to_jump():
            await self._jump()

    @property
    def _is_over(self) -> bool:
        return bool(self._failure or self.supervisor.error or self._now_ms >= self._until_ms)

    def _is_idle(self) -> bool:
        keepers = self.supervisor.keepers
        return not self._relay.is_busy and self._sleepers.are_idle(keepers)

    async def _settles(self) -> bool:
        """False when the bot must be given time without having slept."""
        deadline_s = max(self._moved_at_s + _STALL_S * self._skips, time.monotonic() + _TICK_S)
        while not (self._sleepers.spins or self._is_over):
            if self._is_idle():
                if not await self._relay.deliver():
                    return True
                self._sleepers.wake()
            elif (left_s := deadline_s - time.monotonic()) <= 0:
                break
            else:
                await self._change_within(min(left_s, 1))
        return False

    async def _change_within(self, timeout_s: float) -> bool:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                return await self._changed.wait()
        return False

    async def _has_reason_to_jump(self) -> bool:
        waits_for_nothing = self._sleepers.next_timer_ms is None and self.supervisor.keepers
        if waits_for_nothing and not self._relay.has_subscriptions:
            return not await self._change_within(_QUIET_S)
        return True

    async def _jump(self) -> None:
        stops = [self._until_ms, self.supervisor.next_start_ms]
        if (timer_ms := self._sleepers.next_timer_ms) is not None:
            stops.append(self._pace.wake_ms(self._now_ms, timer_ms))
        if self._relay.has_subscriptions:
            stops.append(self._block_start_ms(self._now_ms) + self.block_ms)
        await self._move(min(stop for stop in stops if stop is not None))
        self._sleepers.wake()

    async def _run_on(self) -> None:
        """For a bot that is not seen to sleep."""
        idle_s = time.monotonic() - self._moved_at_s
        if self._sleepers.spins:
            await self.spend(SECOND_MS)
        elif idle_s >= _STALL_S or not self._skips:
            passed_s = idle_s - _STALL_S * self._skips
            self._stalled_s += passed_s
            if self._skips and self._stalled_s > _MOST_STALLED_S:
                raise Unskippable
            moved_at_s = self._moved_at_s + passed_s
            await self._move(self._now_ms + round(passed_s * SECOND_MS))
            self._moved_at_s = moved_at_s
            await self._notify()
            self._sleepers.wake()

    async def _notify(self) -> bool:
        """Whether there was a new block, and someone to tell of it."""
        told_ms, self._told_ms = self._told_ms, self._market_ms
        if told_ms == self._market_ms or not self._relay.has_subscriptions:
            return False
        await self._relay.notify()
        return True

    def _block_start_ms(self, at_ms: int) -> int:
        return self._end_ms if at_ms >= self._end_ms else at_ms - at_ms % self.block_ms

    async def _move(self, to_ms: int, *, with_market: bool = False) -> None:
        """It stops short where the bot is interrupted, so that it lives through what follows."""
        async with self._moving:
            to_ms = min(to_ms, self._until_ms)
            if with_market or self._has_sent or self._relay.has_subscriptions:
                to_ms = await self._bring_market(to_ms)
            self._show(to_ms)

    async def _bring_market(self, to_ms: int) -> int:
        while self._market_ms < self._block_start_ms(max(to_ms, self._now_ms)):
            until_s = self._block_start_ms(max(to_ms, self._now_ms)) // SECOND_MS
            try:
                reached = await asyncio.to_thread(self._run.wait, until_s)
            except Exception as error:  # It may be met in a request, and must end the whole run.
                self._failure = error
                self._changed.set()
                break
            self._market_ms, self._has_sent = reached.elapsed_s * SECOND_MS, False
            if reached.interruption:
                self._show(to_ms := self._market_ms)
                await self._interrupt(reached.interruption)
        return to_ms

    def _show(self, now_ms: int) -> None:
        if now_ms > self._now_ms:
            self._now_ms, self._moved_at_s = now_ms, time.monotonic()
        self._sleepers.show(self._now_ms)

    async def _interrupt(self, how: str) -> None:
        if how == "kill":
            self._kills += 1
            await self.supervisor.kill()
        else:
            await self._relay.drop_sockets()
