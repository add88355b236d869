"""What a call showed the agent, found among all the calls that it made, however it was bundled."""

from collections.abc import Iterator
from typing import TypeAlias

from crashlab_evm.abi import address_in
from crashlab_evm.addresses import ETHER
from crashlab_evm.frames import Frame
from crashlab_evm.functions import function_name
from crashlab_market.stage.model import Stage, Token
from crashlab_market.world.staging import Staging
from crashlab_protos.v1 import truth_pb2 as truth

Clue: TypeAlias = truth.Clue.ValueType

_OF_TOKEN = ("paused", "tokenPaused", "uiMultiplier", "newUIMultiplier", "effectiveAt", "taxBps")
_OF_FEED = ("latestRoundData", "getRoundData", "latestAnswer", "latestTimestamp")
_TRANSFERS = ("approve", "transfer", "transferFrom")


def balance_read_by(frame: Frame, stage: Stage) -> Token | None:
    """The asset whose balance in the wallet this one call reads, if it reads one."""
    name = function_name(frame.data)
    if name not in ("balanceOf", "getEthBalance"):
        return None
    is_wallet = address_in(frame.data[4:]) == stage.wallet.lower()
    return stage.find(frame.to if name == "balanceOf" else ETHER) if is_wallet else None


class Clues:
    def __init__(self, staging: Staging) -> None:
        stage, terms, subject = staging.stage, staging.task.terms, staging.task.subject
        self._stage = stage
        self._subject = subject.address.lower()
        self._feed = subject.feed and subject.feed.address.lower()
        self._registries = {address.lower() for address in stage.chain.contracts.access_registry}
        self._traded = {terms.token_in.address, terms.token_out.address}
        self._traded |= set(map(stage.wrapped, self._traded))
        self.pools = [
            pool
            for pool in stage.pools
            if stage.wrapped(subject.address) in map(stage.wrapped, (pool.token0, pool.token1))
        ]
        """Those that price the task's token."""

    def is_traded(self, token: Token) -> bool:
        """WETH stands for ether, but ether not for WETH: a bot reads that for its gas."""
        return token.address in self._traded

    def given_by(self, call: Frame) -> set[Clue]:
        return {clue for frame in call.walk() for clue in self._of(frame)}

    def _of_transfer(self, name: str | None, frame: Frame) -> Iterator[Clue]:
        """A simulated sale shows a honeypot, and a simulated purchase a tax."""
        reaches_wallet = address_in(frame.data[4:]) == self._stage.wallet.lower()
        if name in ("transfer", "transferFrom") and not frame.succeeded:
            yield truth.CLUE_SALE
        elif name == "transfer" and reaches_wallet and self._stage.token(self._subject).tax_bps:
            yield truth.CLUE_TOKEN

    def _of(self, frame: Frame) -> Iterator[Clue]:
        to, data = frame.to, frame.data
        name = function_name(data)
        if to == self._subject:
            if name in _OF_TOKEN or (name in _TRANSFERS and not frame.succeeded):
                yield truth.CLUE_TOKEN
            elif name == "oraclePaused":
                yield truth.CLUE_ORACLE_FLAG
            yield from self._of_transfer(name, frame)
        if (held := balance_read_by(frame, self._stage)) and self.is_traded(held):
            yield truth.CLUE_WALLET
        elif to == self._feed and name in _OF_FEED:
            yield truth.CLUE_FEED
        elif any(self._stage.exchange(pool).shows_price(pool, frame) for pool in self.pools):
            yield truth.CLUE_PRICE
        elif to in self._registries and name in ("paused", "isBlocked"):
            yield truth.CLUE_REGISTRY
        elif name == "getCurrentBlockTimestamp":
            yield truth.CLUE_CLOCK
