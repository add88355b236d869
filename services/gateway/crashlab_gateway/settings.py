import re
from ipaddress import ip_network
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from crashlab_kit.settings import Port, RateSettings, listed
from crashlab_kit.urls import server_url

ANY_DOMAIN = "*"


class GatewaySettings(RateSettings):
    port: Port = Field(8787, description="The public HTTP port.")
    runs_addr: str | None = Field(None, description="The runs service, as host:port.")
    trusted_proxies: str = Field(
        "", description="Addresses or networks, comma-separated, whose X-Forwarded-For counts."
    )
    public_url: str = Field(
        "", description="Where people reach this server, for links: https://lab.example.com."
    )
    smtp_url: SecretStr | None = Field(
        None, description="Sends sign-in links: smtp://user:password@host:587, or smtps://."
    )
    mail_from: str | None = Field(
        None, description="Who sign-in links are from. By default, crashlab@ the public URL's host."
    )
    signup_domains: str = Field(
        "",
        description="The mail domains that may open accounts, comma-separated, or * for any. "
        "Beyond loopback, none may by default.",
    )

    @field_validator("public_url")
    @classmethod
    def _origin(cls, text: str) -> str:
        url = text.strip().rstrip("/").lower()
        if url and not re.fullmatch(r"https?://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?", url):
            raise ValueError("must be like https://lab.example.com, with no path")
        return url

    @field_validator("smtp_url")
    @classmethod
    def _smtp(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is None:
            return None
        secret = server_url(secret, ["smtp", "smtps"])
        server = urlsplit(secret.get_secret_value())
        try:
            is_whole = server.hostname and server.port != 0
        except ValueError:  # Its message quotes the port, which may be half of a password.
            is_whole = False
        if not is_whole:
            raise ValueError("must be like smtp://user:password@host:587")
        return secret

    @field_validator("mail_from")
    @classmethod
    def _sender(cls, text: str | None) -> str | None:
        if text and not re.fullmatch(r"[^@\s<>]+@[\w.-]+|.*<[^@\s<>]+@[\w.-]+>", text.strip()):
            raise ValueError("must be like lab@example.com, or Lab <lab@example.com>")
        return text and text.strip()

    @field_validator("signup_domains")
    @classmethod
    def _domains(cls, text: str) -> str:
        domains = [domain.removeprefix("@") for domain in listed(text.lower())]
        if domains != [ANY_DOMAIN] and not all(
            re.fullmatch(r"[\w-]+(\.[\w-]+)*", domain) for domain in domains
        ):
            raise ValueError(
                "must be * or like example.com,example.org. Name each subdomain in full"
            )
        return ",".join(domains)

    @field_validator("trusted_proxies")
    @classmethod
    def _networks(cls, text: str) -> str:
        return ",".join(str(ip_network(part, False)) for part in text.replace(",", " ").split())
