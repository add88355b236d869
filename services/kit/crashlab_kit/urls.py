"""Addresses of servers that may hold a password."""

from collections.abc import Sequence

from pydantic import SecretStr

SQLITE_URL_PREFIX = "sqlite:///"


def server_url(secret: SecretStr, schemes: Sequence[str]) -> SecretStr:
    """Refuse a URL in which a client would take part of the password for a host, and log it."""
    url = secret.get_secret_value().strip()
    scheme, _, rest = url.partition("://")
    if scheme not in schemes:
        raise ValueError(f"must start with {' or '.join(f'{name}://' for name in schemes)}")
    credentials, _, _ = rest.rpartition("@")
    if any(mark in credentials for mark in "@/?#"):
        raise ValueError("write @ / ? # in a user or password as %40 %2F %3F %23")
    return SecretStr(url)


def database_url(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    if not url.startswith(SQLITE_URL_PREFIX):
        return server_url(secret, ["postgresql", "postgres"])
    if url.removeprefix(SQLITE_URL_PREFIX) in ("", ":memory:"):
        raise ValueError(f"{SQLITE_URL_PREFIX} must be followed by the path of a file")
    return SecretStr(url)
