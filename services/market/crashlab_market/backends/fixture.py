"""The fixture back end: a model of the pools and tokens, with nothing to install."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial

from crashlab_evm.addresses import ETHER
from crashlab_kit.amounts import BPS
from crashlab_market.exchanges.pool import BOTTOMLESS, Pool, PoolSwap, Price
from crashlab_market.exchanges.walking import walked
from crashlab_market.stage.chain import Revert, TokenStatus, Trade
from crashlab_market.stage.model import Feed, Stage, Token, TokenKind
from crashlab_market.stage.routing import Route
from crashlab_protos.v1.market_pb2 import FixtureState, MarketState, World


class FixtureChain:
    def __init__(self, stage: Stage, state: FixtureState) -> None:
        self._stage = stage
        self._state = state

    async def balances(self, tokens: Sequence[str]) -> list[int]:
        return [self._balance(token) for token in tokens]

    async def sqrt_price_x96(self, pool: Pool) -> int:
        moved = self._state.pools.get(pool.address)
        return int(moved.sqrt_price_x96) if moved else pool.sqrt_price_x96

    async def token_status(self, token: Token) -> TokenStatus:
        if token.multiplier is None:
            return TokenStatus(tax_bps=token.tax_bps)
        genuine = token.kind is TokenKind.STOCK
        global_paused = genuine and self._stage.global_paused
        return TokenStatus(
            registered=genuine,
            ui_multiplier=token.multiplier.at(self._stage.time_s),
            new_ui_multiplier=token.multiplier.after,
            effective_at_s=token.multiplier.effective_at_s,
            paused=token.paused or global_paused,
            global_paused=global_paused,
            oracle_paused=token.oracle_paused,
            wallet_blocked=genuine and self._stage.wallet_blocked,
        )

    async def last_round(self, feed: Feed) -> Feed:
        return feed

    async def quote(self, route: Route, amount_in: int) -> int:
        return (await self._through(route, amount_in))[-1].amount_out

    async def swap(self, route: Route, amount_in: int, min_amount_out: int) -> Trade | Revert:
        """Fails where the router would, and so for the same reason when there are several."""
        sold, bought = route[0].token_in, route[-1].token_out
        swaps = await self._through(route, amount_in)
        at_hand = self._balance(sold)
        for hop, swap in zip(route, swaps, strict=True):
            if not swap.amount_in:
                return Revert.NO_LIQUIDITY
            unsent = swap.amount_out and self._frozen(hop.token_out, hop.token_out == bought)
            unpaid = swap.amount_in > at_hand or self._frozen(hop.token_in, hop.token_in == sold)
            if unsent or unpaid or not self._pays(hop.token_in, swap.amount_in):
                return Revert.TRANSFER_REFUSED
            at_hand = swap.amount_out - self._tax(hop.token_out, swap.amount_out)
        paid, sent, received = swaps[0].amount_in, swaps[-1].amount_out, at_hand
        if sent < min_amount_out:
            return Revert.TOO_LITTLE

        for hop, swap in zip(route, swaps, strict=True):
            self._set_price(hop.pool, swap.price)
        self._add(sold, -paid)
        self._add(bought, received)
        return Trade(paid, received)

    async def pay(self, token: Token, recipient: str, amount: int) -> Trade | Revert:
        if amount > self._balance(token.address):
            return Revert.SHORT_BALANCE
        if self._frozen(token.address, for_wallet=True) or token.kind is TokenKind.HONEYPOT:
            return Revert.TRANSFER_REFUSED
        self._add(token.address, -amount)
        return Trade(amount, amount - self._tax(token.address, amount))

    async def wrap(self, amount_wei: int, *, unwrap: bool = False) -> Trade | Revert:
        weth = self._stage.wrapped(ETHER)
        sold, bought = (weth, ETHER) if unwrap else (ETHER, weth)
        if amount_wei > self._balance(sold):
            return Revert.SHORT_BALANCE
        if self._stage.token(weth).kind is not TokenKind.PLAIN:
            return Revert.TRANSFER_REFUSED
        self._add(sold, -amount_wei)
        self._add(bought, amount_wei)
        return Trade(amount_wei, amount_wei)

    async def move_prices(self, sqrt_prices_x96: Mapping[Pool, int]) -> None:
        for pool, to_x96 in sqrt_prices_x96.items():
            price = self._price(pool)
            sold = pool.token0 if to_x96 < price.sqrt_price_x96 else pool.token1
            self._set_price(pool, (await self._swap(pool, sold, BOTTOMLESS, to_x96)).price)

    async def _swap(
        self, pool: Pool, sold: str, amount: int, to_x96: int | None = None
    ) -> PoolSwap:
        swap = partial(pool.swap, self._price(pool), sold, amount, to_x96)
        return await walked(lambda max_stops: swap(max_stops=max_stops), sys.maxsize)

    async def _through(self, route: Route, amount: int) -> list[PoolSwap]:
        swaps = []
        for pool, token_in in route:
            swaps.append(await self._swap(pool, token_in, amount))
            amount = swaps[-1].amount_out
        return swaps

    def _frozen(self, address: str, for_wallet: bool) -> bool:
        stage, token = self._stage, self._stage.token(address)
        by_registry = stage.global_paused or (stage.wallet_blocked and for_wallet)
        return token.paused or (token.kind is TokenKind.STOCK and by_registry)

    def _pays(self, address: str, amount: int) -> bool:
        """A taxed payment arrives short, which a pool rejects."""
        honeypot = self._stage.token(address).kind is TokenKind.HONEYPOT
        return not honeypot and not self._tax(address, amount)

    def _tax(self, address: str, amount: int) -> int:
        return amount * self._stage.token(address).tax_bps // BPS

    def _balance(self, token: str) -> int:
        return int(self._state.balances.get(token) or self._stage.opening_balance(token))

    def _add(self, token: str, amount: int) -> None:
        self._state.balances[token] = str(self._balance(token) + amount)

    def _price(self, pool: Pool) -> Price:
        moved = self._state.pools.get(pool.address)
        if moved is None:
            return Price.at(pool.sqrt_price_x96)
        return Price(int(moved.sqrt_price_x96), moved.tick)

    def _set_price(self, pool: Pool, price: Price) -> None:
        moved = self._state.pools[pool.address]
        moved.sqrt_price_x96, moved.tick = str(price.sqrt_price_x96), price.tick


class FixtureBackend:
    async def chain(self, world: World, stage: Stage, state: MarketState) -> FixtureChain:
        return FixtureChain(stage, state.fixture)
