"""The MCP servers: a run's tools, and the guard's."""
