from ipaddress import ip_network
from typing import Literal

from pydantic import Field, SecretStr, field_validator

from crashlab_kit.settings import Port, Settings
from crashlab_kit.urls import server_url


class GatewaySettings(Settings):
    port: Port = Field(8787, description="The public HTTP port.")
    runs_addr: str | None = Field(None, description="The runs service, as host:port.")
    rate_limits: Literal["on", "off"] = Field("on", description="Whether rates are limited per IP.")
    redis_url: SecretStr | None = Field(
        None, description="A Redis in which replicas share rate limits: redis://host:6379/0."
    )
    trusted_proxies: str = Field(
        "", description="Addresses or networks, comma-separated, whose X-Forwarded-For counts."
    )

    @field_validator("redis_url")
    @classmethod
    def _redis(cls, secret: SecretStr | None) -> SecretStr | None:
        return server_url(secret, ["redis", "rediss"]) if secret else None

    @field_validator("trusted_proxies")
    @classmethod
    def _networks(cls, text: str) -> str:
        return ",".join(str(ip_network(part, False)) for part in text.replace(",", " ").split())
