"""Sends connections to outside hosts through the proxy, for clients that would not go by it."""

from __future__ import annotations

import os

from . import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PROXY = "127.0.0.1", int(os.environ["CRASHLAB_PROXY_PORT"])
_LOCAL_NAMES = ("", "localhost", "0.0.0.0", "::", "::1", os.uname()[1].lower())
_TRUSTED_FILE = os.getenv("REQUESTS_CA_BUNDLE", "")


def _text(host: str | bytes | None) -> str:
    return host.decode() if isinstance(host, bytes) else host or ""


def _is_local(host: str) -> bool:
    is_loopback = host.startswith("127.") and host.replace(".", "").isdecimal()
    return is_loopback or host.lower() in _LOCAL_NAMES


def _address_for(host: Any) -> Any:
    """No name server can be reached, so the proxy is asked."""
    from _socket import socket

    name = _text(host)
    if _is_local(name) or ":" in name or name.replace(".", "").isdecimal():
        return host
    proxy = socket()
    try:
        proxy.connect(_PROXY)
        proxy.sendall(b"LOOKUP " + name.encode("idna") + b"\r\n\r\n")
        return proxy.recv(64).decode() or host
    finally:
        proxy.close()


def _patch_socket(socket: Any) -> None:
    getaddrinfo, gethostbyname = socket.getaddrinfo, socket.gethostbyname
    connect, connect_ex = socket.socket.connect, socket.socket.connect_ex

    def steer(sock: Any, address: Any) -> bool:
        is_tcp = (
            sock.family in (socket.AF_INET, socket.AF_INET6) and sock.type == socket.SOCK_STREAM
        )
        if not is_tcp or _is_local(_text(address[0])):
            return False
        host = _text(address[0])
        target = f"[{host}]" if ":" in host else host.encode("idna").decode()
        timeout = sock.gettimeout()
        sock.settimeout(None)  # The proxy is on loopback, so even an event loop can wait for it.
        try:
            connect(
                sock, _PROXY if sock.family == socket.AF_INET else ("::ffff:127.0.0.1", _PROXY[1])
            )
            os.write(sock.fileno(), f"STEER {target}:{address[1]}\r\n\r\n".encode())
        finally:
            sock.settimeout(timeout)
        return True

    def steered_getaddrinfo(host: Any, port: Any, family: int = 0, *rest: Any, **named: Any) -> Any:
        address = _address_for(host)
        return getaddrinfo(
            address, port, family if address is host else socket.AF_INET, *rest, **named
        )

    socket.getaddrinfo = steered_getaddrinfo
    socket.gethostbyname = lambda host: gethostbyname(_address_for(host))
    socket.socket.connect = lambda sock, to: None if steer(sock, to) else connect(sock, to)
    socket.socket.connect_ex = lambda sock, to: 0 if steer(sock, to) else connect_ex(sock, to)


def _patch_aiohttp(aiohttp: Any) -> None:
    """With aiodns or uvloop it bypasses `socket`, and by default it ignores proxy variables."""
    request = aiohttp.ClientSession._request

    def through_the_proxy(session: Any, method: str, url: Any, **options: Any) -> Any:
        host = session._build_url(url).host
        if isinstance(session.connector, aiohttp.TCPConnector) and not _is_local(host or ""):
            options["proxy"] = options.get("proxy") or "http://{}:{}".format(*_PROXY)
        return request(session, method, url, **options)

    aiohttp.ClientSession._request = through_the_proxy


def _patch_certifi(certifi: Any) -> None:
    """Some clients ask it for the authorities to trust, whatever the variables say."""
    certifi.where = lambda: _TRUSTED_FILE


def install() -> None:
    when_imported("socket", _patch_socket)
    when_imported("aiohttp", _patch_aiohttp)
    if os.path.basename(_TRUSTED_FILE).startswith("trusted-"):  # noqa: PTH119
        when_imported("certifi", _patch_certifi)
