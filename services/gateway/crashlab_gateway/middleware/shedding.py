"""A 503 for requests past the gateway's capacity, and a nudge away from it while it drains."""

import re

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crashlab_gateway.api.reading import token_in_url_or_bearer
from crashlab_gateway.errors import error_response
from crashlab_gateway.gateway import Gateway
from crashlab_gateway.health import PROBES
from crashlab_kit.grpc.capacity import Overloaded
from crashlab_protos.v1.runs_pb2 import RunAccess

_TOOL_PATH = re.compile(r"/v1/runs/(?P<run_id>[^/]+)/(?!report|events|share)(?P<tool>.+)")


def _is_stream(scope: Scope) -> bool:
    if scope["type"] == "websocket":
        return True
    return scope["method"] == "GET" and (
        scope["path"].endswith("/events") or (b"accept", b"text/event-stream") in scope["headers"]
    )


class Shedding:
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app = app
        self._capacity = gateway.capacity
        self._stopping = gateway.stopping
        self._missed_calls = gateway.missed_calls

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A busy gateway that failed its probes would be restarted, or hand its load to the others.
        if scope["path"] in PROBES:
            await self._app(scope, receive, send)
            return

        async def send_and_part(message: Message) -> None:
            # A client would otherwise keep its connection until we cut it, perhaps under a request.
            if message["type"] == "http.response.start" and self._stopping.is_set():
                message["headers"] = [*message.get("headers", ()), (b"connection", b"close")]
            await send(message)

        try:
            with self._capacity.streams if _is_stream(scope) else self._capacity.calls:
                await self._app(scope, receive, send_and_part)
        except Overloaded as error:
            self._note(scope, error)
            await error_response(error)(scope, receive, send_and_part)

    def _note(self, scope: Scope, error: Overloaded) -> None:
        if path := _TOOL_PATH.fullmatch(scope["path"]):
            token = token_in_url_or_bearer(HTTPConnection(scope))
            access = RunAccess(run_id=path["run_id"], credential=token)
            self._missed_calls.note(access, path["tool"], error)
