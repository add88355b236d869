"""The two cookies, and the proof that a form came from one of our own pages."""

import hmac
from enum import StrEnum
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response

from crashlab_gateway.api.reading import read_bytes
from crashlab_gateway.gateway import gateway_of
from crashlab_kit.errors import Code, ServiceError


def is_https(request: Request) -> bool:
    return gateway_of(request).public_url.startswith("https:") or request.scope["scheme"] == "https"


class Cookie(StrEnum):
    LOGIN = "crashlab_login"
    VISITOR = "crashlab_visitor"
    """Only ties the sign-in forms to a browser, until there is a login to tie forms to."""

    def read(self, request: Request) -> str:
        return request.cookies.get(self._name(request), "")

    def write(self, request: Request, response: Response, value: str, life_s: int | None) -> None:
        secure = is_https(request)
        response.set_cookie(
            self._name(request), value, life_s, secure=secure, httponly=True, samesite="lax"
        )

    def _name(self, request: Request) -> str:
        # Browsers let no other host of the domain set a cookie with this prefix.
        return f"__Host-{self}" if is_https(request) else self.value


def login_of(request: Request) -> str:
    return Cookie.LOGIN.read(request)


def browser_secret(request: Request) -> str:
    return login_of(request) or Cookie.VISITOR.read(request)


def form_token(secret: str) -> str:
    return hmac.new(secret.encode(), b"form", "sha256").hexdigest()


async def read_form(request: Request) -> dict[str, str]:
    form = dict(parse_qsl((await read_bytes(request)).decode(errors="replace")))
    secret, sent = browser_secret(request), form.get("csrf", "")
    # Another port of this host shares its cookies, so the browser's word is needed as well.
    is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign or not (
        secret and hmac.compare_digest(sent.encode(), form_token(secret).encode())
    ):
        raise ServiceError(
            Code.FORBIDDEN,
            "This form is out of date, or came from another site. Reload its page and try again.",
        )
    return form
