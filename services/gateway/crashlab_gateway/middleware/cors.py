"""CORS is open on /v1, whose credentials are never cookies, and closed elsewhere."""

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from crashlab_gateway.errors import error_response
from crashlab_kit.errors import invalid


class _Cors(CORSMiddleware):
    def preflight_response(self, request_headers: Headers) -> Response:
        reply = super().preflight_response(request_headers)
        refused = reply.status_code == 400
        return error_response(invalid(f"{bytes(reply.body).decode()}.")) if refused else reply


class ApiCors:
    def __init__(self, app: ASGIApp) -> None:
        self._closed = app
        self._open = _Cors(
            app,
            allow_origins=["*"],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._open if scope.get("path", "").startswith("/v1/") else self._closed
        await app(scope, receive, send)
