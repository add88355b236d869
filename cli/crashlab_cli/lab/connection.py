"""Reaching a lab: one started in this process, or a deployment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from crashlab import Client, CrashlabError
from crashlab_cli.lab.errors import WrongCall, is_callers_fault
from crashlab_cli.terminal import Exit, fail
from crashlab_kit.errors import StartupError
from crashlab_kit.logs import configure_logs
from crashlab_kit.text import quoted
from crashlab_market.settings import MarketSettings


def _checked(url: str) -> str:
    try:
        parts = httpx.URL(url.strip())
    except httpx.InvalidURL as error:
        raise WrongCall(f"--url: {error}.") from error
    if parts.userinfo:
        raise WrongCall("--url must hold no password. The key goes in CRASHLAB_API_KEY.")
    if parts.scheme not in ("http", "https") or not parts.host:
        raise WrongCall(f"--url must start with http:// or https://; got {quoted(url)}.")
    return url


@contextmanager
def connect(url: str | None, markets: MarketSettings, *, listen: bool = False) -> Iterator[Client]:
    """With `listen`, other processes can reach the client's URL too."""
    if url is not None:
        with Client(base_url=_checked(url)) as client:
            yield client
        return
    from crashlab_cli.embedded import embedded_lab

    configure_logs("warning")
    with embedded_lab(markets, listen=listen) as lab:
        yield Client(lab.api_key, lab.url, transport=lab.transport)


def require_api_key() -> None:
    key = os.getenv("CRASHLAB_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise WrongCall("--url needs one of that deployment's API keys in CRASHLAB_API_KEY.")


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn an expected failure into a message and an exit status."""
    try:
        yield
    except StartupError as error:
        fail(str(error), Exit.WRONG_CALL)
    except CrashlabError as error:
        fail(error.message, Exit.WRONG_CALL if is_callers_fault(error) else Exit.LAB_FAILED)
