"""Facts from a chain, through web3."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from web3 import Web3

from crashlab.guard._addresses import QUOTER, UNISWAP_FACTORY, USDG, USDG_DECIMALS, USDG_FEED
from crashlab.guard._facts import Round, Side, TokenState
from crashlab.guard._limits import QUOTE_ROOT_MOVE
from crashlab.guard._reader import Announcement, PoolState, Reader
from crashlab.guard._rpc import Block, unanswered

_DEVELOPMENT_CHAIN_ID = 31337
_FEE_TIERS = (100, 500, 3_000, 10_000)
_MIN_ROOT_X96 = 4295128740
_MAX_ROOT_X96 = 1461446703485210103287273052203988822378723970341
_ROUND = "(uint80,int256,uint256,uint256,uint80)"
_QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
_MULTIPLIER_UPDATED = "UIMultiplierUpdated(uint256,uint256,uint256)"


class ChainReader(Reader):
    def __init__(
        self, client: Web3, registry: str, feeds: Mapping[str, str], wallet: str | None
    ) -> None:
        self._block = Block(client)
        self._registry = registry
        self._feeds = feeds
        self._wallet = wallet

    def timestamp(self) -> int:
        return self._block.timestamp

    def is_staged(self) -> bool:
        return self._block.chain_id() == _DEVELOPMENT_CHAIN_ID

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

    def usdg_round(self) -> Round | None:
        feed = self._feeds[USDG.lower()]
        if last := self.last_round(USDG.lower()):
            return last
        if feed == USDG_FEED.lower() and not self._block.has_code(feed):
            return None  # A replica of the chain may leave this feed out.
        raise unanswered(feed, "latestRoundData()")

    def latest_announcement(self, token: str) -> Announcement:
        views = "uiMultiplier()", "newUIMultiplier()", "effectiveAt()"
        return Announcement(*(self._block.call(token, view, "uint256") for view in views))

    def announcements(self, token: str) -> Iterator[Announcement]:
        return (Announcement(*log) for log in self._block.events(token, _MULTIPLIER_UPDATED))

    def pools(self, token: str, address: str | None) -> list[PoolState]:
        # Any contract can pose as a pool, so only the factory's word counts.
        if address is None:
            found = {self._pool_at(token, fee): fee for fee in _FEE_TIERS}
        else:
            fee = self._block.try_call(address, "fee()", "uint24") or 0
            found = {address: fee} if self._pool_at(token, fee) == address else {}
        decimals = self._block.try_call(token, "decimals()", "uint8") or 0
        return [self._pool(token, decimals, pool, fee) for pool, fee in found.items() if pool]

    def usdg_held(self, pool: PoolState) -> int:
        return int(self._block.call(USDG, "balanceOf(address)", "uint256", pool.address))

    def quote(self, token: str, pool: PoolState, side: Side, amount_in: int) -> int:
        sold, bought = (USDG.lower(), token) if side == "buy" else (token, USDG.lower())
        if sold < bought:
            limit_x96 = max(pool.root_x96 // QUOTE_ROOT_MOVE, _MIN_ROOT_X96)
        else:
            limit_x96 = min(pool.root_x96 * QUOTE_ROOT_MOVE, _MAX_ROOT_X96)
        swap = sold, bought, min(amount_in, 2**255 - 1), pool.fee, limit_x96
        amount_out: int | None = self._block.try_call(QUOTER, _QUOTE, "uint256", swap)
        if amount_out is None and not self._block.has_code(QUOTER):
            raise unanswered(QUOTER, _QUOTE)
        return amount_out or 0  # The quoter reverts when the pool gives nothing.

    def _pool(self, token: str, decimals: int, address: str, fee: int) -> PoolState:
        # The first word of slot0. It is zero in a pool that was never given a price.
        root_x96 = self._block.call(address, "slot0()", "uint160")
        price = Fraction(root_x96, 2**96) ** 2
        if price and token > USDG.lower():
            price = 1 / price  # Uniswap prices the lower address in the higher.
        return PoolState(
            address=Web3.to_checksum_address(address),
            price_usdg=price * Fraction(10**decimals, 10**USDG_DECIMALS),
            empty=not self._block.call(address, "liquidity()", "uint128"),
            fee=fee,
            root_x96=root_x96,
        )

    def _pool_at(self, token: str, fee: int) -> str | None:
        function = "getPool(address,address,uint24)"
        pool: str = self._block.call(UNISWAP_FACTORY, function, "address", token, USDG, fee)
        return pool.lower() if int(pool, 16) else None
