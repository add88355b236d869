"""Serving the guard's tools over standard input and output."""

import asyncio
import inspect
import json
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError
from web3 import HTTPProvider, Web3

from crashlab.guard import STOCK_FACTORY, Guard, ReadError, create_guard
from crashlab_lab.mcp.guard.settings import GuardSettings
from crashlab_lab.mcp.guard.tools import TOOLS

_INSTRUCTIONS = (
    "Checks to make before trading or valuing a stock token on Robinhood Chain. "
    "An error is not an answer: do not trade on one."
)
_RPC_TIMEOUT_S = 10


def _result(body: dict[str, Any], *, is_error: bool = False) -> types.CallToolResult:
    text = types.TextContent(text=json.dumps(body))
    return types.CallToolResult(content=[text], structured_content=body, is_error=is_error)


def _error(code: str, message: str) -> types.CallToolResult:
    return _result({"error": {"code": code, "message": message}}, is_error=True)


def _answer(guard: Guard, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    if name not in TOOLS:
        return _error("unknown_tool", f"The tools are {', '.join(TOOLS)}.")
    try:
        return _result(TOOLS[name].model_validate(arguments).ask(guard).model_dump(mode="json"))
    except ValidationError as error:
        problems = (f"{problem['loc'][0]}: {problem['msg']}." for problem in error.errors())
        return _error("invalid_arguments", " ".join(problems))
    except ValueError as error:
        return _error("invalid_arguments", str(error))
    except ReadError as error:
        return _error("read_failed", str(error))


def _server(guard: Guard) -> Server[Any]:
    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=inspect.getdoc(tool),
                    input_schema=tool.model_json_schema(),
                    annotations=types.ToolAnnotations(read_only_hint=True),
                )
                for name, tool in TOOLS.items()
            ]
        )

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        return await asyncio.to_thread(_answer, guard, call.name, call.arguments or {})

    return Server(
        "crashlab-guard",
        version=version("crashlab"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve(settings: GuardSettings) -> None:
    """Until the client closes standard input. The chain is first read by the first call."""
    url = settings.rpc_url.get_secret_value()
    guard = create_guard(
        Web3(HTTPProvider(url, request_kwargs={"timeout": _RPC_TIMEOUT_S})),
        settings.registry or STOCK_FACTORY,
        settings.session,
        feeds=settings.feeds,
        wallet=settings.wallet,
    )
    server = _server(guard)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
