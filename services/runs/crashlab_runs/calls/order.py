"""The order of a tool call: admit, replay or expire, work out, commit, and only then answer."""

import sys
from contextlib import nullcontext
from dataclasses import replace

from crashlab_kit.errors import OUR_FAULT, Code, RateLimited, ServiceError, invalid
from crashlab_kit.stalls import Period
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.runs_pb2 import CallToolRequest, CallToolResponse
from crashlab_runs.accounts.access import RunAuthorizer
from crashlab_runs.accounts.allowances import Allowances
from crashlab_runs.calls.node_calls import withhold_params
from crashlab_runs.calls.tools import Tools
from crashlab_runs.model import ACTION_TOOLS, ENDINGS, RETRY, Entry, Head
from crashlab_runs.recorder import Recorder
from crashlab_runs.report import build_report
from crashlab_runs.store.ledger import Ledger


def _retry(event: Event, first: Event) -> Entry:
    event.retry_of = first.seq
    event.reply.CopyFrom(first.reply)
    return Entry(event)


def _stalls_on_the_way(request: CallToolRequest) -> list[Period]:
    stalls = [Period(each.start_ms, each.end_ms) for each in request.stalls]
    if request.HasField("received_at_ms"):
        stalls.append(Period(request.received_at_ms, sys.maxsize))
    return stalls


class Calls:
    def __init__(
        self,
        authorizer: RunAuthorizer,
        allowances: Allowances,
        ledger: Ledger,
        recorder: Recorder,
        tools: Tools,
    ) -> None:
        self._authorizer = authorizer
        self._allowances = allowances
        self._ledger = ledger
        self._recorder = recorder
        self._tools = tools

    async def call(self, request: CallToolRequest) -> CallToolResponse:
        return await self._recorder.in_turn(request.access.run_id, lambda: self._attempt(request))

    async def _attempt(self, request: CallToolRequest) -> CallToolResponse:
        head = await self._authorizer.admit(request.access)
        tool = request.call.WhichOneof("tool")
        if tool is None:
            raise invalid("call names no tool.")
        await self._allowances.call_tool(head, request)
        first = await self._first_with_key(head, request)
        # Fetching a lost result is recorded, since the scorecard asks whether the agent looked.
        if first and not first.HasField("error"):
            return CallToolResponse(reply=first.reply)

        event = self._recorder.next_event(
            head, RETRY if first else tool, _stalls_on_the_way(request)
        )
        head = await self._recorder.expire(head, event)
        if not head.is_open:
            if first:
                return CallToolResponse(reply=first.reply)
            if tool not in ENDINGS:
                raise ServiceError(Code.RUN_ENDED, "The run has ended. Read its report instead.")
            events = await self._ledger.events(head)
            return CallToolResponse(report=await build_report(head, events))

        event.request.CopyFrom(request.call)
        if request.HasField("call_id"):
            event.call_id = request.call_id
        on_chain = self._allowances.on_chain(head.account_id, head.setup.world.choice)
        with nullcontext() if tool in ENDINGS else on_chain:
            entry = _retry(event, first) if first else await self._entry(head, event, request)
        if tool in ENDINGS and event.HasField("error") and event.error.code not in OUR_FAULT:
            await self._allowances.fail_to_end(head)
        if not entry.worth_recording:
            return CallToolResponse(reply=entry.whole_reply)
        if not entry.safe_to_store:
            withhold_params(event)
        _, report = await self._recorder.append(head, entry)
        if event.HasField("error"):
            raise ServiceError.from_proto(event.error)
        if report:
            return CallToolResponse(report=report)
        return CallToolResponse(reply=entry.whole_reply or event.reply)

    async def _first_with_key(self, head: Head, request: CallToolRequest) -> Event | None:
        if not request.idempotency_key:
            return None
        first = await self._ledger.event_with_key(head, request.idempotency_key)
        if first and first.request != request.call:
            raise ServiceError(
                Code.IDEMPOTENCY_CONFLICT,
                "This Idempotency-Key was used with another body. Use a new key for a new order.",
            )
        return first

    async def _entry(self, head: Head, event: Event, request: CallToolRequest) -> Entry:
        """A call that fails is recorded too, with no effect, so that its key stays unused."""
        try:
            if request.HasField("malformed"):
                raise ServiceError.from_proto(request.malformed)
            entry = await self._tools.answer(head, event)
        except RateLimited:
            raise
        except ServiceError as error:
            event.error.CopyFrom(error.to_proto())
            return Entry(event)
        if event.reply.WhichOneof("tool") in ACTION_TOOLS:
            return replace(entry, idempotency_key=request.idempotency_key or None)
        return entry
