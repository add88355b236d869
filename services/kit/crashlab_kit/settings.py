"""Settings. Each field is an option of `crashlab serve` and the variable CRASHLAB_<NAME>."""

import ipaddress
import re
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from crashlab_kit.urls import server_url

Port = Annotated[int, Field(ge=0, le=65_535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CRASHLAB_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )


class ProcessSettings(Settings):
    host: str = Field("127.0.0.1", description="The address that every port binds.")
    grpc_port: Port = Field(50051, description="The gRPC port.")
    metrics_port: Port = Field(9464, description="The port of Prometheus metrics and of probes.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least important lines that are logged."
    )
    drain_seconds: float = Field(
        0, ge=0, le=3_600, description="How long to go on serving after SIGTERM, while not ready."
    )
    grace_seconds: float = Field(
        10, ge=0, le=3_600, description="How long calls in flight may take to end after the drain."
    )
    max_in_flight: int = Field(
        1_000, ge=1, description="How many calls a service holds at once. It sheds the rest."
    )
    max_streams: int = Field(
        10_000, ge=1, description="How many event streams a service holds at once."
    )


class RateSettings(Settings):
    rate_limits: Literal["on", "off"] = Field(
        "on", description="Whether accounts and addresses are held to their limits."
    )
    redis_url: SecretStr | None = Field(
        None, description="A Redis in which replicas share rate limits: redis://host:6379/0."
    )

    @field_validator("redis_url")
    @classmethod
    def _redis(cls, secret: SecretStr | None) -> SecretStr | None:
        return server_url(secret, ["redis", "rediss"]) if secret else None


class TrustSettings(Settings):
    """How services prove themselves to each other over gRPC."""

    service_token: SecretStr | None = Field(
        None,
        description="The secret that our services share. Of several, comma-separated, "
        "the first is sent and all are accepted.",
    )
    service_names: str = Field(
        "", description="The names in our services' client certificates, comma-separated."
    )
    allow_unauthenticated: bool = Field(
        False, description="Let market and runs listen beyond loopback without a credential."
    )
    tls_cert_file: FilePath | None = Field(
        None, description="This process's PEM certificate chain. With it, the gRPC port is TLS."
    )
    tls_key_file: FilePath | None = Field(None, description="That certificate's PEM private key.")
    tls_ca_file: FilePath | None = Field(
        None, description="The CAs of the peers' certificates. With it, calls to peers use TLS."
    )
    tls_client_ca_file: FilePath | None = Field(
        None, description="The CAs of clients' certificates. With it, the gRPC port is mutual TLS."
    )

    @property
    def service_tokens(self) -> list[str]:
        return listed(self.service_token.get_secret_value()) if self.service_token else []

    @field_validator("service_token")
    @classmethod
    def _unguessable(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None:
            tokens = listed(secret.get_secret_value())
            if not tokens or not all(re.fullmatch("[!-~]{16,}", token) for token in tokens):
                raise ValueError("Use 16 or more ASCII characters, as from `openssl rand -hex 32`.")
        return secret

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.tls_cert_file) != bool(self.tls_key_file):
            raise ValueError("--tls-cert-file and --tls-key-file go together.")
        if self.tls_client_ca_file and not self.tls_cert_file:
            raise ValueError("--tls-client-ca-file needs --tls-cert-file and --tls-key-file.")
        if self.service_names and not self.tls_client_ca_file:
            raise ValueError("--service-names needs --tls-client-ca-file, to verify those names.")
        return self


def listed(text: str) -> list[str]:
    """The items of a setting that holds several."""
    return text.replace(",", " ").split()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
