"""Two questions about a process: should it be sent calls, and is all that it needs there?

They differ on purpose. With the market down, runs still serves reports, and records each failed
call as our fault. Out of rotation it could do neither, and the agent would get the blame.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from crashlab_kit.errors import ServiceError
from crashlab_kit.telemetry.metrics import DEPENDENCY_UP

Probe = Callable[[], Awaitable[None]]
"""Raises ServiceError unless the thing probed is well."""

ANSWER_LIFE_S = 0.5
_PROBE_TIMEOUT_S = 5
_REPORT_EVERY_S = 2


@dataclass
class _Dependency:
    probe: Probe
    vital: bool
    _answer: asyncio.Task[bool] | None = None
    _good_until_s: float = 0

    async def is_up(self) -> bool:
        """Askers share an answer, so that probing us cannot load what is behind us."""
        if self._answer is None or (self._answer.done() and time.monotonic() > self._good_until_s):
            self._answer = asyncio.create_task(self._ask())
        return await asyncio.shield(self._answer)

    async def _ask(self) -> bool:
        try:
            await asyncio.wait_for(self.probe(), _PROBE_TIMEOUT_S)
        except (ServiceError, TimeoutError):
            return False
        finally:
            self._good_until_s = time.monotonic() + ANSWER_LIFE_S
        return True


class Readiness:
    def __init__(self) -> None:
        self.draining = asyncio.Event()
        self.on_deserted: Callable[[], None] | None = None
        """Called when the last caller that watched this process's health has gone."""
        self._dependencies: dict[str, _Dependency] = {}

    def depend_on(self, name: str, probe: Probe, *, vital: bool = False) -> None:
        """Without a vital dependency, the process can give no useful answer at all."""
        self._dependencies[name] = _Dependency(probe, vital)

    async def missing(self) -> list[str]:
        """The dependencies that are not well."""
        up = await asyncio.gather(*(each.is_up() for each in self._dependencies.values()))
        return [name for name, is_up in zip(self._dependencies, up, strict=True) if not is_up]

    async def report_forever(self) -> None:
        """Keep the metric fresh, whether or not anyone probes this replica."""
        while True:
            missing = await self.missing()
            for name in self._dependencies:
                DEPENDENCY_UP.labels(name).set(name not in missing)
            await asyncio.sleep(_REPORT_EVERY_S)

    async def takes_calls(self) -> bool:
        vital = [each for each in self._dependencies.values() if each.vital]
        return not self.draining.is_set() and all([await each.is_up() for each in vital])

    async def is_whole(self) -> bool:
        return not self.draining.is_set() and not await self.missing()
