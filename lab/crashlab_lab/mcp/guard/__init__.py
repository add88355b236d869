"""The guard as an MCP server, for models and for agents in any language."""
