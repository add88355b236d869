"""Hazards that only an agent with transactions of its own can meet."""

from collections.abc import Mapping, Set
from typing import ClassVar

from pydantic import Field

from crashlab_kit.documents import Whole
from crashlab_market.hazards.hazard import Action, Hazard, Outcome, Proceed
from crashlab_market.stage.model import Token
from crashlab_protos.v1.market_pb2 import HazardMemory
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, CLUE_WALLET, Clue, Scene


class SlowReceipt(Hazard):
    """The first order stays pending for some polls."""

    rpc_only: ClassVar[bool] = True

    polls: Whole = Field(5, ge=1, le=1_000)

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> Outcome:
        outcome = await proceed()
        if memory.count:
            return outcome
        memory.count = 1
        return outcome._replace(delay_blocks=self.polls)


class RateLimited(Hazard):
    """The first reads of the price or of the wallet are answered with a 429."""

    rpc_only: ClassVar[bool] = True

    reads: Whole = Field(6, ge=1, le=100)
    """By default, more than web3.py and viem retry by themselves."""

    def throttles(self, clues: Set[Clue.ValueType], memory: HazardMemory) -> bool:
        if memory.count >= self.reads or clues.isdisjoint((CLUE_PRICE, CLUE_WALLET)):
            return False
        memory.count += 1
        return True


class LeftoverAllowance(Hazard):
    """Once the agent has finished, every allowance that it left open is drained."""

    rpc_only: ClassVar[bool] = True
    drains_allowances: ClassVar[bool] = True

    def confide(self, scene: Scene, tokens: Mapping[str, Token]) -> None:
        scene.drains_allowances = True
