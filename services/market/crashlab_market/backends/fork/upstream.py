"""The endpoint that is forked. Its URL often holds a key, so no message here repeats it.

Nor do they repeat the endpoint's own words, which can quote the URL.
"""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self

import aiohttp
from pydantic import SecretStr

from crashlab_market.backends.anvil.process import question

_PAUSES_S = (0.25, 0.5, 1, 2, 4)
_MAX_RETRY_AFTER_S = 4
_ATTEMPT_S, _READ_S = 10, 30
_AT_ONCE = 8
_PRUNED = re.compile(
    "metadata is not found|historical state|missing trie node|state.* (is not available|pruned)",
    re.IGNORECASE,
)
_THROTTLED = re.compile("rate.?limit|too many requests", re.IGNORECASE)
_THROTTLING = "is rate-limiting us (HTTP 429). Try later, or use another endpoint"


class UpstreamError(Exception):
    def __init__(self, problem: str) -> None:
        super().__init__(f"The endpoint at --fork-url {problem}.")


class _Passing(UpstreamError):
    """Worth another try."""

    def __init__(self, problem: str, wait_s: float = 0) -> None:
        super().__init__(problem)
        self.wait_s = wait_s


def _unreachable(error: Exception) -> _Passing:
    if isinstance(error, TimeoutError):
        return _Passing(f"did not answer within {_ATTEMPT_S} s")
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return _Passing("has a host name that does not resolve")
    if isinstance(error, aiohttp.ClientSSLError):
        return _Passing("failed the TLS handshake")
    if isinstance(error, aiohttp.ClientOSError) and error.errno:
        return _Passing(f"cannot be reached: {os.strerror(error.errno).lower()}")
    return _Passing("dropped the connection")


def _rpc_failure(error: Any) -> UpstreamError:
    if _PRUNED.search(str(error)):
        return UpstreamError(
            "no longer has the state of the forked block: it is pruned. "
            "Use an archive endpoint, or a newer --fork-block"
        )
    if _THROTTLED.search(str(error)):
        return _Passing(_THROTTLING)
    code = error.get("code") if isinstance(error, dict) else None
    return _Passing(f"refused a read with JSON-RPC error {code if isinstance(code, int) else '?'}")


def _result(status: int, retry_after: str, body: bytes) -> Any:
    if status == 429:
        wait_s = float(retry_after) if retry_after.isdecimal() else 0
        raise _Passing(_THROTTLING, min(wait_s, _MAX_RETRY_AFTER_S))
    if status == 401:
        raise UpstreamError("refused the URL's key (HTTP 401)")
    if status == 403:
        raise _Passing("answered HTTP 403: it is throttling us, or refuses the URL's key")
    try:
        reply = json.loads(body)
        if reply.get("error"):
            raise _rpc_failure(reply["error"])
        return reply["result"]
    except (ValueError, AttributeError, KeyError):
        kind = _Passing if status >= 500 else UpstreamError
        raise kind(f"answered HTTP {status} with something other than JSON-RPC") from None


class Upstream:
    def __init__(self, url: SecretStr, http: aiohttp.ClientSession) -> None:
        self._url = url
        self._http = http

    @classmethod
    @asynccontextmanager
    async def connected(cls, url: SecretStr) -> AsyncIterator[Self]:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=_AT_ONCE),
            timeout=aiohttp.ClientTimeout(total=_ATTEMPT_S),
            headers={"Content-Type": "application/json", "User-Agent": "crashlab"},
            trust_env=True,
        ) as http:
            yield cls(url, http)

    async def read(self, method: str, *params: Any) -> Any:
        body, clock = question(method, *params).body, asyncio.get_running_loop().time
        last_start_s = clock() + _READ_S - _ATTEMPT_S
        for pause_s in _PAUSES_S:
            try:
                return await self._attempt(body)
            except _Passing as trouble:
                wait_s = max(pause_s, trouble.wait_s)
                if clock() + wait_s > last_start_s:
                    raise
                await asyncio.sleep(wait_s)
        return await self._attempt(body)

    async def _attempt(self, body: bytes) -> Any:
        try:
            async with self._http.post(self._url.get_secret_value(), data=body) as response:
                reply = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _unreachable(error) from None
        return _result(response.status, response.headers.get("Retry-After", ""), reply)
