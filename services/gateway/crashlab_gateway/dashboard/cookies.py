"""The two cookies, and the proof that a form came from one of our own pages."""

import hmac
from enum import StrEnum
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response

from crashlab_gateway.api.reading import read_bytes
from crashlab_gateway.gateway import gateway_of
from crashlab_kit.errors import Code, ServiceError

_STALE = (
    "Nothing was done, because that page was out of date: this browser has signed in or out since. "
    "Go back, reload it and try again."
)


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


def _secret_behind(form: dict[str, str], *secrets: str) -> str | None:
    sent = form.get("csrf", "").encode()
    return next(
        (s for s in secrets if s and hmac.compare_digest(sent, form_token(s).encode())), None
    )


async def _fields(request: Request) -> dict[str, str]:
    # Another port of this host shares its cookies, so the browser's word is needed as well.
    if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise ServiceError(Code.FORBIDDEN, "This form came from another site, so nothing was done.")
    return dict(parse_qsl((await read_bytes(request)).decode(errors="replace")))


async def read_form(request: Request) -> dict[str, str]:
    """A form that acts on the account that is signed in."""
    form = await _fields(request)
    if not login_of(request):
        raise ServiceError(Code.UNAUTHORIZED, "Sign in first.")
    if not _secret_behind(form, login_of(request)):
        raise ServiceError(Code.FORBIDDEN, _STALE)
    return form


async def read_sign_in_form(request: Request) -> tuple[dict[str, str], str]:
    """Also gives the cookie that it was tied to. Another tab may have signed in since."""
    form = await _fields(request)
    secret = _secret_behind(form, login_of(request), Cookie.VISITOR.read(request))
    if not secret:
        raise ServiceError(Code.FORBIDDEN, _STALE)
    return form, secret
