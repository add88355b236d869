"""A run's live event stream."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import cast

from fastapi import APIRouter, Request, Response
from sse_starlette import ServerSentEvent

from crashlab_gateway.api.openapi import RUN_ID, operation, parameter
from crashlab_gateway.api.reading import run_access
from crashlab_gateway.gateway import gateway_of
from crashlab_gateway.streams import event_stream
from crashlab_kit.amounts import parse_units
from crashlab_kit.errors import invalid
from crashlab_protos.json_form import to_json
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.runs_pb2 import WatchEventsRequest, WatchEventsResponse

router = APIRouter(prefix="/v1", tags=["runs"])


def last_event_id(request: Request) -> int:
    seq = parse_units(request.headers.get("last-event-id") or "0")
    if seq is None:
        raise invalid("Last-Event-ID must be the seq of an event.")
    return min(seq, 2**31 - 1)


@router.get(
    "/runs/{runId}/events",
    **operation(
        "watchEvents",
        "Past events, then live ones, until the run's last",
        reply=Event.DESCRIPTOR,
        credentials=["runToken", "runTokenInQuery"],
        parameters=[
            RUN_ID,
            parameter("Last-Event-ID", "header", "Resume after this seq.", pattern="^[0-9]{0,10}$"),
        ],
        other_replies={
            "200": {
                "description": "Unnamed messages: `id` is the seq and `data` an Event in JSON.",
                "content": {"text/event-stream": {}},
            },
            "204": {"description": "The run has ended, and the client has all of its events."},
        },
    ),
)
async def watch_events(request: Request) -> Response:
    gateway, access = gateway_of(request), run_access(request)
    access.credential = access.credential or request.query_params.get("token", "")
    asked = WatchEventsRequest(access=access, after_seq=last_event_id(request))
    batches = cast(AsyncGenerator[WatchEventsResponse, None], gateway.runs.WatchEvents(asked))
    first = await anext(batches)  # Before the reply begins, so that an error is still a status.
    if first.last and not first.events:
        await anext(batches, None)
        return Response(status_code=204)  # The one reply that stops EventSource reconnecting.

    def message(event: Event) -> ServerSentEvent:
        return ServerSentEvent(json.dumps(to_json(event)), id=str(event.seq), sep="\n")

    async def messages() -> AsyncGenerator[ServerSentEvent, None]:
        async with aclosing(batches):
            for event in first.events:
                yield message(event)
            async for batch in batches:
                for event in batch.events:
                    yield message(event)

    return event_stream(gateway.stopping, messages())
