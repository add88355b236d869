"""Telling runs of the calls that we failed, so that none of them counts against its agent."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from typing import NamedTuple

from crashlab_kit.errors import OUR_FAULT, Code, ServiceError
from crashlab_protos.v1 import runs_pb2 as pb

CallTool = Callable[[pb.CallToolRequest], Awaitable[pb.CallToolResponse]]
Record = Callable[[pb.RecordMissedCallsRequest], Awaitable[pb.RecordMissedCallsResponse]]

# Nobody has checked these claims yet, so a stranger's must not fill our memory.
_MAX_WAITING = 10_000
_MAX_CLAIM_CHARS = 200
_BATCH = 100
_AGAIN_AFTER_S = 0.5


class _Claim(NamedTuple):
    run_id: str
    credential: str


class _Failure(NamedTuple):
    call: pb.MissedCall
    at_s: float


class MissedCalls:
    def __init__(self, call_tool: CallTool, record: Record) -> None:
        self._call_tool = call_tool
        self._record = record
        self._waiting: dict[_Claim, _Failure] = {}
        self._noted = asyncio.Event()

    def note(self, access: pb.RunAccess, tool: str | None, error: ServiceError) -> None:
        claim = _Claim(access.run_id, access.credential)
        has_room = len(self._waiting) < _MAX_WAITING and len("".join(claim)) <= _MAX_CLAIM_CHARS
        # An agent that aborts had given up before we failed it.
        if has_room and tool != "abort":
            call = pb.MissedCall(access=access, error=error.to_proto(), is_finish=tool == "finish")
            self._waiting[claim] = _Failure(call, time.monotonic())
            self._noted.set()

    async def call_tool(self, request: pb.CallToolRequest) -> pb.CallToolResponse:
        """The runs service's CallTool, with its failures noted."""
        try:
            # An ending is scored at once, so it must not overtake the news.
            if self._waiting and request.call.WhichOneof("tool") in ("finish", "abort"):
                await self._tell([_Claim(request.access.run_id, request.access.credential)])
            return await self._call_tool(request)
        except ServiceError as error:
            if error.code in OUR_FAULT:
                self.note(request.access, request.call.WhichOneof("tool"), error)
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
        for call, at_s in failures.values():
            call.age_ms = int(1_000 * (time.monotonic() - at_s))
        try:
            await self._record(pb.RecordMissedCallsRequest(calls=[c for c, _ in failures.values()]))
        except ServiceError as error:
            if error.code is Code.UNAVAILABLE:  # Any other would only recur, and hold up the rest.
                raise
        for claim, told in failures.items():
            if self._waiting.get(claim) is told:
                del self._waiting[claim]
