import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator
from pydantic_settings import NoDecode

from crashlab_kit.settings import listed
from crashlab_lab.aliases import AliasedSettings


def _address(text: str) -> str:
    if not re.fullmatch("0x[0-9a-f]{40}", text.strip().lower()):
        raise ValueError("An address is 0x and 40 hex digits.")
    return text.strip()


Address = Annotated[str, AfterValidator(_address)]


class GuardSettings(AliasedSettings):
    # No default: the replica has the real addresses, so a local chain would pass for the real one.
    rpc_url: SecretStr = Field(description="The chain's JSON-RPC endpoint, over HTTP or HTTPS.")
    registry: Address | None = Field(
        None, description="The issuer's token factory. By default, that of Robinhood Chain."
    )
    session: Literal["exchange", "feed"] = Field(
        "exchange", description="Whose hours say when the market is open and a round is stale."
    )
    feeds: Annotated[dict[Address, Address], NoDecode] = Field(
        {}, description="More price feeds, as TOKEN=FEED, comma-separated."
    )
    wallet: Address | None = Field(
        None, description="The trading account, to look up in the issuer's blocklist."
    )

    @field_validator("rpc_url")
    @classmethod
    def _is_http(cls, url: SecretStr) -> SecretStr:
        parts = urlsplit(text := url.get_secret_value().strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("Give a URL that starts with http:// or https://.")
        return SecretStr(text)

    @field_validator("feeds", mode="before")
    @classmethod
    def _pairs(cls, feeds: object) -> object:
        if not isinstance(feeds, str):
            return feeds
        pairs = [pair.split("=") for pair in listed(feeds)]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError("Give each feed as TOKEN=FEED, with no space around the sign.")
        return dict(pairs)
