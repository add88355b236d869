"""What stands between anvil and the forked endpoint: reads only, at one block, each made once.

Anvil is given the relay's address, so the endpoint's URL is in no command line or error of anvil's.
"""

import json
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from aiohttp import web
from async_lru import alru_cache

from crashlab_kit.errors import StartupError
from crashlab_market.backends.anvil.node import upstream_fault
from crashlab_market.backends.fork.upstream import Upstream, UpstreamError

_STATE_READS = {"eth_getBalance", "eth_getCode", "eth_getStorageAt", "eth_getTransactionCount"}
# Arbitrum's headers lack these, and some releases of anvil will not run without them.
_BLOB_FIELDS = {"blobGasUsed": "0x0", "excessBlobGas": "0x0"}
_NO_SUCH_METHOD, _INTERNAL = -32601, -32603


class Relay:
    def __init__(self, upstream: Upstream, block: dict[str, Any], kept: sqlite3.Connection) -> None:
        self._upstream = upstream
        self._block: dict[str, Any] = _BLOB_FIELDS | block | {"transactions": []}
        self._kept = kept
        self.read = alru_cache(maxsize=4_096)(self._read)
        self.url = ""

    async def _read(self, method: str, *params: str) -> str:
        """State at the forked block."""
        key = " ".join((method, *params)).lower()
        # The file only saves time, so trouble with it is no reason to fail.
        with suppress(sqlite3.Error):
            for (kept,) in self._kept.execute("SELECT result FROM reads WHERE key = ?", [key]):
                return str(kept)
        result = await self._upstream.read(method, *params, self._block["number"])
        if not (isinstance(result, str) and result.startswith("0x")):
            raise UpstreamError(f"answered {method} with no value")
        with suppress(sqlite3.Error):
            self._kept.execute("INSERT OR IGNORE INTO reads VALUES (?, ?)", [key, result])
        return result

    async def answer(self, request: web.Request) -> web.Response:
        asked = json.loads(await request.read())
        method, params = asked["method"], asked.get("params") or []
        reply: dict[str, Any] = {"jsonrpc": "2.0", "id": asked["id"]}
        if method in _STATE_READS:
            try:
                reply["result"] = await self.read(method, *params[:-1])
            except UpstreamError as error:
                reply["error"] = {"code": _INTERNAL, "message": upstream_fault(str(error))}
        elif method in ("eth_getBlockByNumber", "eth_getBlockByHash"):
            ours = ("latest", self._block["number"], self._block["hash"])
            reply["result"] = self._block if params[0] in ours else None
        else:
            reply["error"] = {"code": _NO_SUCH_METHOD, "message": "Method not found"}
        return web.json_response(reply)


def _kept_reads(file: Path | None) -> sqlite3.Connection:
    try:
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
        kept = sqlite3.connect(file or ":memory:", isolation_level=None, timeout=1)
        kept.executescript(
            "PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS reads (key TEXT PRIMARY KEY, result TEXT NOT NULL);"
        )
    except (OSError, sqlite3.Error) as error:
        raise StartupError(
            f"Cannot keep the fork's reads in {file}: {error}. Delete it, or set --cache-dir."
        ) from error
    return kept


@asynccontextmanager
async def relaying(
    upstream: Upstream, block: dict[str, Any], file: Path | None
) -> AsyncIterator[Relay]:
    """Serve on loopback. Reads are kept in the file, if there is one, for other processes."""
    with closing(_kept_reads(file)) as kept:
        relay = Relay(upstream, block, kept)
        app = web.Application()
        app.router.add_post("/", relay.answer)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            relay.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield relay
        finally:
            await runner.cleanup()
