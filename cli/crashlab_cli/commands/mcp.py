import typer

app = typer.Typer(name="mcp", help="Serve tools to an MCP client over stdio.", no_args_is_help=True)
