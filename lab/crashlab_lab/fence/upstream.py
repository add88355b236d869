"""The way out to an allowed host, which may lead through a proxy of the user's own."""

import asyncio
import ssl
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from crashlab_lab.fence.hosts import Endpoint

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_CONNECT_TIMEOUT_S = 30
_PROXY_PORTS = {"http": 80, "https": 443}
_SOCKS_PORT = 1080


class Upstream:
    def __init__(self, variables: Mapping[str, str]) -> None:
        def setting(name: str) -> str:
            return (variables.get(name) or variables.get(name.upper()) or "").strip()

        def proxy(scheme: str) -> str:
            url = setting(f"{scheme}_proxy") or setting("all_proxy")
            return url if "://" in url or not url else f"http://{url}"

        self._proxies = {scheme: proxy(scheme) for scheme in ("http", "https")}
        self._direct = [
            each.strip().lstrip("*.") or "*"
            for each in setting("no_proxy").split(",")
            if each.strip()
        ]

    def proxy_for(self, to: Endpoint, scheme: str = "https") -> str | None:
        names = (f".{to.host}", f".{to}")
        is_direct = any(
            each == "*" or name.endswith(f".{each}") for each in self._direct for name in names
        )
        return None if to.is_loopback or is_direct else self._proxies[scheme] or None

    def is_proxy(self, endpoint: Endpoint) -> bool:
        with suppress(ValueError):
            return any(Endpoint.parse(url) == endpoint for url in self._proxies.values() if url)
        return False

    async def connect(self, to: Endpoint) -> Streams:
        """Raises OSError."""
        assert to.port is not None
        async with asyncio.timeout(_CONNECT_TIMEOUT_S):
            if url := self.proxy_for(to):
                return await _through(url, to.host, to.port)
            return await asyncio.open_connection(to.host, to.port)


async def _through(proxy_url: str, host: str, port: int) -> Streams:
    from python_socks import ProxyError
    from python_socks.async_.asyncio.v2 import Proxy

    try:
        parts = urlsplit(proxy_url)
        # The library wants a port, and spells neither TLS nor a remote look-up in the scheme.
        address = (
            parts.netloc
            if parts.port
            else f"{parts.netloc}:{_PROXY_PORTS.get(parts.scheme, _SOCKS_PORT)}"
        )
        scheme = {"https": "http", "socks5h": "socks5"}.get(parts.scheme, parts.scheme)
        tls = ssl.create_default_context() if parts.scheme == "https" else None
        stream = await Proxy.from_url(f"{scheme}://{address}", proxy_ssl=tls).connect(host, port)
    except (ProxyError, ValueError) as error:
        raise ConnectionError(f"your proxy failed: {error}") from error
    return stream.reader, stream.writer
