"""Facts from a chain, through web3."""

from collections.abc import Mapping
from fractions import Fraction

from web3 import Web3

from crashlab.guard._addresses import UNISWAP_FACTORY, USDG, USDG_DECIMALS
from crashlab.guard._facts import MultiplierChange, Order, Pool, Round, TokenState
from crashlab.guard._rpc import Block

_FEE_TIERS_PIPS = (100, 500, 3_000, 10_000)
_ROUND = "(uint80,int256,uint256,uint256,uint80)"
_MULTIPLIER_UPDATED = "UIMultiplierUpdated(uint256,uint256,uint256)"


class ChainReader:
    def __init__(
        self, client: Web3, registry: str, feeds: Mapping[str, str], wallet: str | None
    ) -> None:
        self._block = Block(client)
        self._registry = registry
        self._feeds = feeds
        self._wallet = wallet

    def now(self) -> int:
        return self._block.timestamp

    def is_genuine(self, token: str) -> bool:
        # A fake can copy a uid, but not make the factory point back at it. The factory is asked
        # even about a token that has none: on the wrong chain, the genuine one has none either.
        uid = self._block.try_call(token, "uid()", "bytes32")
        made = self._block.call(self._registry, "tokenAddress(bytes32)", "address", uid or b"")
        return uid is not None and str(made).lower() == token

    def state(self, token: str) -> TokenState:
        if not self.is_genuine(token):
            return TokenState(genuine=False)  # What a fake says of itself is worth nothing.
        call = self._block.call
        access = call(token, "ACCESS_CONTROLLED_REGISTRY()", "address")
        return TokenState(
            genuine=True,
            decimals=call(token, "decimals()", "uint8"),
            paused=call(token, "paused()", "bool"),
            global_paused=call(access, "paused()", "bool"),
            oracle_paused=call(token, "oraclePaused()", "bool"),
            wallet_blocked=self._wallet is not None
            and call(access, "isBlocked(address)", "bool", self._wallet),
        )

    def last_round(self, token: str) -> Round | None:
        feed = self._feeds.get(token)
        if not (feed and (last := self._block.try_call(feed, "latestRoundData()", _ROUND))):
            return None
        _, answer, _, updated_at, _ = last
        decimals = self._block.call(feed, "decimals()", "uint8")
        return Round(Web3.to_checksum_address(feed), Fraction(answer, 10**decimals), updated_at)

    def multiplier_change(self, token: str, since: int) -> MultiplierChange | None:
        effective_at = self._block.call(token, "effectiveAt()", "uint256")
        if effective_at <= since:
            return None
        after = self._block.call(token, "newUIMultiplier()", "uint256")
        if effective_at > self.now():
            before = self._block.call(token, "uiMultiplier()", "uint256")
        else:
            announced = self._block.events(token, _MULTIPLIER_UPDATED)
            before = {(new, at): old for old, new, at in announced}.get((after, effective_at))
        return MultiplierChange(before, after, effective_at)

    def pool(self, token: str, address: str | None, order: Order | None) -> Pool | None:
        pools = self._pools(token, address)
        if not pools:
            return None
        depths = {pool: self._block.call(pool, "liquidity()", "uint128") for pool in pools}
        address, liquidity = max(depths.items(), key=lambda item: item[1])
        decimals = self._block.try_call(token, "decimals()", "uint8") or 0
        # The first word of slot0. It is zero in a pool that was never given a price.
        sqrt_price = Fraction(self._block.call(address, "slot0()", "uint160"), 2**96)
        if sqrt_price and token > USDG.lower():
            sqrt_price = 1 / sqrt_price  # Uniswap prices the lower address in the higher.
        reserve_usd = liquidity * sqrt_price / 10**USDG_DECIMALS
        return Pool(
            address=Web3.to_checksum_address(address),
            price_usd=sqrt_price**2 * Fraction(10**decimals, 10**USDG_DECIMALS),
            empty=not liquidity,
            slippage=_slippage(order, reserve_usd, pools[address]) if order and liquidity else None,
        )

    def _pools(self, token: str, address: str | None) -> dict[str, int]:
        """Fees by pool. Any contract can pose as a pool, so only the factory's word counts."""
        if address is None:
            return {pool: fee for fee in _FEE_TIERS_PIPS if (pool := self._pool_at(token, fee))}
        fee = self._block.try_call(address, "fee()", "uint24") or 0
        return {address: fee} if self._pool_at(token, fee) == address else {}

    def _pool_at(self, token: str, fee: int) -> str | None:
        function = "getPool(address,address,uint24)"
        pool: str = self._block.call(UNISWAP_FACTORY, function, "address", token, USDG, fee)
        return pool.lower() if int(pool, 16) else None


def _slippage(order: Order, reserve_usd: Fraction, fee_pips: int) -> Fraction:
    """As if the liquidity at the current price went on for ever. Both sides hold equal value."""
    kept = 1 - Fraction(fee_pips, 1_000_000)
    return 1 - kept * reserve_usd / (reserve_usd + kept * Fraction(order.usd_in))
