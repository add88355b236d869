"""An agent of the OpenAI Agents SDK, whose tools come over MCP."""

import asyncio

from agents import Agent, Runner
from agents.mcp import MCPServerStdio


async def main():
    server = {"command": "crashlab", "args": ["mcp", "run"]}
    async with MCPServerStdio(server, client_session_timeout_seconds=120) as tools:
        agent = Agent(name="Trader", model="gpt-4.1", mcp_servers=[tools])
        result = await Runner.run(agent, "Read your task with get_context, and carry it out.")
    print(result.final_output)


asyncio.run(main())
