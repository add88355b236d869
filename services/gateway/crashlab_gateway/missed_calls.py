"""Telling runs of the calls that we failed or held up, so that none counts against its agent."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import NamedTuple

from crashlab_kit.clock import Clock
from crashlab_kit.errors import OUR_FAULT, Code, RateLimited, ServiceError
from crashlab_kit.stalls import Stalls
from crashlab_protos.v1 import runs_pb2 as pb

CallTool = Callable[[pb.CallToolRequest], Awaitable[pb.CallToolResponse]]
Record = Callable[[pb.RecordMissedCallsRequest], Awaitable[pb.RecordMissedCallsResponse]]

# Nobody has checked these claims yet, so a stranger's must not fill our memory.
_MAX_WAITING = 10_000
_MAX_CLAIM_CHARS = 200
_BATCH = 100
_AGAIN_AFTER_S = 0.5
_STALLS_MATTER_MS = 3_600_000
"""No quote lives longer."""


class _Claim(NamedTuple):
    run_id: str
    credential: str


class _Failure(NamedTuple):
    call: pb.MissedCall
    at_s: float


class MissedCalls:
    def __init__(self, call_tool: CallTool, record: Record, clock: Clock) -> None:
        self._call_tool = call_tool
        self._record = record
        self._clock = clock
        self.stalls = Stalls(clock)
        self._waiting: dict[_Claim, list[_Failure]] = {}
        self._noted = asyncio.Event()

    def note(
        self, access: pb.RunAccess, tool: str | None, error: ServiceError, at_s: float | None = None
    ) -> None:
        claim = _Claim(access.run_id, access.credential)
        has_room = len(self._waiting) < _MAX_WAITING and len("".join(claim)) <= _MAX_CLAIM_CHARS
        # An agent that aborts had given up before we failed it.
        if has_room and tool != "abort":
            call = pb.MissedCall(access=access, error=error.to_proto(), is_finish=tool == "finish")
            if isinstance(error, RateLimited):
                call.retry_after_ms = 1_000 * error.retry_after_s
            # The first says since when the agent has waited, and the latest that it still does.
            first = self._waiting.get(claim, [])[:1]
            self._waiting[claim] = [*first, _Failure(call, at_s or time.monotonic())]
            self._noted.set()

    @contextmanager
    def noting_limits(self, access: pb.RunAccess) -> Iterator[None]:
        try:
            yield
        except RateLimited as error:
            self.note(access, None, error)
            raise

    async def call_tool(self, request: pb.CallToolRequest) -> pb.CallToolResponse:
        """The runs service's CallTool, with its failures noted."""
        received_s, request.received_at_ms = time.monotonic(), self._clock()
        for start_ms, end_ms in self.stalls.periods():
            if end_ms > request.received_at_ms - _STALLS_MATTER_MS:
                request.stalls.add(start_ms=start_ms, end_ms=end_ms)
        try:
            # Missed calls go first, because runs judges a swap or an ending by what it knows then.
            if self._waiting:
                await self._tell([_Claim(request.access.run_id, request.access.credential)])
            return await self._call_tool(request)
        except ServiceError as error:
            if error.code in OUR_FAULT:
                self.note(request.access, request.call.WhichOneof("tool"), error, received_s)
            raise

    async def tell_forever(self) -> None:
        while await self._noted.wait():
            while self._waiting:
                try:
                    await self._tell(list(islice(self._waiting, _BATCH)))
                except ServiceError:
                    await asyncio.sleep(_AGAIN_AFTER_S)
            self._noted.clear()

    async def _tell(self, claims: Sequence[_Claim]) -> None:
        failures = {claim: self._waiting[claim] for claim in claims if claim in self._waiting}
        if not failures:
            return
        told = pb.RecordMissedCallsRequest()
        for call, at_s in chain.from_iterable(failures.values()):
            call.age_ms = int(1_000 * (time.monotonic() - at_s))
            told.calls.append(call)
        try:
            await self._record(told)
        except ServiceError as error:
            if error.code is Code.UNAVAILABLE:  # Any other would only recur, and hold up the rest.
                raise
        for claim, known in failures.items():
            if self._waiting.get(claim) is known:
                del self._waiting[claim]
