"""A request and its reply as plain values, and httpx as the usual way to exchange them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import httpx


class Request(NamedTuple):
    method: str
    url: str
    headers: dict[bytes, bytes]
    body: bytes


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str


class Wire(ABC):
    """A transport that is also a Wire is used as one, which spares it httpx's costly objects."""

    @abstractmethod
    def exchange(self, request: Request) -> Reply:
        """Raises `httpx.TransportError` if no reply comes."""


def _built(http: httpx.Client | httpx.AsyncClient, request: Request) -> httpx.Request:
    method, url, headers, body = request
    return http.build_request(method, url, headers=headers, content=body or None)


def _reply(response: httpx.Response) -> Reply:
    return Reply(response.status_code, response.content, response.headers.get("Retry-After", ""))


class HttpWire(Wire):
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def exchange(self, request: Request) -> Reply:
        return _reply(self._http.send(_built(self._http, request)))


class AsyncHttpWire:
    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http

    async def exchange(self, request: Request) -> Reply:
        return _reply(await self._http.send(_built(self._http, request)))
