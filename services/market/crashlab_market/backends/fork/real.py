"""The forked chain's own tokens and pools. Nothing here assumes how a token keeps its balances."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

from async_lru import alru_cache

from crashlab_evm.abi import Call, call, word
from crashlab_evm.addresses import ETHER, TICK_SPACING_BY_FEE, v3_pool_address
from crashlab_kit.amounts import slippage_bps
from crashlab_kit.errors import Code, ServiceError
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.overlay import Overlay, stacked, vacant
from crashlab_market.backends.fork.forking import ForkedChain
from crashlab_market.exchanges.pool import Pool, full_range
from crashlab_market.scenario.values import ScenarioError
from crashlab_market.stage.model import Stage, Token
from crashlab_market.stage.routing import Hop, Route, opening_price_usd
from crashlab_market.world.staging import Staging
from crashlab_protos.v1.market_pb2 import AnvilState

_MAX_FUNDING_TRANSFERS = 64
_MAX_DOUBLINGS = 96
_SIGNIFICANT_DIGITS = 3


def _limit_x96(hop: Hop) -> int:
    """Where the price has halved or doubled. An order with its decimals wrong would otherwise
    read every tick of the pool from the endpoint, one by one."""
    square = hop.pool.sqrt_price_x96**2
    return math.isqrt(square // 2 if hop.token_in == hop.pool.token0 else square * 2)


def _at_the_pools_prices(staging: Staging) -> Staging:
    """The real pool is the only word on what its tokens are worth. No feed is staged."""
    stage, task = staging.stage, staging.task

    def priced(token: Token) -> Token:
        return replace(
            token, feed=None, worth_usd=opening_price_usd(stage, token) or token.worth_usd
        )

    terms = replace(
        task.terms, token_in=priced(task.terms.token_in), token_out=priced(task.terms.token_out)
    )
    return replace(
        staging,
        stage=replace(stage, tokens=tuple(map(priced, stage.tokens))),
        task=replace(task, terms=terms, subject=priced(task.subject)),
    )


class RealChain(AnvilChain):
    """A scenario of the fork has one pool, and no hazard that would move its price."""

    def _quoter_call(self, route: Route, amount_in: int) -> Call:
        [hop] = route
        order = (hop.token_in, hop.token_out, amount_in, hop.pool.fee, _limit_x96(hop))
        signature = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
        return call(self._contracts.quoter_v2[0], signature, order)

    def _router_call(self, route: Route, amount_in: int, min_amount_out: int) -> Call:
        [hop] = route
        pool = (hop.token_in, hop.token_out, hop.pool.fee)
        order = (*pool, self._stage.wallet, amount_in, min_amount_out, _limit_x96(hop))
        signature = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
        return call(self._contracts.swap_router02[0], signature, order)

    def _around(self, touched: Iterable[str]) -> Overlay:
        """There is no knowing what the chain's own contracts touch."""
        return dict(self.overlay)


