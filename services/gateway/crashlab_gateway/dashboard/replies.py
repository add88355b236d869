"""Pages, redirects and errors, as a browser is sent them."""

import re
import secrets
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from crashlab_gateway.dashboard.assets import PAGES, asset_url
from crashlab_gateway.dashboard.cookies import browser_secret, form_token, is_https
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.telemetry.tracing import current_trace_id

E = TypeVar("E", bound=Exception)
ErrorHandler = Callable[[Request, E], Awaitable[Response]]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # Some of our addresses are secrets.
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_OWN_PAGE = re.compile(r"/([a-z]+(/run_[0-9a-f]+)?)?(\?[\w=&%+.~-]{1,500})?", re.ASCII)
_WEIGHT = re.compile(r";\s*q=([01](?:\.[0-9]*)?)")


def prefers_html(request: Request) -> bool:
    """Only when it is named, and ranked above JSON or, at the same weight, before it."""
    weights = {}
    for choice in request.headers.get("accept", "").lower().split(","):
        kind, weight = choice.partition(";")[0].strip(), _WEIGHT.search(choice)
        if kind in ("text/html", "application/json"):
            weights[kind] = float(weight[1]) if weight else 1
    return weights.get("text/html", 0) > 0 and max(weights, key=weights.__getitem__) == "text/html"


def page(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    usual = {"email": None, "csrf": form_token(browser_secret(request)), "asset": asset_url}
    usual["nonce"] = secrets.token_urlsafe(16)
    response = HTMLResponse(
        PAGES.render(f"pages/{template}.html", **usual | values), status, _HEADERS
    )
    if is_https(request):
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    return response


def redirect(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303, {"Cache-Control": "no-store"})


def onward(path: str | None) -> str:
    """The query that brings someone back to a page after signing in, if it is one of ours."""
    return f"?{urlencode({'next': path}, safe='/')}" if own_page(path) != "/" else ""


def own_page(path: str | None) -> str:
    return path if path and _OWN_PAGE.fullmatch(path) else "/"


def _wanted(request: Request) -> str | None:
    if request.method != "GET":
        return None
    path, query = request.scope["path"], urlencode(request.query_params.multi_items())
    return str(whole if _OWN_PAGE.fullmatch(whole := f"{path}?{query}") else path)


def readable(handler: ErrorHandler[E]) -> ErrorHandler[E]:
    """Where a person would see an error's JSON, give a page with its status and headers."""

    async def handle(request: Request, error: E) -> Response:
        reply, path = await handler(request, error), request.scope["path"]
        known = error if isinstance(error, ServiceError) else None
        if path.startswith("/v1/") and not path.startswith("/v1/share/"):
            return reply
        if known and known.code is Code.UNAUTHORIZED and not path.endswith("/live"):
            return redirect("/sign-in" + onward(_wanted(request)))
        if not prefers_html(request):
            return reply
        message = known.message if known else "There is no page at this address."
        shown = page(
            request,
            "error",
            reply.status_code,
            code=reply.status_code,
            message=message,
            trace_id=current_trace_id(),
        )
        shown.headers.update({k: v for k, v in reply.headers.items() if k not in shown.headers})
        return shown

    return handle
