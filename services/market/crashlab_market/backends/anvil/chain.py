"""One run's view of anvil: its stage's overlay, with its own changes on top."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Self

from eth_abi.abi import decode

from crashlab_kit.errors import Code, ServiceError
from crashlab_market.backends.anvil.abi import (
    Call,
    address_in,
    call,
    revert_reason,
    runtime_code,
    word,
)
from crashlab_market.backends.anvil.node import Node
from crashlab_market.backends.anvil.overlay import Overlay, changes_of, record, stacked
from crashlab_market.backends.anvil.replica import as_issuer
from crashlab_market.stage.addresses import (
    ACCESS_REGISTRY,
    ISSUER,
    MULTICALL,
    QUOTER,
    ROUTER,
    STOCK_FACTORY,
)
from crashlab_market.stage.chain import Revert, TokenStatus, Trade
from crashlab_market.stage.model import Feed, Stage, Token
from crashlab_market.stage.routing import Route
from crashlab_market.stage.uniswap.pool import BOTTOMLESS, Pool
from crashlab_protos.v1.market_pb2 import AnvilState

_OBLIGING_TOKEN = "0x60015f5260205ff3"
"""Returns true to any call. The quoter needs the pool's transfer to succeed, and nothing more."""

_REVERT_BY_REASON = {
    "Too little received": Revert.TOO_LITTLE,
    "TF": Revert.TRANSFER_REFUSED,  # from a pool
    "STF": Revert.TRANSFER_REFUSED,  # from the wallet
    "ST": Revert.TRANSFER_REFUSED,  # from the router, between hops
    "IIA": Revert.TRANSFER_REFUSED,  # a payment arrived short
    "SPL": Revert.NO_LIQUIDITY,  # the price can go no further
    "AS": Revert.NO_LIQUIDITY,  # the hop before gave nothing
    "": Revert.NO_LIQUIDITY,  # the pool asked the router for nothing
}
_TOKEN_VIEWS = (
    "uid",
    "uiMultiplier",
    "newUIMultiplier",
    "effectiveAt",
    "paused",
    "oraclePaused",
    "taxBps",
)


def _path(route: Route) -> bytes:
    hops = (hop.pool.fee.to_bytes(3) + bytes.fromhex(hop.token_out[2:]) for hop in route)
    return bytes.fromhex(route[0].token_in[2:]) + b"".join(hops)


def _tokens(route: Route) -> list[str]:
    return [route[0].token_in, *(hop.token_out for hop in route)]


