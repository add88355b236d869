"""Signing in by a mailed link, and out again."""

import secrets

from fastapi import APIRouter, Request, Response
from starlette.background import BackgroundTask

from crashlab_gateway.dashboard import mail
from crashlab_gateway.dashboard.cookies import (
    Cookie,
    browser_secret,
    form_token,
    login_of,
    read_form,
    read_sign_in_form,
)
from crashlab_gateway.dashboard.replies import onward, own_page, page, redirect
from crashlab_gateway.gateway import Gateway, gateway_of
from crashlab_gateway.limits.rates import SIGN_IN_LINKS
from crashlab_gateway.settings import ANY_DOMAIN
from crashlab_kit.errors import Code, ServiceError
from crashlab_protos.v1 import accounts_pb2 as pb

router = APIRouter(include_in_schema=False)

_MAIL_IS_DOWN = (
    "No link was sent, because this server cannot send mail just now. "
    "Try again shortly, or tell whoever runs it."
)


def _can_deliver(gateway: Gateway) -> bool:
    return bool(gateway.settings.smtp_url) or gateway.on_loopback


def _named_domains(gateway: Gateway) -> list[str]:
    return [each for each in gateway.signup_domains if each != ANY_DOMAIN]


async def _deliver(gateway: Gateway, made: pb.CreateSignInLinkResponse, query: str) -> None:
    settings, link = gateway.settings, f"{gateway.public_url}/sign-in/{made.link_token}{query}"
    if settings.smtp_url:
        message = mail.sign_in_mail(settings.mail_from, made.email, link, made.life_minutes)
        if not await mail.send(settings.smtp_url.get_secret_value(), message):
            # Or failed mails would use up the links that an address may have.
            unsent = pb.RevokeSignInLinkRequest(link_token=made.link_token)
            await gateway.accounts.RevokeSignInLink(unsent)
    else:
        print(f"A sign-in link for {made.email}: {link}", flush=True)


def _form_page(request: Request, template: str, status: int = 200, **values: object) -> Response:
    gateway, known = gateway_of(request), browser_secret(request)
    secret = known or secrets.token_urlsafe(32)
    response = page(
        request,
        template,
        status,
        csrf=form_token(secret),
        onward=onward(request.query_params.get("next")),
        can_deliver=_can_deliver(gateway),
        by_mail=bool(gateway.settings.smtp_url),
        can_sign_up=bool(gateway.signup_domains),
        domains=_named_domains(gateway),
        **values,
    )
    if not known:
        Cookie.VISITOR.write(request, response, secret, None)
    return response


@router.get("/sign-in")
async def sign_in_form(request: Request) -> Response:
    return _form_page(request, "sign_in", typed="", problem=None)


@router.post("/sign-in")
async def ask_for_link(request: Request) -> Response:
    form, _ = await read_sign_in_form(request)
    gateway, typed = gateway_of(request), form.get("email", "")
    if not _can_deliver(gateway):
        return _form_page(request, "sign_in", 503, typed=typed, problem=None)
    asked = pb.CreateSignInLinkRequest(
        email=typed,
        signup_domains=_named_domains(gateway),
        signup_closed=not gateway.signup_domains,
    )
    await gateway.rates.spend(SIGN_IN_LINKS, request)
    if (relay := gateway.settings.smtp_url) and not await mail.is_up(relay.get_secret_value()):
        return _form_page(request, "sign_in", 503, typed=typed, problem=_MAIL_IS_DOWN)
    try:
        made = await gateway.accounts.CreateSignInLink(asked)
    except ServiceError as error:
        if error.code is not Code.INVALID_REQUEST:
            raise
        problem = "That is not an address like name@example.com."
        return _form_page(request, "sign_in", 400, typed=typed, problem=problem)
    if made.too_many:
        problem = (
            "No link was sent, because this address has too many that are unused. "
            f"Open one of those, or ask again in {made.life_minutes} minutes."
        )
        return _form_page(request, "sign_in", 429, typed=typed, problem=problem)
    response = _form_page(request, "link_sent", address=made.email, life_minutes=made.life_minutes)
    if made.HasField("link_token"):  # After the reply, whose timing must not tell either.
        query = onward(request.query_params.get("next"))
        response.background = BackgroundTask(_deliver, gateway, made, query)
    return response


@router.api_route("/sign-in/{token}", methods=["GET", "HEAD"])
async def open_link(request: Request, token: str) -> Response:
    """Mail scanners fetch links, so it takes a press of this page's button to use one up."""
    asked = pb.GetSignInLinkRequest(link_token=token)
    link = await gateway_of(request).accounts.GetSignInLink(asked)
    return _form_page(request, "link_opened", address=link.email)


@router.post("/sign-in/{token}")
async def use_link(request: Request, token: str) -> Response:
    _, secret = await read_sign_in_form(request)
    asked = pb.SignInRequest(link_token=token, replaced_login=login_of(request), nonce=secret)
    signed_in = await gateway_of(request).accounts.SignIn(asked)
    response = redirect(own_page(request.query_params.get("next")))
    Cookie.LOGIN.write(request, response, signed_in.login, signed_in.life_seconds)
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    await read_form(request)
    await gateway_of(request).accounts.SignOut(pb.SignOutRequest(login=login_of(request)))
    response = redirect("/sign-in")
    Cookie.LOGIN.write(request, response, "", 0)
    return response
