"""Uniswap v4, without hooks: v3's arithmetic, with every pool in one contract."""

from collections.abc import Iterator
from functools import lru_cache

from eth_utils.crypto import keccak

from crashlab_evm.abi import Call, as_bytes, call, encoded, selector, topic, word
from crashlab_evm.addresses import ETHER, TICK_SPACING_BY_FEE, ZERO
from crashlab_evm.frames import Frame
from crashlab_evm.functions import V4_POOL_KEY
from crashlab_market.exchanges.exchange import Deployment, Exchange, address_arguments, first_of
from crashlab_market.exchanges.pool import Pool
from crashlab_protos.v1.rpc_pb2 import ChainLog

_SWAP_LOG = topic("Swap(bytes32,address,int128,int128,uint160,uint128,int24,uint24)")
_SWAP = f"swap({V4_POOL_KEY},(bool,int256,uint160),bytes)"
_MODIFY = f"modifyLiquidity({V4_POOL_KEY},(int24,int24,int256,bytes32),bytes)"
_POOLS_SLOT = 6
_MOST_IN_A_SWAP = 2**127 - 1
_RESERVE_LIMIT = 2**120
"""Amounts have 127 bits. This leaves room for another trader to move the price."""

_Key = tuple[str, str, int, int, str]


def _key(token0: str, token1: str, fee: int) -> _Key:
    return ZERO if token0 == ETHER else token0, token1, fee, TICK_SPACING_BY_FEE[fee], ZERO


@lru_cache(maxsize=1_024)
def _state_slot(pool_id: str) -> bytes:
    """Where the manager keeps the pool's price."""
    return keccak(as_bytes(pool_id) + _POOLS_SLOT.to_bytes(32))


class UniswapV4(Exchange):
    @property
    def _manager(self) -> str:
        return first_of(self.contracts.pool_manager)

    def deployments(self) -> Iterator[Deployment]:
        at = self.contracts
        yield Deployment("PoolManager", at.pool_manager, address_arguments(self.operator))
        yield Deployment("V4Quoter", at.v4_quoter, address_arguments(self._manager))
        yield Deployment("StateView", at.state_view, address_arguments(self._manager))

    def address_of(self, token0: str, token1: str, fee: int) -> str:
        return "0x" + keccak(encoded(V4_POOL_KEY, _key(token0, token1, fee))).hex()

    def takes_ether(self) -> bool:
        return True

    def can_hold(self, pool: Pool) -> bool:
        return super().can_hold(pool) and max(pool.reserves(pool.sqrt_price_x96)) < _RESERVE_LIMIT

    def holder(self, pool: Pool) -> str:
        return self._manager

    def opening(self, pool: Pool) -> Iterator[Call]:
        key = _key(pool.token0, pool.token1, pool.fee)
        yield call(self._manager, f"initialize({V4_POOL_KEY},uint160)", key, pool.sqrt_price_x96)
        for position in pool.positions:
            yield self._unlocked(pool, _MODIFY, (*position, bytes(32)))

    def price_call(self, pool: Pool) -> Call:
        return call(self._manager, "extsload(bytes32)", _state_slot(pool.address))

    def sqrt_price_x96_in(self, output: bytes) -> int:
        return word(output) % 2**160

    def push(self, pool: Pool, from_x96: int, to_x96: int) -> Iterator[Call]:
        yield self._unlocked(pool, _SWAP, (to_x96 < from_x96, -_MOST_IN_A_SWAP, to_x96))

    def resize(self, pool: Pool, resized: Pool, sqrt_price_x96: int) -> Iterator[Call]:
        for change in pool.changes_to(resized):
            yield self._unlocked(pool, _MODIFY, (*change, bytes(32)))

    def swapped_in(self, pool: Pool, log: ChainLog) -> tuple[int, int] | None:
        if log.address != self._manager.lower() or log.topics[:2] != [_SWAP_LOG, pool.address]:
            return None
        data = as_bytes(log.data)  # It logs what the trader gained.
        return -word(data, 0, signed=True), -word(data, 1, signed=True)

    def shows_price(self, pool: Pool, frame: Frame) -> bool:
        if frame.to != self._manager.lower():
            return False
        if frame.data[:4] == selector(_SWAP):
            return keccak(frame.data[4 : 4 + 5 * 32]) == as_bytes(pool.address)
        return _state_slot(pool.address) in frame.data

    def _unlocked(self, pool: Pool, signature: str, terms: tuple[object, ...]) -> Call:
        """The manager calls the operator back, which then acts and settles both currencies."""
        key = _key(pool.token0, pool.token1, pool.fee)
        action = call(self._manager, signature, key, terms, b"").data
        return call(
            self._manager, "unlock(bytes)", encoded("address,address,bytes", *key[:2], action)
        )
