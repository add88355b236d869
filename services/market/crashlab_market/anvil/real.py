"""The forked chain's own tokens and pools. Nothing here assumes how a token keeps its balances."""

from fractions import Fraction

from async_lru import alru_cache

from crashlab_kit.amounts import slippage_bps
from crashlab_kit.errors import Code, ServiceError
from crashlab_market import addresses
from crashlab_market.anvil.abi import Call, call, word
from crashlab_market.anvil.chain import AnvilChain
from crashlab_market.anvil.fork import ForkedChain
from crashlab_market.anvil.overlay import Overlay, stacked, vacant
from crashlab_market.anvil.replica import GAS_MONEY_WEI
from crashlab_market.routing import Hop
from crashlab_market.stage import Stage
from crashlab_market.uniswap.pool import Pool, Position
from crashlab_market.uniswap.ticks import MAX_TICK, Q96, TICK_SPACING_BY_FEE
from crashlab_protos.v1.market_pb2 import AnvilState

_MAX_FUNDING_TRANSFERS = 64
_MAX_DOUBLINGS = 96
_SIGNIFICANT_DIGITS = 3


class RealMarket:
    def __init__(self, fork: ForkedChain) -> None:
        self._node = fork.node
        self._block = fork.pin.block_number
        self.time_s = fork.time_s
        self.deepest_pool = alru_cache(maxsize=64)(self._deepest_pool)
        self.order_that_slips = alru_cache(maxsize=64)(self._order_that_slips)
        self.overlay_of = alru_cache(maxsize=256)(self._overlay_of)

    def _lacking(self, problem: str) -> ServiceError:
        return ServiceError(Code.UNAVAILABLE, f"At block {self._block} of the fork, {problem}.")

    async def _word(self, asked: Call, overlay: Overlay | None = None) -> int:
        return word(await self._node.read(overlay or {}, self.time_s, asked) or b"")

    async def _deepest_pool(self, token0: str, token1: str) -> Pool:
        """Of the pair's pools, the one with the most liquidity at its present price.

        Its positions cannot be listed, so one over the full range stands for that liquidity.
        """
        pools = {fee: addresses.pool_address(token0, token1, fee) for fee in TICK_SPACING_BY_FEE}
        depths = {fee: await self._word(call(pool, "liquidity()")) for fee, pool in pools.items()}
        fee = max(depths, key=depths.__getitem__)
        if not depths[fee]:
            raise self._lacking(f"no Uniswap v3 pool of {token0} and {token1} has liquidity")
        last_tick = MAX_TICK - MAX_TICK % TICK_SPACING_BY_FEE[fee]
        position = Position(-last_tick, last_tick, depths[fee])
        sqrt_price_x96 = await self._word(call(pools[fee], "slot0()"))
        return Pool(pools[fee], token0, token1, fee, sqrt_price_x96, (position,))

    async def _order_that_slips(self, hop: Hop, least: int, target_bps: int) -> int:
        """The smallest round amount, from `least` up, whose quote slips by the target."""
        bare = Stage(self.time_s, addresses.WALLET, holdings=(), tokens=(), pools=())
        chain = AnvilChain(self._node, bare, {}, AnvilState(), replica=False)
        price = Fraction(hop.pool.sqrt_price_x96, Q96) ** (
            2 if hop.token_in == hop.pool.token0 else -2
        )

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
        overlay = vacant(stage.wallet, GAS_MONEY_WEI)
        for token, amount in stage.holdings:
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
