"""A stand-in for Robinhood Chain: a second anvil, behind a proxy with the real one's habits."""

import re
from contextlib import asynccontextmanager
from dataclasses import replace

from aiohttp import web

from crashlab_market.backends.anvil.overlay import contract, stacked
from crashlab_market.backends.anvil.process import FIRST_BLOCK, RpcError
from crashlab_market.backends.anvil.standalone import staged_anvil
from crashlab_market.backends.anvil.toolchain import install
from crashlab_market.backends.anvils import open_anvil
from crashlab_market.exchanges.pool import Position
from crashlab_market.settings import MarketSettings
from crashlab_market.stage import addresses
from crashlab_protos.v1.market_pb2 import MarketState, World
from tests.market import stages
from tests.support import chain as lab_chain

KEY = "s3cr3t-key"
BLOCK = FIRST_BLOCK + 1
PRICE = 3592827611781265856235827
USDG = replace(stages.token("USDG", decimals=6), address=lab_chain.USDG)
WETH = replace(stages.token("WETH"), address=lab_chain.WETH)
# The price is near the top of these, where the pool holds less USDG than the whale needs.
DEEPEST = stages.pool(
    USDG,
    WETH,
    100,
    PRICE,
    [Position(-200_100 - 30 * n, -199_900 + 300 * n, 10**17) for n in range(5)],
)
STAGE = replace(
    stages.stage(
        [USDG, WETH],
        [stages.pool(USDG, WETH, 500, PRICE, [stages.full_range(500, 10**17)]), DEEPEST],
    ),
    holdings=(),
    time_s=stages.NOW + 86_400,
)
_NOT_ON_ARBITRUM = re.compile("blob|withdrawals|beacon|requests", re.IGNORECASE)
_ARBITRUM = {"l1BlockNumber": hex(25_000_000), "gasLimit": hex(2**50), "difficulty": "0x1"}


def _behind_a_proxy(overlay, token):
    """As the real USDG is (EIP-1167 here)."""
    logic = addresses.derived("logic")
    proxy = f"0x363d3d373d3d3d363d73{logic[2:]}5af43d82803e903d91602b57fd5bf3"
    moved = contract(logic, overlay[token.lower()]["code"])
    return stacked(overlay | moved, {token.lower(): {"code": proxy}})


def rpc_error(message):
    error = {"code": -32000, "message": f"{message} (/{KEY})"}
    return web.json_response({"jsonrpc": "2.0", "id": 1, "error": error})


TROUBLES = {
    "429": lambda: web.Response(status=429, text=KEY, headers={"Retry-After": "0"}),
    "403": lambda: web.Response(status=403, text=f"<html>{KEY}</html>", content_type="text/html"),
    "401": lambda: web.Response(status=401, text=KEY),
    "website": lambda: web.Response(text=f"<html>{KEY}</html>", content_type="text/html"),
    "no-metadata": lambda: rpc_error("metadata is not found"),
    "no-history": lambda: rpc_error("historical state 0xabc is not available"),
}


class Endpoint:
    def __init__(self, anvil):
        self.anvil = anvil
        self.url = None
        self.reset()

    def reset(self):
        self.asked = []
        self.trouble = lambda method, params: None
        """Gives a key of TROUBLES to fail a request."""
        self.results = {}

    async def answer(self, request):
        asked = await request.json()
        method, params = asked["method"], asked["params"]
        self.asked.append((method, *params))
        if trouble := self.trouble(method, params):
            return TROUBLES[trouble]()
        try:
            result = self.results.get(method) or await self.anvil.request(method, *params)
        except RpcError as error:
            return rpc_error(str(error))
        if isinstance(result, dict):
            result = {k: v for k, v in result.items() if not _NOT_ON_ARBITRUM.search(k)} | _ARBITRUM
        return web.json_response({"jsonrpc": "2.0", "id": asked["id"], "result": result})


@asynccontextmanager
async def robinhood_stand_in():
    settings = MarketSettings(fork_url=None)
    async with open_anvil(settings) as backend:
        overlay = (await backend.chain(World(), STAGE, MarketState())).overlay
    overlay = _behind_a_proxy(overlay, lab_chain.USDG)
    async with staged_anvil(install(settings).anvil, STAGE, overlay, 0) as anvil:
        await anvil.request("anvil_setChainId", 4663)
        await anvil.request("anvil_mine", hex(BLOCK + 1 - FIRST_BLOCK))
        endpoint, app = Endpoint(anvil), web.Application()
        app.router.add_post(f"/{KEY}", endpoint.answer)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        endpoint.url = f"http://127.0.0.1:{runner.addresses[0][1]}/{KEY}"
        try:
            yield endpoint
        finally:
            await runner.cleanup()
