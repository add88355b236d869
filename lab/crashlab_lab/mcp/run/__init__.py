"""`crashlab mcp run`: one run's tools for any MCP client."""
