"""Uniswap v2: one pool for each pair, with a constant product and a fee of 0.3%."""

import math
from collections.abc import Iterator

from crashlab_evm.abi import Call, as_bytes, call, topic, word
from crashlab_evm.addresses import v2_pair_address
from crashlab_evm.frames import Frame
from crashlab_evm.functions import function_name
from crashlab_market.exchanges.exchange import (
    Deployment,
    Exchange,
    Offer,
    address_arguments,
    first_of,
)
from crashlab_market.exchanges.pool import Pool
from crashlab_market.exchanges.segment import FEE_SCALE
from crashlab_market.exchanges.ticks import Q96
from crashlab_protos.v1.rpc_pb2 import ChainLog

_SWAP = topic("Swap(address,uint256,uint256,uint256,uint256,address)")
_LEAST_RESERVE = 10**6
_RESERVE_LIMIT = 2**105
"""The contract keeps 112 bits. This leaves room for another trader to move the price."""


def _reserves(pool: Pool, sqrt_price_x96: int) -> tuple[int, int]:
    [position] = pool.positions
    return position.liquidity * Q96 // sqrt_price_x96, position.liquidity * sqrt_price_x96 // Q96


class UniswapV2(Exchange):
    def deployments(self) -> Iterator[Deployment]:
        at = self.contracts
        yield Deployment("UniswapV2Factory", at.v2_factory, address_arguments(self.operator))
        arguments = address_arguments(first_of(at.v2_factory), self.chain.weth.address)
        yield Deployment("UniswapV2Router02", at.v2_router, arguments)

    def address_of(self, token0: str, token1: str, fee: int) -> str:
        return v2_pair_address(self.contracts.v2_factory[0], token0, token1)

    def can_hold(self, pool: Pool) -> bool:
        reserves = _reserves(pool, pool.sqrt_price_x96)
        return all(_LEAST_RESERVE <= reserve < _RESERVE_LIMIT for reserve in reserves)

    def creation(self, token0: str, token1: str, fee: int) -> Iterator[Call]:
        yield call(self.contracts.v2_factory[0], "createPair(address,address)", token0, token1)

    def opening(self, pool: Pool) -> Iterator[Call]:
        yield from self._stocking(pool, pool.sqrt_price_x96)
        yield call(pool.address, "mint(address)", self.operator)

    def price_call(self, pool: Pool) -> Call:
        return call(pool.address, "getReserves()")

    def sqrt_price_x96_in(self, output: bytes) -> int:
        return math.isqrt(word(output, 1) * Q96**2 // word(output, 0))

    def offer_at(
        self, pool: Pool, sqrt_price_x96: int, token_in: str, amount_in: int, max_stops: int
    ) -> Offer:
        reserves = _reserves(pool, sqrt_price_x96)
        held_in, held_out = reserves if token_in == pool.token0 else reserves[::-1]
        after_fee = amount_in * (FEE_SCALE - pool.fee)
        return Offer(after_fee * held_out // (held_in * FEE_SCALE + after_fee))

    def push(self, pool: Pool, from_x96: int, to_x96: int) -> Iterator[Call]:
        """A swap cannot stop at a chosen price here, so the reserves are set directly."""
        yield from self._stocking(pool, to_x96)
        yield call(pool.address, "sync()")

    def trade(self, pool: Pool, from_x96: int, to_x96: int) -> Iterator[Call]:
        sells_token0 = to_x96 < from_x96
        token_in, side = (pool.token0, 0) if sells_token0 else (pool.token1, 1)
        amount_in = _reserves(pool, to_x96)[side] - _reserves(pool, from_x96)[side]
        amount_out = self.offer_at(pool, from_x96, token_in, amount_in, 0).amount_out
        yield from self.push(pool, from_x96, from_x96 if amount_out > 0 else to_x96)
        if amount_out > 0:
            outputs = (0, amount_out) if sells_token0 else (amount_out, 0)
            yield call(token_in, "mint(address,uint256)", pool.address, amount_in)
            signature = "swap(uint256,uint256,address,bytes)"
            yield call(pool.address, signature, *outputs, self.operator, b"")

    def resize(self, pool: Pool, resized: Pool, sqrt_price_x96: int) -> Iterator[Call]:
        return self.push(resized, sqrt_price_x96, sqrt_price_x96)

    def swapped_in(self, pool: Pool, log: ChainLog) -> tuple[int, int] | None:
        if log.address != pool.address.lower() or log.topics[:1] != [_SWAP]:
            return None
        in0, in1, out0, out1 = (word(as_bytes(log.data), index) for index in range(4))
        return in0 - out0, in1 - out1

    def shows_price(self, pool: Pool, frame: Frame) -> bool:
        asks = function_name(frame.data) in ("getReserves", "swap")
        return asks and frame.to == pool.address.lower()

    def _stocking(self, pool: Pool, sqrt_price_x96: int) -> Iterator[Call]:
        signature = "setBalance(address,address,uint256)"
        reserves = _reserves(pool, sqrt_price_x96)
        for token, reserve in zip((pool.token0, pool.token1), reserves, strict=True):
            yield call(self.operator, signature, token, pool.address, reserve)
