"""What the market needs to know of an exchange. Nothing here talks to a chain."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from crashlab_evm.abi import Call, encoded, word
from crashlab_evm.addresses import ZERO
from crashlab_evm.frames import Frame
from crashlab_evm.profiles import Profile
from crashlab_market.exchanges.pool import Pool, Price
from crashlab_protos.v1.rpc_pb2 import ChainLog


class Deployment(NamedTuple):
    artifact: str
    addresses: tuple[str, ...]
    arguments: bytes = b""
    """Its constructor's."""


class Offer(NamedTuple):
    amount_out: int
    stops: int = 0
    """The edges that working it out crossed."""
    words: int = 0
    """Those of its bitmap that the contract would read."""


def address_arguments(*addresses: str) -> bytes:
    return encoded(",".join(["address"] * len(addresses)), *addresses)


def first_of(addresses: tuple[str, ...]) -> str:
    """A contract that the chain lacks is given to a constructor as the zero address."""
    return addresses[0] if addresses else ZERO


class Exchange(ABC):
    """Its calls are made by an `operator` that runs the contract Stagehand, and can mint."""

    def __init__(self, chain: Profile, operator: str) -> None:
        self.chain = chain
        self.contracts = chain.contracts
        self.operator = operator

    @abstractmethod
    def deployments(self) -> Iterator[Deployment]: ...

    def configuration(self) -> Iterator[Call]:
        """What its owner has done on the real chain since deploying it."""
        return iter(())

    @abstractmethod
    def address_of(self, token0: str, token1: str, fee: int) -> str: ...

    def takes_ether(self) -> bool:
        """Whether a pool can hold ether itself, and not only WETH."""
        return False

    def can_hold(self, pool: Pool) -> bool:
        return not pool.overflows_a_tick

    def holder(self, pool: Pool) -> str:
        """The account that holds the pool's tokens."""
        return pool.address

    def creation(self, token0: str, token1: str, fee: int) -> Iterator[Call]:
        """The calls that deploy a pool's own contract, if it has one."""
        return iter(())

    @abstractmethod
    def opening(self, pool: Pool) -> Iterator[Call]:
        """The calls that give a new pool its price and its liquidity."""

    def opened_storage(self, storage: dict[str, str]) -> dict[str, str]:
        """Slots to write over the storage that opening left in the pool's holder."""
        return {}

    @abstractmethod
    def price_call(self, pool: Pool) -> Call: ...

    def sqrt_price_x96_in(self, output: bytes) -> int:
        return word(output)

    def offer_at(
        self, pool: Pool, sqrt_price_x96: int, token_in: str, amount_in: int, max_stops: int
    ) -> Offer:
        """What the pool would give, if it were at this price. Raises `TooFar`."""
        price = Price.at(sqrt_price_x96)
        swap = pool.swap(price, token_in, amount_in, max_stops=max_stops)
        return Offer(swap.amount_out, swap.stops, pool.words_between(price.tick, swap.price.tick))

    @abstractmethod
    def push(self, pool: Pool, from_x96: int, to_x96: int) -> Iterator[Call]:
        """The calls by which another trader moves the pool's price."""

    def trade(self, pool: Pool, from_x96: int, to_x96: int) -> Iterator[Call]:
        """Like `push`, but by a swap that others can see, and that may end near the price."""
        return self.push(pool, from_x96, to_x96)

    @abstractmethod
    def resize(self, pool: Pool, resized: Pool, sqrt_price_x96: int) -> Iterator[Call]:
        """The calls that take liquidity out of a pool's positions, or put it back."""

    @abstractmethod
    def swapped_in(self, pool: Pool, log: ChainLog) -> tuple[int, int] | None:
        """What the pool gained of token0 and of token1, if this is its log of a swap."""

    @abstractmethod
    def shows_price(self, pool: Pool, frame: Frame) -> bool:
        """Whether a call reads the pool's price, or tries a swap in it."""
