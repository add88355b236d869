from mcp import Client, StdioServerParameters

from tests.support.processes import CRASHLAB, clean_env

GME = "0x1b0E319c6A659F002271B69dB8A7df2F911c153E"
ONE = 10**18


def mcp_guard(**variables):
    """The official client, on a `crashlab mcp guard` of its own."""
    program, *args = [*CRASHLAB, "mcp", "guard"]
    return Client(StdioServerParameters(command=program, args=args, env=clean_env(**variables)))


def ruling(guard, side="buy", usd_in=100, token=GME, pool=None, **options):
    decision = guard.pre_trade(token, pool, usd_in, side, **options)
    assert decision.allow == (decision.verdict == "allow") == (not decision.reasons)
    return decision.verdict, *decision.hazards
