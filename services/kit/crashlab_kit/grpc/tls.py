"""gRPC's credentials from PEM files, which may be renewed while the process runs."""

import ssl
from pathlib import Path
from typing import NamedTuple

import grpc
import structlog

from crashlab_kit.errors import StartupError
from crashlab_kit.settings import TrustSettings
from crashlab_kit.telemetry.metrics import CERTIFICATE_EXPIRY

log = structlog.get_logger()


class Pems(NamedTuple):
    key: bytes | None = None
    chain: bytes | None = None
    authorities: bytes | None = None
    """Those that the other end's certificate must come from."""


# The files are tried with `ssl` first, as gRPC never says what is wrong with them.
def _authorities(path: Path, flag: str) -> bytes:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        return path.read_bytes()
    except OSError as error:
        raise StartupError(f"{flag}: cannot read PEM certificates from {path}: {error}") from error


def _key_and_chain(key: Path, chain: Path) -> tuple[bytes, bytes]:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, password="")
        return key.read_bytes(), chain.read_bytes()
    except OSError as error:
        raise StartupError(
            "--tls-cert-file and --tls-key-file must be a PEM certificate chain and its own "
            f"unencrypted key; {chain} and {key} are not: {error}"
        ) from error


def _expiries_s(pem: bytes | None) -> list[float]:
    from cryptography.x509 import load_pem_x509_certificates  # Slow, and only TLS needs it.

    return [each.not_valid_after_utc.timestamp() for each in load_pem_x509_certificates(pem or b"")]


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


class PemFiles:
    """Bad files stop the start. Later they are passed over: a renewal may be half written."""

    def __init__(self, trust: TrustSettings, authorities: Path | None, flag: str) -> None:
        self._paths = trust.tls_key_file, trust.tls_cert_file, authorities
        self._flag = flag
        self._seen = self._stamps()
        self.pems = self._read()
        if self.pems.chain:
            expiry = CERTIFICATE_EXPIRY.labels("--tls-cert-file")
            expiry.set_function(lambda: min(_expiries_s(self.current().chain)))
        if self.pems.authorities:  # While they change, the file holds the old one beside the new.
            expiry = CERTIFICATE_EXPIRY.labels(flag)
            expiry.set_function(lambda: max(_expiries_s(self.current().authorities)))

    def current(self) -> Pems:
        """Takes up files that have changed."""
        before, self._seen = self._seen, self._stamps()
        if self._seen != before:
            try:
                self.pems = self._read()
            except StartupError as error:
                log.warning("certificates_not_renewed", cause=str(error))
            else:
                log.info("certificates_renewed")
        return self.pems

    def _stamps(self) -> list[object]:
        return [_stamp(path) for path in self._paths if path]

    def _read(self) -> Pems:
        key, chain, authorities = self._paths
        own = Pems(*_key_and_chain(key, chain)) if key and chain else Pems()
        trusted = _authorities(authorities, self._flag) if authorities else None
        return own._replace(authorities=trusted)


def server_credentials(trust: TrustSettings) -> grpc.ServerCredentials | None:
    if trust.tls_cert_file is None:
        return None
    files = PemFiles(trust, trust.tls_client_ca_file, "--tls-client-ca-file")
    served = files.pems

    def current() -> grpc.ServerCertificateConfiguration:
        key, chain, authorities = served
        return grpc.ssl_server_certificate_configuration([(key or b"", chain or b"")], authorities)

    def before_handshake() -> grpc.ServerCertificateConfiguration | None:
        nonlocal served
        before, served = served, files.current()
        return None if served is before else current()

    mutual = trust.tls_client_ca_file is not None
    return grpc.dynamic_ssl_server_credentials(current(), before_handshake, mutual)  # type: ignore[arg-type]


def client_files(trust: TrustSettings) -> PemFiles | None:
    return PemFiles(trust, trust.tls_ca_file, "--tls-ca-file") if trust.tls_ca_file else None


def channel_credentials(pems: Pems) -> grpc.ChannelCredentials:
    return grpc.ssl_channel_credentials(pems.authorities, pems.key, pems.chain)
