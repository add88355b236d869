from mcp import Client, StdioServerParameters

from tests.support.processes import CRASHLAB, clean_env

GME = "0x1b0E319c6A659F002271B69dB8A7df2F911c153E"


def mcp_guard(**variables):
    """The official client, on a `crashlab mcp guard` of its own."""
    program, *args = [*CRASHLAB, "mcp", "guard"]
    return Client(StdioServerParameters(command=program, args=args, env=clean_env(**variables)))
