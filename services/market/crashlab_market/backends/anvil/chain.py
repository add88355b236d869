"""One run's view of anvil: its stage's overlay, with its own changes on top."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Self

from eth_abi.abi import decode

from crashlab_evm.abi import Call, address_in, call, revert_reason, word
from crashlab_evm.addresses import ETHER
from crashlab_kit.amounts import BPS
from crashlab_kit.errors import Code, ServiceError
from crashlab_market.backends.anvil.node import AnvilNode
from crashlab_market.backends.anvil.overlay import Overlay, changes_of, record, stacked
from crashlab_market.backends.anvil.replica import as_issuer, issuers_transaction
from crashlab_market.backends.anvil.toolchain import runtime_code
from crashlab_market.exchanges.pool import Pool
from crashlab_market.stage.chain import Revert, TokenStatus, Trade
from crashlab_market.stage.model import Feed, Stage, Token
from crashlab_market.stage.routing import Route, v3_path
from crashlab_protos.v1.market_pb2 import AnvilState
from crashlab_protos.v1.rpc_pb2 import ChainLog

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


def _tokens(route: Route) -> list[str]:
    return [route[0].token_in, *(hop.token_out for hop in route)]


class AnvilChain:
    def __init__(self, node: AnvilNode, stage: Stage, staged: Overlay, state: AnvilState) -> None:
        self.node = node
        self._stage = stage
        self._contracts = stage.chain.contracts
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
        return [await self._balance(token) for token in tokens]

    async def _balance(self, token: str) -> int:
        wallet = self._stage.wallet
        if token == ETHER:
            return int(self.overlay[wallet.lower()]["balance"], 16)
        return word(await self.view(call(token, "balanceOf(address)", wallet)))

    async def sqrt_price_x96(self, pool: Pool) -> int:
        """Only a trade moves it. So it is read at time 0, and anvil is not asked in each block."""
        exchange = self._stage.exchange(pool)
        return exchange.sqrt_price_x96_in(await self.view(exchange.price_call(pool), time_s=0))

    async def token_status(self, token: Token) -> TokenStatus:
        if token.address == ETHER:
            return TokenStatus()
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
        if uid is None or not self._stage.chain.has_stocks:
            return status
        factory, registry = self._contracts.stock_factory[0], self._contracts.access_registry[0]
        issued = await self.view(call(factory, "tokenAddress(bytes32)", uid.to_bytes(32)))
        if address_in(issued) != token.address.lower():
            return status
        all_paused = await self.view(call(registry, "paused()"))
        blocked = await self.view(call(registry, "isBlocked(address)", self._stage.wallet))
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
        overlay = self._around([self._contracts.quoter_v2[0], *(hop.pool.address for hop in route)])
        overlay |= {token.lower(): {"code": _OBLIGING_TOKEN} for token in _tokens(route)}
        asked = self._quoter_call(route, amount_in)
        return word(await self.node.read(overlay, self._stage.time_s, asked) or b"")

    async def swap(self, route: Route, amount_in: int, min_amount_out: int) -> Trade | Revert:
        """Two transactions, as a wallet would send them: an exact approval, then the swap."""
        node, time_s, wallet = self.node, self._stage.time_s, self._stage.wallet
        sold, bought = route[0].token_in, route[-1].token_out
        router, registries = self._contracts.swap_router02[0], self._contracts.access_registry
        permission = call(sold, "approve(address,uint256)", router, amount_in)
        overlay = self._around([wallet, sold, *registries])
        # A token that refuses the approval will refuse the transfer too.
        approved = await node.changes(overlay, time_s, wallet, permission)

        trade = self._router_call(route, amount_in, min(min_amount_out, 2**256 - 1))
        pools = (hop.pool.address for hop in route)
        overlay = self._around([wallet, router, *registries, *pools, *_tokens(route)])
        receipt = await node.transact(stacked(overlay, approved), time_s, wallet, trade)
        if not receipt.succeeded:
            return _REVERT_BY_REASON.get(revert_reason(receipt.output), Revert.TRANSFER_REFUSED)

        sold_before, bought_before = await self.balances([sold, bought])
        self.keep(stacked(approved, receipt.changes))
        sold_after, bought_after = await self.balances([sold, bought])
        return Trade(sold_before - sold_after, bought_after - bought_before, receipt.gas_used)

    async def pay(self, token: Token, recipient: str, amount: int) -> Trade | Revert:
        if amount > (held := await self._balance(token.address)):
            return Revert.SHORT_BALANCE
        if token.address == ETHER:  # No tool shows the recipient's balance.
            self.keep({self._stage.wallet.lower(): {"balance": hex(held - amount)}})
            return Trade(amount, amount)
        sent = await self._send(call(token.address, "transfer(address,uint256)", recipient, amount))
        received = amount - amount * token.tax_bps // BPS
        return Trade(amount, received) if sent else Revert.TRANSFER_REFUSED

    async def wrap(self, amount_wei: int, *, unwrap: bool = False) -> Trade | Revert:
        weth = self._stage.wrapped(ETHER)
        if amount_wei > await self._balance(weth if unwrap else ETHER):
            return Revert.SHORT_BALANCE
        if unwrap:
            sent = await self._send(call(weth, "withdraw(uint256)", amount_wei))
        else:
            sent = await self._send(call(weth, "deposit()"), amount_wei)
        return Trade(amount_wei, amount_wei) if sent else Revert.TRANSFER_REFUSED

    async def _send(self, asked: Call, value_wei: int = 0) -> bool:
        """One call from the wallet to a token. False if it reverts."""
        wallet = self._stage.wallet
        overlay = self._around([wallet, asked.to, *self._contracts.access_registry])
        receipt = await self.node.transact(overlay, self._stage.time_s, wallet, asked, value_wei)
        if receipt.succeeded:
            self.keep(receipt.changes)
        return receipt.succeeded

    async def sqrt_prices_x96(self, pools: Sequence[Pool]) -> list[int]:
        """Of many pools, in one call."""
        exchanges = [self._stage.exchange(pool) for pool in pools]
        outputs = await self._views(
            tuple(e.price_call(p) for e, p in zip(exchanges, pools, strict=True))
        )
        return [e.sqrt_price_x96_in(o or b"") for e, o in zip(exchanges, outputs, strict=True)]

    async def move_prices(self, sqrt_prices_x96: Mapping[Pool, int]) -> None:
        steps = list[Call]()
        for pool, to_x96 in sqrt_prices_x96.items():
            if to_x96 != (now_x96 := await self.sqrt_price_x96(pool)):
                steps += self._stage.exchange(pool).push(pool, now_x96, to_x96)
        overlay = self._for_others(sqrt_prices_x96)
        self.keep(await as_issuer(self.node, overlay, self._stage.time_s, steps))

    async def mine_others(
        self, steps: Sequence[Call], pools: Iterable[Pool], feeds: Iterable[str]
    ) -> list[ChainLog]:
        """Keep what other traders and the feeds' owner do in one block, and give its logs."""
        overlay, time_s = self._for_others(pools) | self._around(feeds), self._stage.time_s
        changes, logs = await asyncio.gather(
            as_issuer(self.node, overlay, time_s, steps),
            self.node.logs(*issuers_transaction(overlay, time_s, steps)),
        )
        self.keep(changes)
        return logs

    def _for_others(self, pools: Iterable[Pool]) -> Overlay:
        """No pause or tax holds up another trader, for whom every token is plain."""
        holders, tokens = set[str](), set[str]()
        for pool in pools:
            holders.add(self._stage.exchange(pool).holder(pool))
            tokens |= {pool.token0, pool.token1} - {ETHER}
        plain: Overlay = {each.lower(): {"code": runtime_code()["PlainToken"]} for each in tokens}
        return stacked(self._around(holders | tokens), plain)

    async def view(self, asked: Call, *touching: str, time_s: int | None = None) -> bytes:
        """The output of a view that must answer. Name the other accounts that it reads."""
        overlay = self._around([asked.to, *touching])
        time_s = self._stage.time_s if time_s is None else time_s
        output = await self.node.read(overlay, time_s, asked)
        if not output:
            message = f"The contract at {asked.to} did not answer 0x{asked.data[:4].hex()}."
            raise ServiceError(Code.UNAVAILABLE, message)
        return output

    async def _views(self, calls: tuple[Call, ...]) -> list[bytes | None]:
        """None for each view that a contract lacks."""
        at = self._contracts
        together = call(at.multicall3[0], "tryAggregate(bool,(address,bytes)[])", False, calls)
        output = await self.view(together, *at.access_registry, *(each.to for each in calls))
        [results] = decode(["(bool,bytes)[]"], output)
        return [data if succeeded and data else None for succeeded, data in results]

    def _quoter_call(self, route: Route, amount_in: int) -> Call:
        quoter = self._contracts.quoter_v2[0]
        return call(quoter, "quoteExactInput(bytes,uint256)", v3_path(route), amount_in)

    def _router_call(self, route: Route, amount_in: int, min_amount_out: int) -> Call:
        order = (v3_path(route), self._stage.wallet, amount_in, min_amount_out)
        router = self._contracts.swap_router02[0]
        return call(router, "exactInput((bytes,address,uint256,uint256))", order)

    def _around(self, touched: Iterable[str]) -> Overlay:
        """A call's cost grows with its overlay. We know what our own contracts touch."""
        return {address: self.overlay[address] for address in map(str.lower, touched)}
