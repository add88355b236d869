"""The baselines' services: our libraries and our messages, with nothing in the handlers.

Each answers as a recorded swap run was answered. The gateway calls the runs service, which makes
the calls that ours made to the market and the policy, and then one durable write.
"""

import asyncio
import pickle
import socket
import sqlite3
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import uvicorn
import uvloop
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from google.protobuf.message import Message

from bench.recording import Exchange, Rpc

Handler = Callable[[Any, Any], Awaitable[Message]]


class Started(NamedTuple):
    pid: int
    address: str


class _Part(NamedTuple):
    """What one process is to play."""

    service: str
    exchanges: list[Exchange]
    peers: Mapping[str, str]
    folder: Path


@contextmanager
def empty_service(
    service: str, exchanges: list[Exchange], folder: Path, **peers: str
) -> Iterator[Started]:
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        try:
            pickle.dump((service, exchanges, peers, folder), process.stdin)
            process.stdin.close()
            yield Started(process.pid, f"127.0.0.1:{int(process.stdout.readline())}")
        finally:
            process.kill()


def _stub(channel: Any, rpc: Rpc) -> Callable[[], Awaitable[Any]]:
    """Makes the recorded call."""
    codecs = type(rpc.request).SerializeToString, type(rpc.response).FromString
    call = channel.unary_unary(rpc.path, *codecs, _registered_method=True)  # As stubs do.
    return lambda: call(rpc.request)


def _tool(request: Any) -> str | None:
    return request.call.WhichOneof("tool") if hasattr(request, "call") else None


def _answering(responses: Mapping[str | None, Message]) -> Handler:
    async def answer(request: Message, _context: object) -> Message:
        return responses[_tool(request)]

    return answer


def _durable_writer(path: Path) -> Callable[[bytes], Awaitable[object]]:
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    database.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE events (body BLOB)"
    )
    thread, loop = ThreadPoolExecutor(1), asyncio.get_running_loop()
    insert = "INSERT INTO events VALUES (?)"
    return lambda body: loop.run_in_executor(thread, database.execute, insert, [body])


def _runs_handler(part: _Part) -> Handler:
    channels = {name: grpc.aio.insecure_channel(address) for name, address in part.peers.items()}
    write = _durable_writer(part.folder / "empty.db")
    plans = {
        _tool(own.request): ([_stub(channels[rpc.service], rpc) for rpc in onward], own.response)
        for *onward, own in (exchange.rpcs for exchange in part.exchanges)
    }

    async def answer(request: Message, _context: object) -> Message:
        calls, response = plans[_tool(request)]
        for call in calls:
            await call()
        await write(response.SerializeToString())
        return response

    return answer


async def _serve_grpc(part: _Part) -> None:
    rpcs = [rpc for each in part.exchanges for rpc in each.rpcs if rpc.service == part.service]
    responses = {_tool(rpc.request): rpc.response for rpc in rpcs}
    answer = _runs_handler(part) if part.service == "runs" else _answering(responses)
    server = grpc.aio.server()
    for rpc in rpcs:
        _, service, method = rpc.path.split("/")
        codecs = type(rpc.request).FromString, type(rpc.response).SerializeToString
        handlers = {method: grpc.unary_unary_rpc_method_handler(answer, *codecs)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


def _route(runs: grpc.aio.Channel, exchange: Exchange) -> Callable[[Request], Awaitable[Any]]:
    call = _stub(runs, exchange.rpcs[-1])

    async def answer(request: Request) -> JSONResponse:
        await request.body()
        await call()
        return JSONResponse(exchange.reply)

    return answer


async def _serve_http(part: _Part) -> None:
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    runs = grpc.aio.insecure_channel(part.peers["runs"])
    for exchange in part.exchanges:
        app.add_api_route(exchange.route, _route(runs, exchange), methods=[exchange.method])
    config = uvicorn.Config(app, http="h11", log_level="warning", timeout_keep_alive=600)
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    await uvicorn.Server(config).serve([listener])


if __name__ == "__main__":
    _part = _Part(*pickle.load(sys.stdin.buffer))
    uvloop.run(_serve_http(_part) if _part.service == "gateway" else _serve_grpc(_part))
