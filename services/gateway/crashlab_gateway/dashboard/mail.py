"""Sending a sign-in link over SMTP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import structlog

from crashlab_kit.settings import is_loopback
from crashlab_kit.telemetry.dependencies import calling

if TYPE_CHECKING:
    from aiosmtplib import SMTP

log = structlog.get_logger()

_TIMEOUT_S = 15
_TEXT = """\
Open this link to sign in to Crashlab:

{link}

It works once, within {life_minutes} minutes.
If you did not ask for it, you can ignore this message.
"""


def sign_in_mail(sender: str | None, email: str, link: str, life_minutes: int) -> EmailMessage:
    host = urlsplit(link).hostname or ""
    domain = f"[{host}]" if ":" in host else host
    message = EmailMessage()
    message["From"] = sender or f"Crashlab <crashlab@{domain}>"
    message["To"] = email
    message["Subject"] = "Sign in to Crashlab"
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=domain)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(_TEXT.format(link=link, life_minutes=life_minutes), cte="7bit")
    return message


@asynccontextmanager
async def _connected(smtp_url: str) -> AsyncIterator["SMTP"]:
    """Signed in, and over TLS wherever that is offered or needed."""
    from aiosmtplib import SMTP

    server = urlsplit(smtp_url)
    is_tls = server.scheme == "smtps"
    is_remote = not is_loopback(server.hostname or "")
    needs_tls = bool(server.username) and is_remote
    async with SMTP(
        hostname=server.hostname,
        port=server.port or (465 if is_tls else 587),
        username=server.username and unquote(server.username),
        password=server.password and unquote(server.password),
        use_tls=is_tls,
        start_tls=False if is_tls else needs_tls or None,  # None: whenever it is offered.
        # A relay on this machine, such as Debian's, often signs its own certificate.
        validate_certs=is_remote,
        timeout=_TIMEOUT_S,
    ) as relay:
        yield relay


async def is_up(smtp_url: str) -> bool:
    """This names no recipient, so anyone may be told the answer."""
    return await _tried(smtp_url, None)


async def send(smtp_url: str, message: EmailMessage) -> bool:
    """Whether it was taken. In a reply, that would tell who was to get a link."""
    return await _tried(smtp_url, message)


async def _tried(smtp_url: str, message: EmailMessage | None) -> bool:
    from aiosmtplib import SMTPException

    try:
        with calling("smtp", "send" if message else "connect"):
            async with _connected(smtp_url) as relay:
                if message:
                    await relay.send_message(message)
    except (SMTPException, OSError) as error:
        cause = repr(error).replace(message["To"], "the recipient") if message else repr(error)
        log.error("mail_failed", cause=cause)
        return False
    return True