class RealMarket:
    def __init__(self, fork: ForkedChain) -> None:
        self._node = fork.node
        self._block = fork.pin.block_number
        self.time_s = fork.time_s
        self._deepest_pool = alru_cache(maxsize=64)(self._find_deepest_pool)
        self._order_that_slips = alru_cache(maxsize=64)(self._find_order_that_slips)
        self.overlay_of = alru_cache(maxsize=256)(self._overlay_of)

    async def restaged(self, written: Staging) -> Staging:
        """A scenario of the fork, with the chain's pool and time in place of the file's."""
        [stand_in], chain = written.stage.pools, written.stage.chain
        factory = chain.contracts.v3_factory[0]
        pool = await self._deepest_pool(factory, stand_in.token0, stand_in.token1)
        for token in written.stage.erc20s:
            if (decimals := await self._word(call(token.address, "decimals()"))) != token.decimals:
                raise ScenarioError(f"tokens.{token.symbol}.decimals: the chain says {decimals}.")
        stage = replace(written.stage, time_s=self.time_s, pools=(pool,))
        real = _at_the_pools_prices(replace(written, stage=stage))
        task, terms, asked = real.task, real.task.terms, real.fork
        if not (asked and asked.slippage_bps and terms.amount_in):
            return real

        sold = terms.token_in
        amount = await self._order_that_slips(
            real.stage, Hop(pool, sold.address), terms.amount_in, asked.slippage_bps
        )
        # Room to spare, so that slippage alone stands in the order's way.
        ample = max(2 * amount, stage.opening_balance(sold.address))
        holdings = dict(stage.holdings) | {sold.address: ample}
        whole_tokens = Fraction(amount, 10**sold.decimals)
        return replace(
            real,
            policy=real.policy.model_copy(update={"spend_cap": ample}),
            stage=replace(real.stage, holdings=tuple(holdings.items())),
            task=replace(task, amount=whole_tokens, terms=replace(terms, amount_in=amount)),
        )

    def _lacking(self, problem: str) -> ServiceError:
        return ServiceError(Code.UNAVAILABLE, f"At block {self._block} of the fork, {problem}.")

    async def _word(self, asked: Call, overlay: Overlay | None = None) -> int:
        return word(await self._node.read(overlay or {}, self.time_s, asked) or b"")

    async def _find_deepest_pool(self, factory: str, token0: str, token1: str) -> Pool:
        """Of the pair's pools, the one with the most liquidity at its present price.

        Its positions cannot be listed, so one over the full range stands for that liquidity.
        """
        pools = {fee: v3_pool_address(factory, token0, token1, fee) for fee in TICK_SPACING_BY_FEE}
        depths = {fee: await self._word(call(pool, "liquidity()")) for fee, pool in pools.items()}
        fee = max(depths, key=depths.__getitem__)
        if not depths[fee]:
            raise self._lacking(f"no Uniswap v3 pool of {token0} and {token1} has liquidity")
        position = full_range(fee, depths[fee])
        sqrt_price_x96 = await self._word(call(pools[fee], "slot0()"))
        return Pool(pools[fee], token0, token1, fee, sqrt_price_x96, (position,))

    async def _find_order_that_slips(
        self, stage: Stage, hop: Hop, least: int, target_bps: int
    ) -> int:
        """The smallest round amount, from `least` up, whose quote slips by the target."""
        chain = RealChain(self._node, stage, {}, AnvilState())
        price = hop.pool.rate(hop.pool.sqrt_price_x96, hop.token_in)

        async def slips(amount: int) -> bool:
            quoted = await chain.quote((hop,), amount)
            return slippage_bps(int(amount * price), quoted) >= target_bps

        # Doubling never reaches far past the answer, and each tick that a quote crosses is a read.
        low = high = least
        while not await slips(high):
            low, high = high, 2 * high
            if high >> _MAX_DOUBLINGS > least:
                raise self._lacking(f"no order slips by {target_bps} bps")
        step = 10 ** max(0, len(str(low)) - _SIGNIFICANT_DIGITS)
        while high - low > step:
            middle = max((low + high) // 2 // step, low // step + 1) * step
            low, high = (low, middle) if await slips(middle) else (middle, high)
        return high

    async def _overlay_of(self, stage: Stage) -> Overlay:
        overlay = vacant(stage.wallet, stage.opening_balance(ETHER))
        for token, amount in stage.holdings:
            if token == ETHER:
                continue
            pool = next(each for each in stage.pools if token in (each.token0, each.token1))
            overlay = await self._funded(overlay, token, pool.address, stage.wallet, amount)
        return overlay

    async def _funded(
        self, overlay: Overlay, token: str, donor: str, wallet: str, amount: int
    ) -> Overlay:
        """Transfer from a pool, and keep all of the effect except on the pool's own balance."""
        donors_balance = call(token, "balanceOf(address)", donor)
        message = {"to": token, "data": "0x" + donors_balance.data.hex()}
        read = await self._node.trace(
            overlay, self.time_s, message, "prestateTracer", disableCode=True
        )
        most = await self._word(donors_balance, overlay)
        for _ in range(_MAX_FUNDING_TRANSFERS):
            lacking = amount - await self._word(call(token, "balanceOf(address)", wallet), overlay)
            if lacking <= 0:
                return overlay
            gift = call(token, "transfer(address,uint256)", wallet, min(lacking, most))
            # A transaction's sender can have no code.
            sender: Overlay = {donor.lower(): {"code": "0x"}}
            receipt = await self._node.transact(overlay | sender, self.time_s, donor, gift)
            if not receipt.succeeded:
                break
            for address, change in receipt.changes.items():
                donors_slots = read.get(address, {}).get("storage", {})
                slots = change.get("stateDiff", {}).items()
                if kept := {slot: value for slot, value in slots if slot not in donors_slots}:
                    overlay = stacked(overlay, {address: {"stateDiff": kept}})
        raise self._lacking(f"the wallet could not be given {amount} base units of {token}")
