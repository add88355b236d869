"""Reaching a lab: one started in this process, or a deployment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from crashlab import Client, CrashlabError, RunOptions, Scenario
from crashlab_kit.text import quoted
from crashlab_lab.errors import WrongCall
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
        if markets.fork_url:
            raise WrongCall(
                "--url and --fork-url (or CRASHLAB_FORK_URL) do not go together: "
                "a deployment has its own fork."
            )
        with Client(base_url=_checked(url)) as client:
            yield client
        return
    from crashlab_host.embedded import embedded_lab

    with embedded_lab(markets, listen=listen) as lab:
        yield Client(lab.api_key, lab.url, transport=lab.transport)


def chosen_market(markets: MarketSettings) -> str | None:
    """The market, if the user named one."""
    return markets.market if "market" in markets.model_fields_set else None


def chosen_chain(markets: MarketSettings) -> str | None:
    """The chain's name or file, if the user named one."""
    return markets.chain if "chain" in markets.model_fields_set else None


def chain_options(markets: MarketSettings) -> RunOptions:
    """What asks a deployment for the user's chain. A lab of our own has it as its default."""
    if chosen_chain(markets) is None:
        return RunOptions()
    profile, toml = markets.chosen_chain
    return RunOptions(chain=profile.name, chain_toml=toml)


def require_api_key() -> None:
    key = os.getenv("CRASHLAB_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise WrongCall("--url needs one of that deployment's API keys in CRASHLAB_API_KEY.")


def fetch_catalogue(client: Client) -> list[Scenario]:
    stranger = WrongCall(f"{client.base_url} does not answer as a Crashlab gateway. Check --url.")
    try:
        return client.list_scenarios()
    except CrashlabError as error:
        if 0 < error.status < 429:
            raise stranger from error
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise stranger from error
