"""Settings. Each field is an option of `crashlab serve` and the variable CRASHLAB_<NAME>."""

import ipaddress
from typing import Annotated, Literal

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

Port = Annotated[int, Field(ge=0, le=65_535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CRASHLAB_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )


class ProcessSettings(Settings):
    host: str = Field("127.0.0.1", description="The address that every port binds.")
    grpc_port: Port = Field(50051, description="The gRPC port.")
    metrics_port: Port = Field(9464, description="The port of Prometheus metrics.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least important lines that are logged."
    )
    grace_seconds: float = Field(
        10, ge=0, description="How long calls in flight may take to end at shutdown."
    )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
