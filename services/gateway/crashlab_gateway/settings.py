from ipaddress import ip_network
from typing import Literal

from pydantic import Field, field_validator

from crashlab_kit.settings import Port, Settings


class GatewaySettings(Settings):
    port: Port = Field(8787, description="The public HTTP port.")
    runs_addr: str | None = Field(None, description="The runs service, as host:port.")
    rate_limits: Literal["on", "off"] = Field("on", description="Whether rates are limited per IP.")
    trusted_proxies: str = Field(
        "", description="Addresses or networks, comma-separated, whose X-Forwarded-For counts."
    )

    @field_validator("trusted_proxies")
    @classmethod
    def _networks(cls, text: str) -> str:
        return ",".join(str(ip_network(part, False)) for part in text.replace(",", " ").split())
