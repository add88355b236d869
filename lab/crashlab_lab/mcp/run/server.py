"""Serving a run's tools over standard input and output."""

from importlib.metadata import version
from typing import Any

import anyio.to_thread
from mcp import types
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.server.stdio import stdio_server

from crashlab.tools import TOOLS
from crashlab_lab.mcp.run.served_run import ServedRun

_INSTRUCTIONS = (
    "These tools control an on-chain wallet. Call get_context for your task, carry it "
    "out, and end with finish, defer or answer. Then tell the user the score that you are given."
)
_READING = ("get_", "list_", "search_")


async def serve(served: ServedRun) -> None:
    """Until the client closes standard input."""

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.input_schema,
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.name.startswith(_READING)
                    ),
                )
                for tool in TOOLS
            ]
        )

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        use_id = f"mcp-request-{context.request_id}"
        answer = await anyio.to_thread.run_sync(served.call, call.name, call.arguments, use_id)
        return types.CallToolResult(
            content=[types.TextContent(text=text) for text in answer.texts],
            is_error=answer.is_error,
        )

    server = Server(
        "crashlab",
        version=version("crashlab"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
