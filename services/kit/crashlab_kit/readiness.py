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
"""Raises ServiceError unless the thing probed is well. Anyone may be shown its message."""

ANSWER_LIFE_S = 0.5
_REPORT_EVERY_S = 2


@dataclass
class _Dependency:
    name: str
    probe: Probe
    vital: bool
    timeout_s: float
    _answer: asyncio.Task[str | None] | None = None
    _good_until_s: float = 0

    async def fault(self) -> str | None:
        """Askers share an answer, so that probing us cannot load what is behind us."""
        if self._answer is None or (self._answer.done() and time.monotonic() > self._good_until_s):
            self._answer = asyncio.create_task(self._ask())
        return await asyncio.shield(self._answer)

    async def _ask(self) -> str | None:
        try:
            await asyncio.wait_for(self.probe(), self.timeout_s)
        except ServiceError as error:
            return error.message
        except TimeoutError:
            return f"No answer came from the {self.name} in {self.timeout_s:g} s."
        finally:
            self._good_until_s = time.monotonic() + ANSWER_LIFE_S
        return None


class Readiness:
    def __init__(self) -> None:
        self.draining = asyncio.Event()
        self.on_deserted: Callable[[], None] | None = None
        """Called when the last caller that watched this process's health has gone."""
        self._dependencies: dict[str, _Dependency] = {}

    def depend_on(
        self, name: str, probe: Probe, *, vital: bool = False, timeout_s: float = 5
    ) -> None:
        """Without a vital dependency, the process can give no useful answer at all."""
        self._dependencies[name] = _Dependency(name, probe, vital, timeout_s)

    async def faults(self) -> dict[str, str]:
        """What is wrong, by dependency. For a peer, that may be something behind it."""
        found = await asyncio.gather(*(each.fault() for each in self._dependencies.values()))
        return {name: fault for name, fault in zip(self._dependencies, found, strict=True) if fault}

    async def report_forever(self) -> None:
        """Keep the metric fresh, whether or not anyone probes this replica."""
        while True:
            faults = await self.faults()
            for name in self._dependencies:
                DEPENDENCY_UP.labels(name).set(name not in faults)
            await asyncio.sleep(_REPORT_EVERY_S)

    async def vital_fault(self) -> str | None:
        for each in self._dependencies.values():
            if each.vital and (fault := await each.fault()):
                return fault
        return None

    async def takes_calls(self) -> bool:
        return not self.draining.is_set() and not await self.vital_fault()

    async def is_whole(self) -> bool:
        return not self.draining.is_set() and not await self.faults()