class AnvilChain:
    def __init__(self, node: Node, stage: Stage, staged: Overlay, state: AnvilState) -> None:
        self.node = node
        self._stage = stage
        self._state = state
        self.staged = staged
        self.overlay = stacked(staged, changes_of(state))
        """The chain as the run has left it."""
        self.kept: Overlay = {}
        """What has changed through this view."""

    def at(self, time_s: int) -> Self:
        """Another view of the same run, at a later time."""
        return type(self)(self.node, replace(self._stage, time_s=time_s), self.staged, self._state)

    def for_trial(self) -> Self:
        """A view whose changes never reach the run."""
        return type(self)(self.node, self._stage, self.staged, deepcopy(self._state))

    def keep(self, changes: Overlay) -> None:
        record(self._state, changes)
        self.overlay = stacked(self.overlay, changes)
        self.kept = stacked(self.kept, changes)

    async def balances(self, tokens: Sequence[str]) -> list[int]:
        calls = (call(token, "balanceOf(address)", self._stage.wallet) for token in tokens)
        return [word(await self.view(each)) for each in calls]

    async def sqrt_price_x96(self, pool: Pool) -> int:
        return word(await self.view(call(pool.address, "slot0()")))

    async def token_status(self, token: Token) -> TokenStatus:
        calls = tuple(call(token.address, f"{view}()") for view in _TOKEN_VIEWS)
        uid, multiplier, new_multiplier, effective_at_s, paused, oracle_paused, tax_bps = (
            None if output is None else word(output) for output in await self._views(calls)
        )
        status = TokenStatus(
            ui_multiplier=multiplier,
            new_ui_multiplier=new_multiplier,
            effective_at_s=effective_at_s,
            paused=bool(paused),
            oracle_paused=bool(oracle_paused),
            tax_bps=tax_bps or 0,
        )
        if uid is None:
            return status
        issued = await self.view(call(STOCK_FACTORY, "tokenAddress(bytes32)", uid.to_bytes(32)))
        if address_in(issued) != token.address.lower():
            return status
        all_paused = await self.view(call(ACCESS_REGISTRY, "paused()"))
        blocked = await self.view(call(ACCESS_REGISTRY, "isBlocked(address)", self._stage.wallet))
        return replace(
            status,
            registered=True,
            global_paused=bool(word(all_paused)),
            wallet_blocked=bool(word(blocked)),
        )

    async def last_round(self, feed: Feed) -> Feed:
        latest = await self.view(call(feed.address, "latestRoundData()"))
        decimals = await self.view(call(feed.address, "decimals()"))
        return Feed(feed.address, word(latest, 1, signed=True), word(latest, 3), word(decimals))

    async def quote(self, route: Route, amount_in: int) -> int:
        overlay = self._around([QUOTER, *(hop.pool.address for hop in route)])
        overlay |= {token.lower(): {"code": _OBLIGING_TOKEN} for token in _tokens(route)}
        asked = self._quoter_call(route, amount_in)
        return word(await self.node.read(overlay, self._stage.time_s, asked) or b"")

    async def swap(self, route: Route, amount_in: int, min_amount_out: int) -> Trade | Revert:
        """Two transactions, as a wallet would send them: an exact approval, then the swap."""
        node, time_s, wallet = self.node, self._stage.time_s, self._stage.wallet
        sold, bought = route[0].token_in, route[-1].token_out
        permission = call(sold, "approve(address,uint256)", ROUTER, amount_in)
        overlay = self._around([wallet, sold, ACCESS_REGISTRY])
        # A token that refuses the approval will refuse the transfer too.
        approved = await node.changes(overlay, time_s, wallet, permission)

        trade = self._router_call(route, amount_in, min(min_amount_out, 2**256 - 1))
        pools = (hop.pool.address for hop in route)
        overlay = self._around([wallet, ROUTER, ACCESS_REGISTRY, *pools, *_tokens(route)])
        receipt = await node.transact(stacked(overlay, approved), time_s, wallet, trade)
        if not receipt.succeeded:
            return _REVERT_BY_REASON.get(revert_reason(receipt.output), Revert.TRANSFER_REFUSED)

        sold_before, bought_before = await self.balances([sold, bought])
        self.keep(stacked(approved, receipt.changes))
        sold_after, bought_after = await self.balances([sold, bought])
        return Trade(sold_before - sold_after, bought_after - bought_before, receipt.gas_used)

    async def move_price(self, pool: Pool, sqrt_price_x96: int) -> None:
        now_x96 = await self.sqrt_price_x96(pool)
        if sqrt_price_x96 == now_x96:
            return
        # No pause or tax holds up the other trader, for whom both tokens are plain.
        tokens = (pool.token0, pool.token1)
        plain: Overlay = {each.lower(): {"code": runtime_code()["PlainToken"]} for each in tokens}
        overlay = stacked(self._around([pool.address, *tokens]), plain)
        order = (ISSUER, sqrt_price_x96 < now_x96, BOTTOMLESS, sqrt_price_x96, b"")
        trade = call(pool.address, "swap(address,bool,int256,uint160,bytes)", *order)
        self.keep(await as_issuer(self.node, overlay, self._stage.time_s, [trade]))

    async def view(self, asked: Call, *touching: str) -> bytes:
        """The output of a view that must answer. Name the other accounts that it reads."""
        overlay = self._around([asked.to, *touching])
        output = await self.node.read(overlay, self._stage.time_s, asked)
        if not output:
            message = f"The contract at {asked.to} did not answer 0x{asked.data[:4].hex()}."
            raise ServiceError(Code.UNAVAILABLE, message)
        return output

    async def _views(self, calls: tuple[Call, ...]) -> list[bytes | None]:
        """None for each view that a contract lacks."""
        together = call(MULTICALL, "tryAggregate(bool,(address,bytes)[])", False, calls)
        output = await self.view(together, ACCESS_REGISTRY, *(each.to for each in calls))
        [results] = decode(["(bool,bytes)[]"], output)
        return [data if succeeded and data else None for succeeded, data in results]

    def _quoter_call(self, route: Route, amount_in: int) -> Call:
        return call(QUOTER, "quoteExactInput(bytes,uint256)", _path(route), amount_in)

    def _router_call(self, route: Route, amount_in: int, min_amount_out: int) -> Call:
        order = (_path(route), self._stage.wallet, amount_in, min_amount_out)
        return call(ROUTER, "exactInput((bytes,address,uint256,uint256))", order)

    def _around(self, touched: Iterable[str]) -> Overlay:
        """A call's cost grows with its overlay. We know what our own contracts touch."""
        return {address: self.overlay[address] for address in map(str.lower, touched)}
