"""Sending a sign-in link over SMTP."""

from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote, urlsplit

import structlog

from crashlab_kit.settings import is_loopback
from crashlab_kit.telemetry.dependencies import calling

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


async def send(smtp_url: str, message: EmailMessage) -> None:
    """A failure goes to the log alone. In a reply, it would tell who was to get a link."""
    import aiosmtplib

    server = urlsplit(smtp_url)
    is_tls = server.scheme == "smtps"
    is_remote = not is_loopback(server.hostname or "")
    needs_tls = bool(server.username) and is_remote
    try:
        with calling("smtp", "send"):
            await aiosmtplib.send(
                message,
                hostname=server.hostname,
                port=server.port or (465 if is_tls else 587),
                username=server.username and unquote(server.username),
                password=server.password and unquote(server.password),
                use_tls=is_tls,
                start_tls=False if is_tls else needs_tls or None,  # None: whenever it is offered.
                # A relay on this machine, such as Debian's, often signs its own certificate.
                validate_certs=is_remote,
                timeout=_TIMEOUT_S,
            )
    except (aiosmtplib.SMTPException, OSError) as error:
        log.error("mail_failed", cause=repr(error).replace(message["To"], "the recipient"))
