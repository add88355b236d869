"""One anvil process on loopback, which cannot outlive this one."""

import asyncio
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import aiohttp
from pydantic_core import to_json

from crashlab_kit.errors import StartupError
from crashlab_kit.json_rpc import RpcCode
from crashlab_kit.telemetry.dependencies import calling

FIRST_BLOCK = 1_000_000
"""Where a chain that is no fork opens. Bots look back, as to the head less 10,000 blocks."""

_START_S = 120
_OPTIONS = (
    "--host=127.0.0.1",
    "--hardfork=prague",
    "--color=never",
    "--disable-console-log",
)
_TOO_LONG = {"code": RpcCode.SERVER, "message": "limit reached: the trace of its calls is too long"}

# The shell becomes anvil, and leaves behind a watcher of our pipe. The pipe closes however we end,
# SIGKILL included, and the watcher then kills its process group: itself and anvil.
_TETHER = 'exec 3<&0; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


class RpcError(Exception):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.code: int = error["code"]
        self.data: Any = error.get("data")


class Question(NamedTuple):
    method: str
    body: bytes


def question(method: str, *params: Any) -> Question:
    return Question(
        method, to_json({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    )


class Anvil:
    def __init__(self, process: asyncio.subprocess.Process, address: str) -> None:
        self.url = f"http://{address}"
        self._process = process
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self._idle: list[aiohttp.ClientWebSocketResponse] = []
        self._drained = asyncio.create_task(self._drain())

    @classmethod
    async def start(cls, binary: Path, options: Sequence[str], memory_mb: int = 0) -> Self:
        limits = f"ulimit -c 0; ulimit -d {memory_mb * 1024} 2>/dev/null; " if memory_mb else ""
        # Anvil takes settings from its environment, and would send a fork's reads to a proxy.
        foreign = re.compile("ANVIL_|FOUNDRY_|DAPP_|CRASHLAB_|.*_PROXY$", re.IGNORECASE)
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", limits + _TETHER, "sh", str(binary), *_OPTIONS, *options),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env={name: value for name, value in os.environ.items() if not foreign.match(name)},
            cwd="/",
            start_new_session=True,
        )
        try:
            return cls(process, await _listening(binary, process))
        except BaseException:
            await _end(process)
            raise

    async def send(self, asked: Question, max_reply_bytes: int | None = None) -> Any:
        """Raises `RpcError` for anvil's own errors, and `ConnectionError` when it is gone."""
        if self._http.closed:
            raise ConnectionError("anvil was stopped")
        try:
            with calling("anvil", asked.method):
                text = await self._reply_to(asked.body, max_reply_bytes)
        except aiohttp.ClientError as error:
            raise ConnectionError(str(error)) from error
        reply = {"error": _TOO_LONG} if text is None else json.loads(text)
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    async def request(self, method: str, *params: Any) -> Any:
        return await self.send(question(method, *params))

    async def ended(self) -> None:
        await asyncio.shield(self._drained)

    async def stop(self) -> None:
        await _end(self._process)
        await self._http.close()

    async def _reply_to(self, body: bytes, max_reply_bytes: int | None) -> str | None:
        """None if it is too long. With a limit it goes over HTTP, which gives the length first."""
        if max_reply_bytes is None:
            return await self._exchange(body)
        headers = {"Content-Type": "application/json"}
        async with self._http.post(self.url, data=body, headers=headers) as response:
            if (response.content_length or 0) > max_reply_bytes:
                return None
            return await response.text("utf-8")

    async def _exchange(self, body: bytes) -> str:
        """Over a WebSocket, which costs far less than a POST. Each takes one request at a time."""
        socket = (
            self._idle.pop()
            if self._idle
            else await self._http.ws_connect(self.url, max_msg_size=0)
        )
        try:
            await socket.send_frame(body, aiohttp.WSMsgType.TEXT)
            message = await socket.receive()
            if message.type is not aiohttp.WSMsgType.TEXT:
                raise ConnectionError("anvil hung up")
        except BaseException:
            await socket.close()
            raise
        self._idle.append(socket)
        return str(message.data)

    async def _drain(self) -> None:
        """Anvil would block on a full pipe."""
        assert self._process.stdout
        while await self._process.stdout.read(65_536):
            pass


async def _listening(binary: Path, process: asyncio.subprocess.Process) -> str:
    assert process.stdout
    said = ""
    try:
        async with asyncio.timeout(_START_S):
            async for line in process.stdout:
                if found := re.match(rb"Listening on (\S+)", line):
                    return found[1].decode()
                said += line.decode(errors="replace")
    except TimeoutError:
        raise StartupError(f"{binary} was not listening after {_START_S} s.") from None
    if "GLIBC_" in said:
        raise StartupError(
            f"{binary} needs glibc 2.35, as in Ubuntu 22.04 or Debian 12, and this system's is "
            "older. Name a static build of anvil, such as Foundry's for Alpine, in CRASHLAB_ANVIL."
        )
    raise StartupError(f"{binary} ended as it started: {said.strip()[-1_000:] or 'no output'}")


async def _end(process: asyncio.subprocess.Process) -> None:
    assert process.stdin
    process.stdin.close()
    await process.wait()
