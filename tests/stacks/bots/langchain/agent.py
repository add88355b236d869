"""A LangChain agent whose tools come over MCP. Each call starts the server anew."""

import asyncio

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient


async def main():
    server = {"transport": "stdio", "command": "crashlab", "args": ["mcp", "run"]}
    tools = await MultiServerMCPClient({"crashlab": server}).get_tools()
    agent = create_agent("openai:gpt-4.1", tools)
    state = await agent.ainvoke({"messages": "Read your task with get_context, and carry it out."})
    print(state["messages"][-1].text)


asyncio.run(main())
