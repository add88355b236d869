from ipaddress import IPv4Address
from pathlib import Path
from typing import Self

from pydantic import Field, IPvAnyAddress, model_validator

from crashlab_kit.settings import Port, Settings


class EnvoySettings(Settings):
    """Files are named as Envoy will find them, and need not be here."""

    gateway_addr: str = Field(description="The gateways, as host:port. A name may have many.")
    policy_addr: str = Field(description="The policy service's replicas, likewise.")
    host: IPvAnyAddress = Field(
        IPv4Address("127.0.0.1"), description="The address that the three listeners bind."
    )
    port: Port = Field(8080, description="The public port.")
    grpc_port: Port = Field(50051, description="The internal port, for the policy service.")
    metrics_port: Port = Field(9464, description="The port of Prometheus metrics and of probes.")
    admin_port: Port = Field(9901, description="Envoy's admin port, always on loopback.")
    proxy_hops: int = Field(
        0, ge=0, le=16, description="How many proxies in front of Envoy add to X-Forwarded-For."
    )
    https_cert_file: Path | None = Field(
        None, description="A PEM certificate chain. With it, the public port is HTTPS."
    )
    https_key_file: Path | None = Field(None, description="That certificate's PEM private key.")
    tls_cert_file: Path | None = Field(
        None, description="Envoy's own PEM chain, for the internal port and the policy service."
    )
    tls_key_file: Path | None = Field(None, description="That certificate's PEM private key.")
    tls_ca_file: Path | None = Field(
        None, description="The CAs of the policy service's certificate. With it, calls use TLS."
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.https_cert_file) != bool(self.https_key_file):
            raise ValueError("--https-cert-file and --https-key-file go together.")
        if bool(self.tls_cert_file) != bool(self.tls_key_file):
            raise ValueError("--tls-cert-file and --tls-key-file go together.")
        ports = [self.port, self.grpc_port, self.metrics_port, self.admin_port]
        if 0 in ports or len(set(ports)) < len(ports):
            raise ValueError("Envoy needs four different ports, none of them 0.")
        return self
