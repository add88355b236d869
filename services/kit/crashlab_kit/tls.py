"""gRPC's credentials from PEM files. They are tried first, as gRPC never says what is wrong."""

import ssl
from pathlib import Path

import grpc

from crashlab_kit.errors import StartupError
from crashlab_kit.settings import TrustSettings


def _authorities(path: Path, flag: str) -> bytes:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        return path.read_bytes()
    except OSError as error:
        raise StartupError(f"{flag}: cannot read PEM certificates from {path}: {error}") from error


def _key_and_chain(trust: TrustSettings) -> tuple[bytes, bytes] | None:
    key, chain = trust.tls_key_file, trust.tls_cert_file
    if key is None or chain is None:
        return None
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, password="")
        return key.read_bytes(), chain.read_bytes()
    except OSError as error:
        raise StartupError(
            "--tls-cert-file and --tls-key-file must be a PEM certificate chain and its own "
            f"unencrypted key; {chain} and {key} are not: {error}"
        ) from error


def server_credentials(trust: TrustSettings) -> grpc.ServerCredentials | None:
    if (pair := _key_and_chain(trust)) is None:
        return None
    path = trust.tls_client_ca_file
    authorities = _authorities(path, "--tls-client-ca-file") if path else None
    return grpc.ssl_server_credentials([pair], authorities, require_client_auth=bool(authorities))


def channel_credentials(trust: TrustSettings) -> grpc.ChannelCredentials | None:
    if trust.tls_ca_file is None:
        return None
    key, chain = _key_and_chain(trust) or (None, None)
    return grpc.ssl_channel_credentials(
        _authorities(trust.tls_ca_file, "--tls-ca-file"), key, chain
    )
