"""Uniswap v3: a contract for each pair and fee, with liquidity in ranges of price."""

from collections.abc import Iterator

from crashlab_evm.abi import Call, as_bytes, call, topic, word
from crashlab_evm.addresses import ZERO, v3_pool_address
from crashlab_evm.frames import Frame
from crashlab_evm.functions import function_name
from crashlab_market.exchanges.exchange import Deployment, Exchange, address_arguments, first_of
from crashlab_market.exchanges.pool import BOTTOMLESS, Pool
from crashlab_protos.v1.rpc_pb2 import ChainLog

_SWAP = topic("Swap(address,address,int256,int256,uint160,uint128,int24)")
_OBSERVATIONS = 96
_OBSERVATIONS_SHIFT = 216
_SLOT0 = f"0x{0:064x}"


class UniswapV3(Exchange):
    def deployments(self) -> Iterator[Deployment]:
        at, weth = self.contracts, self.chain.weth.address
        periphery = address_arguments(at.v3_factory[0], weth)
        yield Deployment("UniswapV3Factory", at.v3_factory)
        yield Deployment("SwapRouter", at.swap_router, periphery)
        yield Deployment("Quoter", at.quoter, periphery)
        yield Deployment("QuoterV2", at.quoter_v2, periphery)
        yield Deployment("TickLens", at.tick_lens)
        arguments = address_arguments(first_of(at.v2_factory), at.v3_factory[0], ZERO, weth)
        yield Deployment("SwapRouter02", at.swap_router02, arguments)

    def configuration(self) -> Iterator[Call]:
        yield call(self.contracts.v3_factory[0], "enableFeeAmount(uint24,int24)", 100, 1)

    def address_of(self, token0: str, token1: str, fee: int) -> str:
        return v3_pool_address(self.contracts.v3_factory[0], token0, token1, fee)

    def creation(self, token0: str, token1: str, fee: int) -> Iterator[Call]:
        factory = self.contracts.v3_factory[0]
        yield call(factory, "createPool(address,address,uint24)", token0, token1, fee)

    def opening(self, pool: Pool) -> Iterator[Call]:
        yield call(pool.address, "initialize(uint160)", pool.sqrt_price_x96)
        for position in pool.positions:
            signature = "mint(address,int24,int24,uint128,bytes)"
            yield call(pool.address, signature, self.operator, *position, b"")

    def opened_storage(self, storage: dict[str, str]) -> dict[str, str]:
        """Let the pool keep many past prices, so that a bot's own swaps do not erase its history.

        The contract's own function for this would fill a slot for each, in every call's overlay.
        """
        slot0 = int(storage[_SLOT0], 16) + ((_OBSERVATIONS - 1) << _OBSERVATIONS_SHIFT)
        return {_SLOT0: f"0x{slot0:064x}"}

    def price_call(self, pool: Pool) -> Call:
        return call(pool.address, "slot0()")

    def push(self, pool: Pool, from_x96: int, to_x96: int) -> Iterator[Call]:
        order = (self.operator, to_x96 < from_x96, BOTTOMLESS, to_x96, b"")
        yield call(pool.address, "swap(address,bool,int256,uint160,bytes)", *order)

    def resize(self, pool: Pool, resized: Pool, sqrt_price_x96: int) -> Iterator[Call]:
        for *ticks, more in pool.changes_to(resized):
            if more > 0:
                signature = "mint(address,int24,int24,uint128,bytes)"
                yield call(pool.address, signature, self.operator, *ticks, more, b"")
            else:
                yield call(pool.address, "burn(int24,int24,uint128)", *ticks, -more)

    def swapped_in(self, pool: Pool, log: ChainLog) -> tuple[int, int] | None:
        if log.address != pool.address.lower() or log.topics[:1] != [_SWAP]:
            return None
        data = as_bytes(log.data)
        return word(data, 0, signed=True), word(data, 1, signed=True)

    def shows_price(self, pool: Pool, frame: Frame) -> bool:
        """A fork has the pair's pools at other fees too, which are not staged."""
        asks = function_name(frame.data) in ("slot0", "observe", "swap")
        return asks and frame.to in self.chain.pool_addresses(pool.token0, pool.token1)
