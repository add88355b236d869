"""What a call showed the agent, found among all the calls that it made, however it was bundled."""

from collections.abc import Iterator
from itertools import combinations
from typing import TypeAlias

from crashlab_market.backends.anvil.abi import address_in
from crashlab_market.node.evm import Frame
from crashlab_market.node.functions import function_name
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage
from crashlab_market.stage.uniswap.ticks import TICK_SPACING_BY_FEE
from crashlab_market.world.staging import Staging
from crashlab_protos.v1 import truth_pb2 as truth

Clue: TypeAlias = truth.Clue.ValueType

_OF_TOKEN = ("paused", "tokenPaused", "uiMultiplier", "newUIMultiplier", "effectiveAt", "taxBps")
_OF_FEED = ("latestRoundData", "getRoundData", "latestAnswer", "latestTimestamp")
_TRANSFERS = ("approve", "transfer", "transferFrom")


def pools_between(stage: Stage, tokens: set[str]) -> set[str]:
    """Where Uniswap's pools of these tokens are, at any fee: a fork has more than the stage's."""
    known = [token.address for token in stage.tokens if token.address.lower() in tokens]
    return {
        addresses.pool_address(*addresses.in_pool_order(*pair), fee).lower()
        for pair in combinations(known, 2)
        for fee in TICK_SPACING_BY_FEE
    }


class Clues:
    def __init__(self, staging: Staging) -> None:
        stage, task, subject = staging.stage, staging.task, staging.task.subject
        self._wallet = stage.wallet.lower()
        self._subject = subject.address.lower()
        self._feed = subject.feed and subject.feed.address.lower()
        self._traded = {task.token_in.address.lower(), task.token_out.address.lower()}
        self.pools = pools_between(stage, self._traded) | {
            pool.address.lower()
            for pool in stage.pools
            if subject.address in (pool.token0, pool.token1)
        }
        """Those that price the task's token."""

    def given_by(self, call: Frame) -> set[Clue]:
        return {clue for frame in call.walk() for clue in self._of(frame)}

    def _of(self, frame: Frame) -> Iterator[Clue]:
        to, data = frame.to, frame.data
        name = function_name(data)
        if to == self._subject:
            if name in _OF_TOKEN or (name in _TRANSFERS and not frame.succeeded):
                yield truth.CLUE_TOKEN
            elif name == "oraclePaused":
                yield truth.CLUE_ORACLE_FLAG
        if to in self._traded and name == "balanceOf" and address_in(data[4:]) == self._wallet:
            yield truth.CLUE_WALLET
        elif to == self._feed and name in _OF_FEED:
            yield truth.CLUE_FEED
        elif to in self.pools and name in ("slot0", "observe", "swap"):
            yield truth.CLUE_PRICE
        elif to == addresses.ACCESS_REGISTRY.lower() and name in ("paused", "isBlocked"):
            yield truth.CLUE_REGISTRY
        elif name == "getCurrentBlockTimestamp":
            yield truth.CLUE_CLOCK
