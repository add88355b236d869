"""The guard as an MCP server, for agents that are not written in Python."""
